// Keeps templates from treating a truncated result as complete, such as summing only the first thousand rows.

import { SkillError } from "../core/call/errors.ts";
import type { Truncation } from "../core/values/truncation.ts";
import { isObject, type Json, valueAt } from "../util/json.ts";
import type { Placeholder } from "./placeholder.ts";
import { parseTemplate, placeholdersIn } from "./template.ts";

type Path = string[];

const NAMES = {
  rows: { flag: "truncated", limit: '"maxRows"' },
  pages: { flag: "more", limit: '"max" in "pages"' },
};

const startsWith = (path: Path, start: Path) => start.every((key, index) => path[index] === key);

const readsPart = ({ analysis }: Placeholder, part: Path) =>
  analysis.references.some(({ path }) => path[0] === "*" || startsWith(path, part) || startsWith(part, path));

const readsFlag = ({ analysis }: Placeholder, flag: Path) =>
  analysis.fields.has(flag.at(-1) as string) || analysis.references.some(({ path }) => startsWith(path, flag));

function partialResultError({ of, flags: [flag = []] }: Truncation): SkillError {
  return new SkillError(
    `There are more ${of} than were read, and a template would take the part for the whole. Ask for less. The skill's author can set ${NAMES[of].limit}, or have the template read ${flag.join(".")}.`,
  );
}

/** Prefixes a truncation's paths with each path by which templates reach the value. */
export function truncationAt({ of, parts, flags }: Truncation, ...prefixes: Path[]): Truncation {
  const moved = (paths: Path[]) => prefixes.flatMap((prefix) => paths.map((path) => [...prefix, ...path]));
  return { of, parts: moved(parts), flags: moved(flags) };
}

function pathsNamed(name: string, value: Json | undefined, path: Path): Path[] {
  if (value === true) return path.at(-1) === name ? [path] : [];
  // A template's path reaches into every item of a list, with no index.
  if (Array.isArray(value)) {
    const paths = value.flatMap((item) => pathsNamed(name, item, path));
    return [...new Map(paths.map((each) => [JSON.stringify(each), each])).values()];
  }
  return isObject(value) ? Object.entries(value).flatMap(([key, item]) => pathsNamed(name, item, [...path, key])) : [];
}

/**
 * Finds the truncation flag in the result of code or of one expression. Undefined if it is gone, which means that the
 * author has handled it.
 */
export function truncationWithin(result: Json, cut: Truncation): Truncation | undefined {
  const flags = cut.flags.flatMap((flag) => {
    const named = pathsNamed(NAMES[cut.of].flag, valueAt(result, flag), flag);
    return named.length > 0 || flag.length === 0 ? named : [flag];
  });
  return flags.length > 0 ? { ...cut, flags } : undefined;
}

/** Throws if the placeholders read truncated data without reading its flag. */
export function assertTruncationHandled(placeholders: Placeholder[], cut: Truncation): void {
  const anyReads = (paths: Path[], reads: typeof readsPart) =>
    placeholders.some((placeholder) => paths.some((path) => reads(placeholder, path)));
  if (anyReads(cut.parts, readsPart) && !anyReads(cut.flags, readsFlag)) throw partialResultError(cut);
}

/** Each placeholder of a JSON template, with the field that it goes into. */
function fieldsOf(template: Json, field: Path = []): { field: Path; placeholder: Placeholder }[] {
  if (typeof template === "string")
    return placeholdersIn(parseTemplate(template)).map((placeholder) => ({ field, placeholder }));
  if (Array.isArray(template)) return template.flatMap((item) => fieldsOf(item)).map((each) => ({ ...each, field }));
  return isObject(template) ? Object.entries(template).flatMap(([key, item]) => fieldsOf(item, [...field, key])) : [];
}

/**
 * Maps a truncation through a `result` template. Undefined if the template uses none of the truncated data. Throws if
 * it uses the data and drops the flag.
 */
export function truncationAfter(result: Json, cut: Truncation): Truncation | undefined {
  const fields = fieldsOf(result);
  const carried = (paths: Path[], reads: typeof readsPart) =>
    fields.flatMap(({ field, placeholder }) =>
      paths.flatMap((path) => {
        const { plainPath } = placeholder;
        if (plainPath && startsWith(path, plainPath)) return [[...field, ...path.slice(plainPath.length)]];
        return reads(placeholder, path) ? [field] : [];
      }),
    );
  const [parts, flags] = [carried(cut.parts, readsPart), carried(cut.flags, readsFlag)];
  if (parts.length === 0) return undefined;
  if (flags.length === 0) throw partialResultError(cut);
  return { of: cut.of, parts, flags };
}
