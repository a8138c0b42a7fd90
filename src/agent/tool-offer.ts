import { modelTools, type Tool } from "../core/registry/tools.ts";
import type { View } from "../core/registry/view.ts";
import type { ModelRequest } from "../llm/types.ts";
import { once } from "../util/async.ts";
import { finder } from "./finder.ts";
import { alwaysListedIn, type Choice, type OfferParts, type Shortlist, shortlist } from "./shortlist.ts";

/** With the shortlist, this stays under the 128 tools that providers take. */
const MAX_FOUND = 60;

export type Offered = Required<Pick<ModelRequest, "tools">> & Pick<ModelRequest, "likeliest" | "finder">;

interface Context {
  /** What the user has asked, which the shortlist is searched for. */
  request(): string;
  /** The skills that were called before, latest first. */
  recent?: string[];
  /** Other tools of our own that the model has at this moment. */
  helpers?(): View[];
}

/** The tools on offer in one run. Past the limit, that is a shortlist, a way to search, and whatever the model has found. */
export function toolOffer(parts: OfferParts, choice: () => Choice, { request, recent = [], helpers }: Context) {
  const found = new Set<string>();
  let bestFound: string | undefined;
  const present = (tools: Tool[]) => {
    for (const { name } of tools) found.add(name);
    bestFound = tools[0]?.name;
    return tools.map(({ name, description }) => ({ name, description }));
  };
  let finderName = "find_skills";
  while (choice().view.find(finderName)) finderName += "_";
  const search = once(() => finder(parts, choice, "Those that it finds become callable.", present, finderName));
  const isLarge = () => choice().view.families.length > parts.settings.maxTools;
  const ownViews = (searches: boolean) => [...(searches ? [search()] : []), ...(helpers?.() ?? [])];
  let listed: (Shortlist & { view: View }) | undefined;
  return {
    isSearch: (name: string) => name === finderName && isLarge(),
    viewFor: (name: string) => ownViews(isLarge()).find((own) => own.find(name)) ?? choice().view,
    async now({ maySearch = true } = {}): Promise<Offered> {
      const now = choice();
      if (listed?.view !== now.view) listed = { view: now.view, ...(await shortlist(parts, now, request(), recent)) };
      const more = [...found].slice(-MAX_FOUND).flatMap((name) => now.view.find(name) ?? []);
      const searches = maySearch && isLarge();
      const offered = [
        ...new Set([...listed.families, ...alwaysListedIn(now.view), ...more]),
        ...ownViews(searches).flatMap(({ families }) => families),
      ];
      // A follow-up such as "and in euros?" says little about which skill it needs.
      const likeliest = bestFound ?? (recent.length === 0 ? listed.likeliest : undefined);
      return { tools: modelTools(offered), likeliest, finder: searches ? finderName : undefined };
    },
  };
}

export type ToolOffer = ReturnType<typeof toolOffer>;
