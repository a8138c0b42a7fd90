import { Layer } from "../core/registry/layer.ts";
import type { Skill } from "../core/registry/skill.ts";
import { View } from "../core/registry/view.ts";
import type { SkillFields } from "../core/values/types.ts";
import { packagePath, require } from "../util/package.ts";

export const EXIT_PLAN_MODE = "exit_plan_mode";

/**
 * The planning pack's way out of plan mode, for a model whose own skills lack it. Its calls become jobs, so every
 * process needs its layer.
 */
export function planExit(createSkill: (definition: { record: SkillFields; root: string }) => Skill) {
  const { skills }: { skills: SkillFields[] } = require(packagePath("dist/planning.json"));
  const record = skills.find(({ name }) => name === EXIT_PLAN_MODE) as SkillFields;
  const layer = new Layer("(plan mode)");
  layer.register(createSkill({ record, root: packagePath(".") }));
  return { layer, view: new View(layer.families()) };
}

export type PlanExit = ReturnType<typeof planExit>;
