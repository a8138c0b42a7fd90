import type { SkillContext } from "skill-dispatcher";
import type { DeleteSkillArgs, SaveSkillArgs } from "./types.generated.ts";

type SkillToSave = Parameters<SkillContext["skills"]["save"]>[0];

export async function save_skill(skill: SaveSkillArgs, ctx: SkillContext) {
  const { replaced } = await ctx.skills.save(skill as SkillToSave);
  return { saved: skill.name, replaced };
}

export async function delete_skill({ name }: DeleteSkillArgs, ctx: SkillContext) {
  await ctx.skills.delete(name);
  return { deleted: name };
}
