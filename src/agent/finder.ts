import { type Family, Layer } from "../core/layer.ts";
import type { Handler } from "../core/runner.ts";
import { Skill } from "../core/skill.ts";
import { modelTools, type Tool } from "../core/tools.ts";
import type { SkillFields } from "../core/types.ts";
import { View } from "../core/view.ts";
import type { Choice, OfferParts } from "./shortlist.ts";

const FOUND_AT_ONCE = 5;

/** A view of one skill of our own, so that its calls are repaired, validated and logged like any other. */
export function builtIn(record: SkillFields, handler: Handler): View {
  const layer = new Layer("(built-in)");
  layer.register(new Skill(record, { pointer: "", load: async () => handler }, ""));
  return new View(layer.families());
}

/** The `find_skills` tool. `present` makes its result of what was found. */
export function finder(
  parts: OfferParts,
  choice: () => Choice,
  next: string,
  present: (tools: Tool[]) => unknown,
  name = "find_skills",
): View {
  const parameters = {
    type: "object",
    properties: { query: { type: "string", minLength: 1, description: "What you need to do, in a few words" } },
    required: ["query"],
  };
  const description = `Search the many tools that are not listed here, when no listed one fits. ${next}`;
  return builtIn({ name, description, parameters, readOnly: true }, async ({ args: { query } }) => {
    const { whole, view } = choice();
    const found: Family[] = (await (await parts.search()).rank(whole, `${query}`, FOUND_AT_ONCE, view)).families;
    return found.length > 0 ? present(modelTools(found)) : "Nothing matches. Try other words.";
  });
}
