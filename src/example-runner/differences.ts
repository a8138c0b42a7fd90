import { isObject, type Json, pointerTo } from "../util/json.ts";
import { clip, plural, tail } from "../util/text.ts";

const SHOWN_LENGTH = 200;

const show = (value: Json | undefined) => (value === undefined ? "nothing" : clip(JSON.stringify(value), SHOWN_LENGTH));

/** Two long strings are shown from just before their first difference. */
function showBoth(expected: Json | undefined, actual: Json | undefined): string {
  if (typeof expected !== "string" || typeof actual !== "string")
    return `expected ${show(expected)}, got ${show(actual)}`;
  let common = 0;
  while (expected[common] === actual[common]) common++;
  const lead = common > SHOWN_LENGTH / 2 ? `…${tail(expected.slice(0, common), 30)}` : expected.slice(0, common);
  return `expected ${show(lead + expected.slice(common))}, got ${show(lead + actual.slice(common))}`;
}

/** One line for each difference between two values. With `isPartial`, the actual objects may have extra keys. */
export function differences(
  expected: Json | undefined,
  actual: Json | undefined,
  isPartial: boolean,
  path = "",
): string[] {
  const at = (text: string) => (path ? `${path}: ${text}` : text);
  if (isObject(expected) && isObject(actual)) {
    const keys = Object.keys(isPartial ? expected : { ...expected, ...actual });
    return keys.flatMap((key) => differences(expected[key], actual[key], isPartial, pointerTo(path, key)));
  }
  if (Array.isArray(expected) && Array.isArray(actual)) {
    const common = expected.slice(0, actual.length);
    return [
      ...(expected.length === actual.length
        ? []
        : [at(`expected ${plural(expected.length, "item")}, got ${actual.length}`)]),
      ...common.flatMap((item, index) => differences(item, actual[index], isPartial, pointerTo(path, index))),
    ];
  }
  return expected === actual ? [] : [at(showBoth(expected, actual))];
}

export const matchesPartially = (actual: Json | undefined, part: Json | undefined): boolean =>
  part === undefined || differences(part, actual, true).length === 0;
