import type { Runner } from "../core/call/runner.ts";
import { Skill } from "../core/registry/skill.ts";
import type { SkillFields } from "../core/values/types.ts";
import type { Host } from "../kinds/kind.ts";
import { referencesOf } from "../kinds/kinds.ts";
import { policyOf } from "../templates/skill-policy.ts";
import { unmetRequirements } from "./requirements.ts";

export function createSkill(
  record: SkillFields,
  runner: Runner,
  root: string,
  { settings: { env }, secrets, testDoubles }: Host,
): Skill {
  const code = testDoubles?.runner(runner, record, unmetRequirements(record, root, env)) ?? runner;
  const references = referencesOf(record).map(({ reference }) => reference);
  return new Skill(record, code, root, { references, policy: policyOf(record, env, secrets) });
}
