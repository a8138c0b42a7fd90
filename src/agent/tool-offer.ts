import { modelTools, type Tool } from "../core/registry/tools.ts";
import type { View } from "../core/registry/view.ts";
import { finder } from "./finder.ts";
import { alwaysListedIn, type Choice, type OfferParts, type Shortlist, shortlist } from "./shortlist.ts";
import type { Transcript } from "./transcript.ts";
import { READ_RESULT, type TruncatedResults } from "./truncated-results.ts";

/** With the shortlist, this stays under the 128 tools that providers take. */
const MAX_FOUND = 60;

/** The tools on offer in one run. Past the limit, that is a shortlist and whatever the model has found. */
export function toolOffer(
  parts: OfferParts & { truncatedResults: TruncatedResults },
  choice: () => Choice,
  transcript: Transcript,
) {
  const found = new Set<string>();
  const present = (tools: Tool[]) => {
    for (const { name } of tools) found.add(name);
    return tools.map(({ name, description }) => ({ name, description }));
  };
  let finderName = "find_skills";
  while (choice().view.find(finderName)) finderName += "_";
  const search = finder(parts, choice, "Those that it finds become callable.", present, finderName);
  const isLarge = () => choice().view.families.length > parts.settings.maxTools;
  const recent = [...transcript.results().values()].map(({ call }) => call.skill).reverse();
  let listed: (Shortlist & { view: View }) | undefined;
  const readsOn = () =>
    !choice().view.find(READ_RESULT) && transcript.entries.some((entry) => entry.role === "tool" && entry.isCut);
  const helpers = () => [...(isLarge() ? [search] : []), ...(readsOn() ? [parts.truncatedResults.reader()] : [])];
  return {
    viewFor: (name: string) => helpers().find((helper) => helper.find(name)) ?? choice().view,
    async now(): Promise<{ tools: Tool[]; likeliest?: string }> {
      const now = choice();
      if (listed?.view !== now.view)
        listed = { view: now.view, ...(await shortlist(parts, now, transcript.request?.content ?? "", recent)) };
      const more = [...found].slice(-MAX_FOUND).flatMap((name) => now.view.find(name) ?? []);
      const offered = [
        ...new Set([...listed.families, ...alwaysListedIn(now.view), ...more]),
        ...helpers().flatMap(({ families }) => families),
      ];
      // A follow-up such as "and in euros?" says little about which skill it needs.
      return { tools: modelTools(offered), likeliest: recent.length === 0 ? listed.likeliest : undefined };
    },
  };
}
