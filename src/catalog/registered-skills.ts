import type { SkillFunction } from "../core/call/context.ts";
import type { Runner } from "../core/call/runner.ts";
import type { Layer } from "../core/registry/layer.ts";
import { bindsAlike, idOf, schemaErrorsOf } from "../core/registry/skill.ts";
import { marksOf, runOf, withJsonSchemas } from "../core/registry/standard-schema.ts";
import { toJson } from "../core/values/json-value.ts";
import type { SkillFields } from "../core/values/types.ts";
import { inlineHandler } from "../kinds/entry/inline.ts";
import type { Host } from "../kinds/kind.ts";
import { UNLIKE_BINDING } from "../manifest/cross-check.ts";
import { definitionErrors, fieldsAsJson } from "../manifest/shape.ts";
import { moduleRefs } from "../modules/module-refs.ts";
import { stackOf } from "../util/text.ts";
import { createSkill } from "./create-skill.ts";
import { unmetRequirements } from "./requirements.ts";
import { Retirement } from "./retirement.ts";

export interface CodeDefinition extends SkillFields {
  run: SkillFunction;
  dispose?(): unknown;
  isolation?: string;
}

function mistakesIn({ run, dispose, ...fields }: CodeDefinition): string[] {
  const mistakes = definitionErrors(fieldsAsJson(fields)).map(({ message }) => message);
  if (typeof run !== "function") mistakes.push('"run" must be a function.');
  if (dispose !== undefined && typeof dispose !== "function") mistakes.push('"dispose" must be a function.');
  if (fields.isolation === "worker")
    mistakes.push(
      "A worker imports its code anew, so it needs a file: put the skill in one that the manifest includes.",
    );
  return mistakes.length > 0 ? mistakes : schemaErrorsOf(fields).map(({ message }) => message);
}

function unlikeBinding(record: SkillFields, layer: Layer): string[] {
  const family = layer.find(record.name);
  return family?.layer === layer && record.version && !bindsAlike(family.stable.record, record) ? [UNLIKE_BINDING] : [];
}

/** The skills that a program defines, held to the same rules as a manifest's records. */
export class RegisteredSkills {
  readonly #retirement = new Retirement();

  constructor(private readonly host: Host) {}

  /** Throws for a malformed or duplicate definition. Returns the undo. */
  add(layer: Layer, definition: CodeDefinition): () => void {
    const { settings, log } = this.host;
    const described = withJsonSchemas(definition);
    const mistakes = mistakesIn({ ...described, run: definition.run, dispose: definition.dispose });
    if (mistakes.length > 0) throw new TypeError(`Cannot register "${definition.name}": ${mistakes.join(" ")}`);
    const { run: _, dispose: __, ...fields } = described;
    const { dispose } = definition;
    const record = toJson({ ...fields, ...marksOf(definition) }) as unknown as SkillFields;
    const unmet = unmetRequirements(record, settings.paths.root, settings.env);
    if (unmet) log.warn(`${idOf(record)}: ${unmet}`);
    if ((unmet && !this.host.standIns) || record.enabled === false) return () => {};

    const runner: Runner = { pointer: "/run", load: async () => inlineHandler(runOf(definition), settings) };
    const skill = createSkill(record, runner, settings.paths.root, this.host);
    const [mistake] = [
      ...(skill.policy?.inspect() ?? []).map(({ message }) => message),
      ...unlikeBinding(record, layer),
    ];
    if (mistake) throw new TypeError(`Cannot register "${record.name}": ${mistake}`);
    const unregister = layer.register(skill);
    // One with nothing to dispose of is not tracked, so that it can be collected with its scope.
    if (!dispose) return unregister;
    const onError = (error: unknown) => log.error(`dispose() of ${skill.label} threw`, { stack: stackOf(error) });
    // A class's method is one function for many objects, each of which has something of its own to close.
    const own = Object.hasOwn(definition, "dispose") ? dispose : dispose.bind(definition);
    runner.release = moduleRefs().retainDisposer(own, definition, onError);
    this.#retirement.track(skill);
    return () => {
      unregister();
      this.#retirement.retire(skill);
    };
  }

  close(): Promise<void> {
    this.#retirement.keepOnly([]);
    return this.#retirement.settled();
  }
}
