// A total of the first thousand rows would pass for the total of all.

import { SkillError } from "../core/errors.ts";
import { isObject, type Json } from "../util/json.ts";
import type { Placeholder } from "./placeholder.ts";

/** The field by which a result says that it is only a part. */
export type CutFlag = "truncated" | "more";

const LIMITS = { truncated: '"maxRows"', more: '"max" in "pages"' };

/** Undefined unless the value is cut rows or unfinished pages. */
export function cutFlagOf(value: Json | undefined): CutFlag | undefined {
  if (!isObject(value)) return undefined;
  if (value.truncated === true && Array.isArray(value.rows)) return "truncated";
  return value.more === true && Array.isArray(value.items) ? "more" : undefined;
}

const startsWith = (path: string[], start: string[]) => start.every((key, index) => path[index] === key);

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

/** Throws if the placeholders compute from a cut value and do not know it. `places` are the paths that lead to that value. */
export function requireAwareness(placeholders: Placeholder[], flag: CutFlag, ...places: string[][]): void {
  const any = (test: (placeholder: Placeholder, at: string[]) => boolean) =>
    placeholders.some((placeholder) => places.some((at) => test(placeholder, at)));
  if (!any(readsFrom) || any((placeholder, at) => readsFlag(placeholder, [...at, flag]))) return;
  const found = flag === "more" ? "There are more pages" : "There are more rows";
  const name = [...(places[0] ?? []), flag].join(".");
  throw new SkillError(
    `${found} than were read, and a template would take the part for the whole. Ask for less. The skill's author can set ${LIMITS[flag]}, or have the template read ${name}.`,
  );
}
