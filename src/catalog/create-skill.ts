import type { Runner } from "../core/runner.ts";
import { Skill } from "../core/skill.ts";
import type { SkillFields } from "../core/types.ts";
import { referencesOf } from "../kinds/kinds.ts";
import type { Env } from "../settings/env.ts";
import { policyOf } from "../templates/skill-policy.ts";

export function createSkill(record: SkillFields, runner: Runner, root: string, env: Env): Skill {
  const references = referencesOf(record).map(({ reference }) => reference);
  return new Skill(record, runner, root, { references, policy: policyOf(record, env) });
}
