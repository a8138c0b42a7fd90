import { type SkillContext, SkillError } from "skill-dispatcher";
import { partOf } from "../parts.ts";
import type { SkillArgs } from "./types.generated.ts";

export async function skill({ name, offset }: SkillArgs, ctx: SkillContext) {
  const found = await ctx.skills.get(name);
  if (!found) {
    const names = (await ctx.skills.list({ query: name, limit: 5 })).map((each) => each.name);
    throw new SkillError(`There is no skill "${name}".${names.length > 0 ? ` The nearest: ${names.join(", ")}.` : ""}`);
  }
  const { description, parameters, returns, examples, approval, isInstructions } = found;
  const sections = [
    `# ${found.name}\n\n${description}`,
    approval && "A call may have to wait for a person's approval.",
    isInstructions && `## Instructions\n\n${await ctx.skills.call<string>(name)}`,
    `## Parameters\n\n${JSON.stringify(parameters)}`,
    returns && `## Result\n\n${JSON.stringify(returns)}`,
    examples?.length && `## Examples\n\n${examples.map((example) => JSON.stringify(example)).join("\n")}`,
  ];
  const { text, next_offset } = partOf(sections.filter(Boolean).join("\n\n"), offset);
  return next_offset === undefined ? text : `${text}\n[For the rest, call again with offset ${next_offset}.]`;
}
