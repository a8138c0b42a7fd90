import { Layer, namesOf } from "../core/layer.ts";
import { Skill } from "../core/skill.ts";
import { View } from "../core/view.ts";
import { narrowings } from "../schema/compatibility.ts";
import { errorAt } from "../schema/lint.ts";
import { type Definition, locate, type Manifest } from "./manifest.ts";
import type { Problem } from "./manifest-file.ts";

/** A manifest's records, resolved by name and version as calls are, but with nothing to run. */
function resolver({ definitions }: Manifest) {
  const enabled = definitions.filter(({ record }) => record.enabled !== false);
  const views = new Map<string | undefined, View>();
  return (scope: string | undefined, reference: string): [Skill, Definition] | undefined => {
    if (!views.has(scope)) {
      const families = [...new Set([undefined, scope])].flatMap((name) => {
        const layer = new Layer("", undefined, () => {});
        const own = enabled.filter((definition) => definition.scope === name);
        layer.declare(own.map(({ record, root }) => new Skill(record, { pointer: "", load: Promise.reject }, root)));
        return [...layer.families()];
      });
      views.set(scope, new View(families));
    }
    const skill = views.get(scope)?.skill(reference);
    return skill && [skill, enabled.find(({ record }) => record === skill.record) as Definition];
  };
}

/** Each change from `older` to `newer` that would make a call fail that used to work. */
export function breakingChanges(older: Manifest, newer: Manifest): Problem[] {
  const [before, after] = [resolver(older), resolver(newer)];
  const problems = new Map<string, Problem>();
  const report = (definition: Definition, pointer: string, change: string) => {
    const problem = locate(
      definition,
      errorAt(pointer, `Breaking change: ${change}. Undo it, or keep the old version beside the new.`),
    );
    problems.set(JSON.stringify(problem), problem);
  };
  for (const { record, scope } of older.definitions) {
    for (const reference of [...namesOf(record), ...(record.version ? [`${record.name}@${record.version}`] : [])]) {
      const [old, oldDefinition] = before(scope, reference) ?? [];
      const [now, definition] = after(scope, reference) ?? [];
      if (!old || !oldDefinition) continue;
      if (!now || !definition) report(oldDefinition, "/name", `"${reference}" was removed`);
      else for (const change of narrowings(old.parameters, now.parameters)) report(definition, "/parameters", change);
    }
  }
  return [...problems.values()];
}
