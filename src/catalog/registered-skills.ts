import type { SkillFunction } from "../core/context.ts";
import { toJson } from "../core/json-value.ts";
import { Skill } from "../core/skill.ts";
import type { SkillFields } from "../core/types.ts";
import { inlineHandler } from "../kinds/entry/inline.ts";
import type { Host } from "../kinds/kind.ts";
import { definitionErrors } from "../manifest/shape.ts";

/** A skill that a program defines, held to the same rules as a manifest's record. Throws if it breaks them. */
export function skillFromCode(fields: SkillFields, run: SkillFunction, host: Host): Skill {
  const record = toJson(fields);
  const errors = definitionErrors(record).map(({ message }) => message);
  if (typeof run !== "function") errors.push('"run" must be a function.');
  if ("isolation" in fields && fields.isolation === "worker")
    errors.push("A worker needs a file: give the skill a manifest record.");
  const runner = { pointer: "/run", load: async () => inlineHandler(run, host) };
  const skill = new Skill(record as unknown as SkillFields, runner, host.settings.paths.root);
  if (errors.length === 0) errors.push(...skill.schemaErrors.map(({ message }) => message));
  if (errors.length > 0) throw new TypeError(`Cannot register "${fields.name}": ${errors.join(" ")}`);
  return skill;
}
