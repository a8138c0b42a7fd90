import { errorAt, type Finding } from "../schema/finding.ts";
import { canonicalJson, isObject, type Json, pointerKeys, pointerTo, valueAt } from "../util/json.ts";

/** The names that other programs give to a source's field. */
const OTHER_NAMES: Record<string, string[]> = { mcpServers: ["servers"] };

export interface SourceSetting {
  value: Json;
  /** Turns a pointer into `value` into one to the place in the file where that was written. */
  pointerInFile(pointer: string): string;
}

const writtenNames = (manifest: unknown, field: string) =>
  [field, ...(OTHER_NAMES[field] ?? [])].filter((name) => valueAt(manifest, [name]) !== undefined);

function entriesAt(manifest: unknown, name: string): [string, Json][] {
  const value = valueAt(manifest, [name]);
  return isObject(value) ? Object.entries(value) : [];
}

/** A source's field, with the entries of all its names. Undefined if the manifest has none of them. */
export function sourceSetting(manifest: unknown, field: string): SourceSetting | undefined {
  const names = writtenNames(manifest, field);
  const [first] = names;
  if (first === undefined) return undefined;
  const holderOf = (key?: string) =>
    names.find((name) => key !== undefined && valueAt(manifest, [name, key]) !== undefined) ?? first;
  return {
    value:
      names.length === 1
        ? (valueAt(manifest, names) as Json)
        : Object.fromEntries(names.flatMap((name) => entriesAt(manifest, name))),
    pointerInFile: (pointer) => pointerTo("", holderOf(pointerKeys(pointer)[0])) + pointer,
  };
}

/** Entries that differ under two names of one field, since merging them would lose one. */
export const conflictingEntries = (manifest: unknown): Finding[] =>
  Object.entries(OTHER_NAMES).flatMap(([field, others]) =>
    others.flatMap((name) =>
      entriesAt(manifest, name).flatMap(([key, entry]) => {
        const twin = valueAt(manifest, [field, key]);
        return twin === undefined || canonicalJson(twin) === canonicalJson(entry)
          ? []
          : errorAt(pointerTo(`/${name}`, key), `"${field}" has a different "${key}". Rename or remove one.`);
      }),
    ),
  );
