import { predicateOf } from "../core/registry/filter.ts";
import type { SkillFields } from "../core/values/types.ts";
import { errorAt, type Finding, warningAt } from "../schema/finding.ts";
import { defined, pointerTo } from "../util/json.ts";
import { didYouMean } from "../util/text.ts";

export const isPattern = (key: string) => key.includes("*");

interface Entry {
  key: string;
  fields: Partial<SkillFields>;
  matches(name: string): boolean;
}

/** Tells whether a pattern's `approval`, or one of its bound arguments, is given only to skills that lack it. */
type OnlyAdds = (pointer: string) => boolean;

/** The fields of a pattern, less the guards that must not replace those of a skill as it stands. */
function addedTo(skill: Partial<SkillFields>, { key, fields }: Entry, onlyAdds: OnlyAdds): Partial<SkillFields> {
  if (!isPattern(key)) return fields;
  const pointer = pointerTo("/overrides", key);
  const keepsOwn = (name: string) =>
    Object.hasOwn(skill.bind ?? {}, name) && onlyAdds(pointerTo(`${pointer}/bind`, name));
  return defined({
    ...fields,
    approval: skill.approval && onlyAdds(`${pointer}/approval`) ? undefined : fields.approval,
    bind: fields.bind && Object.fromEntries(Object.entries(fields.bind).filter(([name]) => !keepsOwn(name))),
  });
}

/** A later field replaces an earlier one, except that `bind` merges by argument, so that no restriction is lost. */
function merged(layers: Partial<SkillFields>[]): Partial<SkillFields> {
  const binds = layers.flatMap(({ bind }) => bind ?? []);
  return Object.assign({}, ...layers, binds.length > 1 && { bind: Object.assign({}, ...binds) });
}

/** One file's `overrides`. The patterns that match a skill apply in order, and its exact name last. */
export class Overrides {
  readonly #entries: Entry[];

  constructor(
    written: Record<string, Partial<SkillFields>> = {},
    private readonly onlyAdds: OnlyAdds = () => false,
  ) {
    this.#entries = Object.entries(written)
      .toSorted(([a], [b]) => Number(isPattern(b)) - Number(isPattern(a)))
      .map(([key, fields]) => {
        const predicate = predicateOf({ allow: [key] });
        return { key, fields, matches: (name) => predicate({ name, aliases: [] }) };
      });
  }

  /** For a skill of another file, or of a source. */
  applyTo<Fields extends SkillFields>(record: Fields): Fields {
    const matching = this.#matching(record.name);
    if (matching.length === 0) return record;
    const overridden = this.#applied(record, matching) as Fields;
    return overridden.name === record.name ? overridden : this.guard(overridden);
  }

  /** For the file's own skills: its patterns add the `approval` and the bound arguments that a record lacks. */
  guard<Fields extends SkillFields>(record: Fields): Fields {
    const patterns = this.#matching(record.name).filter(({ key }) => isPattern(key));
    if (patterns.length === 0) return record;
    const { approval, bind } = this.#applied({}, patterns);
    return merged([defined({ approval: approval || undefined, bind }), record]) as Fields;
  }

  /** The keys that change none of these skills. */
  unmatchedKeys(names: string[], ownNames: string[] = []): string[] {
    const guards = ({ key, fields }: Entry) => isPattern(key) && Boolean(fields.approval || fields.bind);
    return this.#entries
      .filter((entry) => !names.some(entry.matches) && !(guards(entry) && ownNames.some(entry.matches)))
      .map(({ key }) => key);
  }

  #applied(start: Partial<SkillFields>, entries: Entry[]): Partial<SkillFields> {
    return entries.reduce((skill, entry) => merged([skill, addedTo(skill, entry, this.onlyAdds)]), start);
  }

  #matching(name: string): Entry[] {
    return this.#entries.filter(({ matches }) => matches(name));
  }
}

/**
 * A typo could leave a skill without its intended approval, so an unmatched name is an error. An unmatched pattern, or
 * a name that depends on another server, is a warning.
 */
export function unmatchedOverride(key: string, names: string[], mayBeAbsent = isPattern(key)): Finding {
  const pointer = pointerTo("/overrides", key);
  const guess = didYouMean(key, names);
  return mayBeAbsent
    ? warningAt(pointer, `"${key}" matches no included or mounted skill.${guess || " Correct or remove it."}`)
    : errorAt(pointer, `No included skill is named "${key}".${guess || " Include its file, or remove this."}`);
}

export const overrideOfOwnSkill = (key: string): Finding =>
  errorAt(pointerTo("/overrides", key), `"${key}" is a skill of this file. Write these fields in its record.`);

/** Whether a key could match a name that begins with one of these prefixes. */
export const mayMatchUnder = (key: string, prefixes: string[]): boolean => {
  const [start = ""] = key.split("*");
  return prefixes.some((prefix) => start.startsWith(prefix) || (isPattern(key) && prefix.startsWith(start)));
};
