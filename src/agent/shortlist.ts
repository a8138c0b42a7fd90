import type { Family } from "../core/registry/layer.ts";
import { isReadOnly } from "../core/registry/reach.ts";
import { View } from "../core/registry/view.ts";
import type { Search } from "../search/search.ts";

/** What the model may call at this moment: a scope's view, and its narrowing by `toolIds`. */
export interface Choice {
  whole: View;
  view: View;
}

export interface OfferParts {
  search(): Promise<Search>;
  settings: { maxTools: number };
}

export const choiceOf = (whole: View, toolIds: string[] | undefined): Choice => ({
  whole,
  view: whole.narrow(toolIds),
});

const findReadOnly = ({ families }: View) =>
  new View(families.filter(({ versions, layer }) => versions.every((skill) => isReadOnly(skill, layer))));

export const readOnlyIn = (view: View): View => view.derive(findReadOnly, findReadOnly);

export interface Shortlist {
  families: readonly Family[];
  /** The search's first result, where there was a search. */
  likeliest?: string;
}

/** All of a small view, and the best of a large one. Those in `recent` come before any that merely fill it up. */
export async function shortlist(
  { search, settings }: OfferParts,
  { whole, view }: Choice,
  query: string,
  recent: string[] = [],
): Promise<Shortlist> {
  const { maxTools } = settings;
  if (view.families.length <= maxTools) return { families: view.families };
  const kept = recent.flatMap((name) => view.find(name) ?? []).slice(0, Math.floor(maxTools / 4));
  const { families } = await (await search()).rank(whole, query, maxTools, view);
  const rest = maxTools - kept.length;
  const inOrder = [...families.slice(0, rest), ...kept, ...families, ...view.families.slice(0, maxTools)];
  return { families: [...new Set(inOrder)].slice(0, maxTools), likeliest: families[0]?.name };
}

const MAX_ALWAYS_LISTED = 20;
const findAlwaysListed = ({ families }: View) =>
  families.filter(({ stable }) => stable.record.alwaysListed).slice(0, MAX_ALWAYS_LISTED);

export const alwaysListedIn = (view: View): Family[] => view.derive(findAlwaysListed, findAlwaysListed);
