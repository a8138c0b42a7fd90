import { isDeepStrictEqual } from "node:util";
import { predicateOf } from "../core/registry/filter.ts";
import type { SkillFields } from "../core/values/types.ts";
import { errorAt, type Finding, warningAt } from "../schema/finding.ts";
import { defined, pointerKeys, pointerTo, valueAt } from "../util/json.ts";
import { didYouMean } from "../util/text.ts";

export const isPattern = (key: string) => key.includes("*");

interface Entry {
  key: string;
  fields: Partial<SkillFields>;
  matches(name: string): boolean;
}

type Written = Record<string, Partial<SkillFields>>;

/** Patterns first. */
const entriesOf = (written: Written | undefined): Entry[] =>
  Object.entries(written ?? {})
    .toSorted(([a], [b]) => Number(isPattern(b)) - Number(isPattern(a)))
    .map(([key, fields]) => {
      const predicate = predicateOf({ allow: [key] });
      return { key, fields: fields ?? {}, matches: (name) => predicate({ name, aliases: [] }) };
    });

const matching = (entries: Entry[], name: string) => entries.filter(({ matches }) => matches(name));

/** A later field replaces an earlier one, except that `bind` merges by argument, so that no restriction is lost. */
function merged(layers: Partial<SkillFields>[]): Partial<SkillFields> {
  const binds = layers.flatMap(({ bind }) => bind ?? []);
  return Object.assign({}, ...layers, binds.length > 1 && { bind: Object.assign({}, ...binds) });
}

/** The `approval` and the bound arguments that one file's patterns give a name. */
function guardsFrom(entries: Entry[], name: string): Partial<SkillFields> {
  const patterns = matching(entries, name).filter(({ key }) => isPattern(key));
  return merged(patterns.map(({ fields: { approval, bind } }) => defined({ approval, bind: bind ?? undefined })));
}

/** Adds those that the skill lacks. */
function withGuards(skill: Partial<SkillFields>, { approval, bind }: Partial<SkillFields>): Partial<SkillFields> {
  const bound = merged([defined({ bind }), skill]);
  return approval && !skill.approval ? { ...bound, approval } : bound;
}

/** One manifest's `overrides`. The patterns that match a skill apply in order, and its exact name last. */
export class Overrides {
  readonly #entries: Entry[];
  readonly #byFile: Entry[][];

  /** `byFile` has them as each file of an `extends` chain writes them. A later file's patterns only add guards. */
  constructor(written?: Written, byFile = [written]) {
    this.#entries = entriesOf(written);
    this.#byFile = byFile.map(entriesOf);
  }

  /** For a skill of another file, or of a source. */
  applyTo<Fields extends SkillFields>(record: Fields): Fields {
    const entries = matching(this.#entries, record.name);
    if (entries.length === 0) return record;
    const patterns = entries.filter(({ key }) => isPattern(key)).map(({ fields: { approval, bind, ...rest } }) => rest);
    const exact = entries.filter(({ key }) => !isPattern(key)).map(({ fields }) => fields);
    // A pattern guards a skill under every name that any file gives it.
    const newNames = matching(this.#byFile.flat(), record.name).flatMap(({ fields }) => fields.name ?? []);
    const guarded = this.#guarded(merged([record, ...patterns]), [record.name, ...newNames]);
    return merged([guarded, ...exact]) as Fields;
  }

  /** For the file's own skills: its patterns add the `approval` and the bound arguments that a record lacks. */
  guard<Fields extends SkillFields>(record: Fields): Fields {
    const { approval, bind } = this.#guarded({}, [record.name]);
    if (!approval && !bind) return record;
    return merged([defined({ approval: approval || undefined, bind }), record]) as Fields;
  }

  /** Where the part of `record` at `pointer` is written, if it comes from here. `name` is the skill's own. */
  sourceOf(name: string, record: SkillFields, pointer: string): string | undefined {
    const keys = pointerKeys(pointer);
    const field = keys.slice(0, keys[0] === "bind" ? 2 : 1);
    const value = valueAt(record, field);
    const writesIt = ({ fields }: Entry) => value !== undefined && isDeepStrictEqual(valueAt(fields, field), value);
    const entry = matching(this.#entries, name).findLast(writesIt);
    return entry && pointerTo("/overrides", entry.key) + pointer;
  }

  /** The keys that change none of these skills. */
  unmatchedKeys(names: string[], ownNames: string[] = []): string[] {
    const guards = ({ key, fields }: Entry) => isPattern(key) && Boolean(fields.approval || fields.bind);
    return this.#entries
      .filter((entry) => !names.some(entry.matches) && !(guards(entry) && ownNames.some(entry.matches)))
      .map(({ key }) => key);
  }

  #guarded(skill: Partial<SkillFields>, names: string[]): Partial<SkillFields> {
    const [first = {}, ...later] = this.#byFile.flatMap((entries) => names.map((name) => guardsFrom(entries, name)));
    return later.reduce(withGuards, merged([skill, first]));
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
