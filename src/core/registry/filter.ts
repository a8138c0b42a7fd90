import { type Finding, warningAt } from "../../schema/finding.ts";
import { didYouMean } from "../../util/text.ts";
import type { Family } from "./layer.ts";

/** Names or aliases, in which `*` stands for any run of characters. */
export interface Filter {
  allow?: string[];
  deny?: string[];
}

type Named = Pick<Family, "name" | "aliases">;
export type Predicate = (family: Named) => boolean;

function matcher(patterns: string[]): Predicate {
  const source = patterns.map((pattern) => pattern.replace(/[^\w*]/g, "\\$&").replace(/\*+/g, ".*")).join("|");
  const expression = new RegExp(`^(?:${source})$`);
  return ({ name, aliases }) => expression.test(name) || aliases.some((alias) => expression.test(alias));
}

export function predicateOf({ allow = ["*"], deny = [] }: Filter): Predicate {
  const [allowed, denied] = [matcher(allow), matcher(deny)];
  return (family) => allowed(family) && !denied(family);
}

/** Whether a list has a skill's exact name or alias, not just a pattern that matches it. */
export const namesExactly = (list: string[] | undefined, { name, aliases }: Named): boolean =>
  list?.some((entry) => entry === name || aliases.includes(entry)) ?? false;

/** Warns of patterns that match nothing, which are probably typos. Pointers are relative to `lists`. */
export function unmatchedPatterns(
  lists: Filter | Record<string, string[] | undefined>,
  known: Named[],
  mayYetMatch = (_: string) => false,
): Finding[] {
  const names = known.map(({ name }) => name);
  return Object.entries<string[] | undefined>({ ...lists }).flatMap(([list, patterns = []]) =>
    patterns.flatMap((pattern, index) => {
      if (known.some(matcher([pattern])) || mayYetMatch(pattern)) return [];
      const remedy = didYouMean(pattern, names) || " Correct or remove it.";
      return warningAt(`/${list}/${index}`, `"${pattern}" names no known skill.${remedy}`);
    }),
  );
}
