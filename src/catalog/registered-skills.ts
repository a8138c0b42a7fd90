import type { SkillFunction } from "../core/call/context.ts";
import type { Runner } from "../core/call/runner.ts";
import type { Layer } from "../core/registry/layer.ts";
import { hasSameBindings, idOf, schemaErrorsOf } from "../core/registry/skill.ts";
import { internalFieldsOf, runOf, withJsonSchemas } from "../core/registry/standard-schema.ts";
import { toJson } from "../core/values/json-value.ts";
import type { SkillFields } from "../core/values/types.ts";
import { inlineHandler } from "../kinds/entry/inline.ts";
import type { Host } from "../kinds/kind.ts";
import { BINDING_MISMATCH } from "../manifest/cross-check.ts";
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

function validationErrors({ run, dispose, ...fields }: CodeDefinition): string[] {
  const errors = definitionErrors(fieldsAsJson(fields)).map(({ message }) => message);
  if (typeof run !== "function") errors.push('"run" must be a function.');
  if (dispose !== undefined && typeof dispose !== "function") errors.push('"dispose" must be a function.');
  if (fields.isolation === "worker")
    errors.push("A worker imports its code anew, so it needs a file: put the skill in one that the manifest includes.");
  return errors.length > 0 ? errors : schemaErrorsOf(fields).map(({ message }) => message);
}

function bindingMismatch(record: SkillFields, layer: Layer): string[] {
  const family = layer.find(record.name);
  return family?.layer === layer && record.version && !hasSameBindings(family.stable.record, record)
    ? [BINDING_MISMATCH]
    : [];
}

/** The skills that a program defines, held to the same rules as a manifest's records. */
export class RegisteredSkills {
  readonly #retirement = new Retirement();

  constructor(private readonly host: Host) {}

  /** Throws for a malformed or duplicate definition. Returns the undo. */
  add(layer: Layer, definition: CodeDefinition): () => void {
    const { settings, log } = this.host;
    const described = withJsonSchemas(definition);
    const errors = validationErrors({ ...described, run: definition.run, dispose: definition.dispose });
    if (errors.length > 0) throw new TypeError(`Cannot register "${definition.name}": ${errors.join(" ")}`);
    const { run: _, dispose: __, ...fields } = described;
    const { dispose } = definition;
    const record = toJson({ ...fields, ...internalFieldsOf(definition) }) as unknown as SkillFields;
    const unmet = unmetRequirements(record, settings.paths.root, settings.env);
    if (unmet) log.warn(`${idOf(record)}: ${unmet}`);
    if ((unmet && !this.host.testDoubles) || record.enabled === false) return () => {};

    const runner: Runner = { pointer: "/run", load: async () => inlineHandler(runOf(definition), settings) };
    const skill = createSkill(record, runner, settings.paths.root, this.host);
    const [mistake] = [
      ...(skill.policy?.inspect() ?? []).map(({ message }) => message),
      ...bindingMismatch(record, layer),
    ];
    if (mistake) throw new TypeError(`Cannot register "${record.name}": ${mistake}`);
    const unregister = layer.register(skill);
    // One with nothing to dispose of is not tracked, so that it can be collected with its scope.
    if (!dispose) return unregister;
    const onError = (error: unknown) => log.error(`dispose() of ${skill.label} threw`, { stack: stackOf(error) });
    // A class's method is shared by all instances, so it is bound: each instance must be disposed of separately.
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
