import type { Family } from "../core/registry/layer.ts";
import { modelTools, type Tool } from "../core/registry/tools.ts";
import type { View } from "../core/registry/view.ts";
import { builtIn } from "./built-in.ts";
import { languagesOf } from "./catalog-language.ts";
import type { Choice, OfferParts } from "./shortlist.ts";

const FOUND_AT_ONCE = 5;

/** The `find_skills` tool. `present` makes its result of what was found. */
export function finder(
  parts: OfferParts,
  choice: () => Choice,
  next: string,
  present: (tools: Tool[]) => unknown,
  name = "find_skills",
): View {
  const language = languagesOf(choice().view);
  const query = { type: "string", minLength: 1, description: `What you need to do, in a few words of ${language}` };
  const parameters = { type: "object", properties: { query }, required: ["query"] };
  const description = `Search the many tools that are not listed here, when no listed one fits. They are described in ${language}, so search in ${language}, whatever the user writes. ${next}`;
  return builtIn({ name, description, parameters, readOnly: true }, async ({ args: { query } }) => {
    const { whole, view } = choice();
    const found: Family[] = (await (await parts.search()).rank(whole, `${query}`, FOUND_AT_ONCE, view)).families;
    return found.length > 0 ? present(modelTools(found)) : `Nothing matches. Try other words, in ${language}.`;
  });
}
