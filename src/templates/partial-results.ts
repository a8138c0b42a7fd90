// A total of the first thousand rows would pass for the total of all.

import { SkillError } from "../core/call/errors.ts";
import type { Cut } from "../core/call/runner.ts";
import { isObject, type Json, valueAt } from "../util/json.ts";
import type { Placeholder } from "./placeholder.ts";
import { parseTemplate, placeholdersIn } from "./template.ts";

type Path = string[];

const NAMES = {
  rows: { flag: "truncated", limit: '"maxRows"' },
  pages: { flag: "more", limit: '"max" in "pages"' },
};

const startsWith = (path: Path, start: Path) => start.every((key, index) => path[index] === key);

const readsPart = ({ outline }: Placeholder, part: Path) =>
  outline.references.some(({ path }) => path[0] === "*" || startsWith(path, part) || startsWith(part, path));

const readsFlag = ({ outline }: Placeholder, flag: Path) =>
  outline.fields.has(flag.at(-1) as string) || outline.references.some(({ path }) => startsWith(path, flag));

function tookPartForWhole({ of, flags: [flag = []] }: Cut): SkillError {
  return new SkillError(
    `There are more ${of} than were read, and a template would take the part for the whole. Ask for less. The skill's author can set ${NAMES[of].limit}, or have the template read ${flag.join(".")}.`,
  );
}

/** The cut as templates see it, when they reach its value by these paths. */
export function cutAt({ of, parts, flags }: Cut, ...places: Path[]): Cut {
  const moved = (paths: Path[]) => places.flatMap((place) => paths.map((path) => [...place, ...path]));
  return { of, parts: moved(parts), flags: moved(flags) };
}

function pathsNamed(name: string, value: Json | undefined, path: Path): Path[] {
  if (value === true) return path.at(-1) === name ? [path] : [];
  return isObject(value) ? Object.entries(value).flatMap(([key, item]) => pathsNamed(name, item, [...path, key])) : [];
}

/** Finds the flag inside what code or one expression gave. Undefined if it is gone: the author has dealt with the cut. */
export function cutWithin(result: Json, cut: Cut): Cut | undefined {
  const flags = cut.flags.flatMap((flag) => {
    const named = pathsNamed(NAMES[cut.of].flag, valueAt(result, flag), flag);
    return named.length > 0 || flag.length === 0 ? named : [flag];
  });
  return flags.length > 0 ? { ...cut, flags } : undefined;
}

/** Throws if the placeholders compute from a cut value and do not know it. */
export function requireAwareness(placeholders: Placeholder[], cut: Cut): void {
  const anyReads = (paths: Path[], reads: typeof readsPart) =>
    placeholders.some((placeholder) => paths.some((path) => reads(placeholder, path)));
  if (anyReads(cut.parts, readsPart) && !anyReads(cut.flags, readsFlag)) throw tookPartForWhole(cut);
}

/** Each placeholder of a JSON template, with the field that it goes into. */
function fieldsOf(template: Json, field: Path = []): { field: Path; placeholder: Placeholder }[] {
  if (typeof template === "string")
    return placeholdersIn(parseTemplate(template)).map((placeholder) => ({ field, placeholder }));
  if (Array.isArray(template)) return template.flatMap((item) => fieldsOf(item)).map((each) => ({ ...each, field }));
  return isObject(template) ? Object.entries(template).flatMap(([key, item]) => fieldsOf(item, [...field, key])) : [];
}

/** The cut in what a `result` template makes, if it has any of it. Throws if it has the part and drops the flag. */
export function cutAfter(result: Json, cut: Cut): Cut | undefined {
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
  if (flags.length === 0) throw tookPartForWhole(cut);
  return { of: cut.of, parts, flags };
}
