import { predicateOf } from "../core/filter.ts";
import type { SkillFields } from "../core/types.ts";
import { errorAt, type Finding, warningAt } from "../schema/finding.ts";
import { pointerTo } from "../util/json.ts";
import { didYouMean } from "../util/text.ts";

const isPattern = (key: string) => key.includes("*");

/** One file's `overrides`. The patterns that match a skill apply in order, and its exact name last. */
export class Overrides {
  readonly #entries: { key: string; fields: Partial<SkillFields>; matches(name: string): boolean }[];

  constructor(written: Record<string, Partial<SkillFields>> = {}) {
    this.#entries = Object.entries(written)
      .toSorted(([a], [b]) => Number(isPattern(b)) - Number(isPattern(a)))
      .map(([key, fields]) => {
        const predicate = predicateOf({ allow: [key] });
        return { key, fields, matches: (name) => predicate({ name, aliases: [] }) };
      });
  }

  applyTo<Fields extends SkillFields>(record: Fields): Fields {
    const matching = this.#entries.filter(({ matches }) => matches(record.name));
    return matching.length > 0 ? Object.assign({}, record, ...matching.map(({ fields }) => fields)) : record;
  }

  /** The keys that match none of these names. */
  idleAmong(names: string[]): string[] {
    return this.#entries.filter(({ matches }) => !names.some(matches)).map(({ key }) => key);
  }
}

/**
 * A slip could leave a skill without the approval that was meant for it, so a name that must be there and is not makes
 * the manifest malformed. A pattern, and a name that depends on another server, get a warning.
 */
export function idleOverride(key: string, names: string[], mayBeAbsent = isPattern(key)): Finding {
  const pointer = pointerTo("/overrides", key);
  const guess = didYouMean(key, names);
  return mayBeAbsent
    ? warningAt(pointer, `"${key}" matches no included or mounted skill.${guess || " Correct or remove it."}`)
    : errorAt(pointer, `No included skill is named "${key}".${guess || " Include its file, or remove this."}`);
}

/** Whether a key could match a name that begins with one of these prefixes. */
export const mayMatchUnder = (key: string, prefixes: string[]): boolean => {
  const [start = ""] = key.split("*");
  return prefixes.some((prefix) => start.startsWith(prefix) || (isPattern(key) && prefix.startsWith(start)));
};
