import { type Family, Layer } from "../core/layer.ts";
import { type Handler, Skill } from "../core/skill.ts";
import { modelTools, type Tool } from "../core/tools.ts";
import type { SkillFields } from "../core/types.ts";
import { View } from "../core/view.ts";
import type { Search } from "../search/search.ts";

const FOUND_AT_ONCE = 5;

/** What the model may call at this moment: a scope's view, and its narrowing by `toolIds`. */
export interface Reach {
  whole: View;
  view: View;
}

export interface OfferParts {
  search(): Promise<Search>;
  settings: { maxTools: number };
}

export const reachOf = (whole: View, toolIds: string[] | undefined): Reach => ({ whole, view: whole.narrow(toolIds) });

/** All of a small view, and the best of a large one. Those in `recent` come before any that merely fill it up. */
export async function shortlist(
  { search, settings }: OfferParts,
  { whole, view }: Reach,
  query: string,
  recent: string[] = [],
) {
  const { maxTools } = settings;
  if (view.families.length <= maxTools) return view.families;
  const kept = recent.flatMap((name) => view.find(name) ?? []).slice(0, Math.floor(maxTools / 4));
  const { families } = await (await search()).rank(whole, query, maxTools, view);
  const rest = maxTools - kept.length;
  return [...new Set([...families.slice(0, rest), ...kept, ...families, ...view.families.slice(0, maxTools)])].slice(
    0,
    maxTools,
  );
}

/** A view of one skill of our own, so that its calls are repaired, validated and logged like any other. */
export function builtIn(record: SkillFields, handler: Handler): View {
  const layer = new Layer("(built-in)", undefined, () => {});
  layer.register(new Skill(record, { pointer: "", load: async () => handler }, ""));
  return new View(layer.families());
}

/** The `find_skills` tool. `present` makes its result of what was found. */
export function finder(
  parts: OfferParts,
  reach: () => Reach,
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
  return builtIn({ name, description, parameters, readOnly: true }, async ({ query }) => {
    const { whole, view } = reach();
    const found: Family[] = (await (await parts.search()).rank(whole, `${query}`, FOUND_AT_ONCE, view)).families;
    return found.length > 0 ? present(modelTools(found)) : "Nothing matches. Try other words.";
  });
}
