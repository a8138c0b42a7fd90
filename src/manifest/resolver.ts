import { Layer } from "../core/registry/layer.ts";
import { Skill } from "../core/registry/skill.ts";
import { View } from "../core/registry/view.ts";
import type { Definition } from "./manifest.ts";

/** A manifest's records, resolved by name and version as calls are, but with nothing to run. */
export function resolver(definitions: Definition[]) {
  const enabled = definitions.filter(({ record }) => record.enabled !== false);
  const byRecord = new Map<object, Definition>(enabled.map((definition) => [definition.record, definition]));
  const views = new Map<string | undefined, View>();
  return (scope: string | undefined, reference: string): [Skill, Definition] | undefined => {
    if (!views.has(scope)) {
      const families = [...new Set([undefined, scope])].flatMap((name) => {
        const layer = new Layer("");
        const own = enabled.filter((definition) => definition.scope === name);
        layer.declare(own.map(({ record, root }) => new Skill(record, { pointer: "", load: Promise.reject }, root)));
        return [...layer.families()];
      });
      views.set(scope, new View(families));
    }
    const skill = views.get(scope)?.skill(reference);
    return skill && [skill, byRecord.get(skill.record) as Definition];
  };
}
