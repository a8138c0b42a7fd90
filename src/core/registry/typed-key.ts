// Stored manifests may have `"typed"` in a record. It means nothing, but the digests in the database were made with it.

import { isObject } from "../../util/json.ts";

export function withoutTyped<Fields>(record: Fields): Fields {
  if (!isObject(record) || typeof record.typed !== "boolean") return record;
  const { typed: _, ...rest } = record;
  return rest as Fields;
}

/** Past this many skills, there are too many mixtures to try. */
const MAX_MIXED = 7;

/** The values that the key may have had in that many records: every mixture, or for many records the same in all. */
export function typedCombinations(count: number): (boolean | undefined)[][] {
  const values = [undefined, true, false];
  if (count === 0) return [[]];
  if (count > MAX_MIXED) return values.map((value) => Array(count).fill(value));
  return typedCombinations(count - 1).flatMap((rest) => values.map((value) => [value, ...rest]));
}
