// A total of the first thousand rows would pass for the total of all.

import { SkillError } from "../core/errors.ts";
import type { Cut } from "../core/runner.ts";
import { isObject, type Json } from "../util/json.ts";
import type { Placeholder } from "./placeholder.ts";

const CUTS = {
  rows: { flag: "truncated", limit: '"maxRows"' },
  pages: { flag: "more", limit: '"max" in "pages"' },
};

/** A value that comes of a cut. `places` are the paths by which a template reaches it. */
export interface PartialValue {
  cut: Cut;
  value: Json;
  places: string[][];
}

const startsWith = (path: string[], start: string[]) => start.every((key, index) => path[index] === key);

function booleansIn(value: Json | undefined, path: string[] = []): string[][] {
  if (typeof value === "boolean") return [path];
  return isObject(value) ? Object.entries(value).flatMap(([key, item]) => booleansIn(item, [...path, key])) : [];
}

/** The fields by which it says that it is only a part. A `result` may have moved or renamed the flag. */
function flagsOf({ cut, value }: PartialValue): string[][] {
  const booleans = booleansIn(value);
  const named = booleans.filter((path) => path.at(-1) === CUTS[cut].flag);
  return named.length > 0 ? named : booleans;
}

function readsFlag({ outline, plainPath }: Placeholder, flagPath: string[]): boolean {
  const passesItOn = plainPath !== undefined && startsWith(flagPath, plainPath);
  return (
    passesItOn ||
    outline.fields.has(flagPath.at(-1) as string) ||
    outline.references.some(({ path }) => startsWith(path, flagPath))
  );
}

const readsFrom = ({ outline }: Placeholder, at: string[]) =>
  outline.references.some(({ path }) => path[0] === "*" || startsWith(path, at) || startsWith(at, path));

/** Whether the placeholders read a partial value. Throws if they do and pass over its flag. */
export function readsKnowingly(placeholders: Placeholder[], partial: PartialValue): boolean {
  const { cut, places } = partial;
  if (!placeholders.some((placeholder) => places.some((at) => readsFrom(placeholder, at)))) return false;
  const flags = places.flatMap((at) => flagsOf(partial).map((flag) => [...at, ...flag]));
  // With no flag left, an inner `result` has read it and dealt with the cut.
  if (!flags[0] || flags.some((flag) => placeholders.some((placeholder) => readsFlag(placeholder, flag)))) return true;
  throw new SkillError(
    `There are more ${cut} than were read, and a template would take the part for the whole. Ask for less. The skill's author can set ${CUTS[cut].limit}, or have the template read ${flags[0].join(".")}.`,
  );
}
