import type { Awaitable } from "../util/async.ts";
import { allOf } from "../util/async.ts";
import type { Json } from "../util/json.ts";
import { isObject } from "../util/json.ts";
import { digitsOf } from "../util/large-integers.ts";
import { clip } from "../util/text.ts";
import { isNullish, missingValueError } from "./absence.ts";
import { type Inputs, Placeholder } from "./placeholder.ts";

/** Where the placeholder that starts at `from` ends: at the first `}}` outside its own braces and quotes. */
function closingBraces(text: string, from: number): number {
  let [depth, quote] = [0, ""];
  for (let index = from; index < text.length; index++) {
    const char = text[index] as string;
    if (quote) {
      if (char === "\\" && quote !== "`") index++;
      else if (char === quote) quote = "";
    } else if ("'\"`".includes(char)) quote = char;
    else if (depth === 0 && text.startsWith("}}", index)) return index;
    else if (char === "{") depth++;
    else if (char === "}" && depth > 0) depth--;
  }
  throw new SyntaxError(`${clip(text.slice(from - 2), 40)} is never closed with }}`);
}

export type Template = (string | Placeholder)[];

function placeholderAt(text: string, offset: number): Placeholder {
  try {
    return new Placeholder(text.slice(offset + 2, closingBraces(text, offset + 2)));
  } catch (error) {
    throw Object.assign(error as SyntaxError, { offset });
  }
}

/** Throws a SyntaxError for a bad template, with the `offset` of its placeholder. */
export function parseTemplate(text: string): Template {
  const parts: Template = [];
  let done = 0;
  for (let start = text.indexOf("{{"); start >= 0; start = text.indexOf("{{", done)) {
    const placeholder = placeholderAt(text, start);
    parts.push(text.slice(done, start), placeholder);
    done = start + placeholder.writtenLength;
  }
  return [...parts, text.slice(done)].filter((part) => part !== "");
}

export function asText(value: Json): string {
  if (typeof value === "string") return value;
  // From 10^21 on, a number would be written with an exponent.
  return (typeof value === "number" && digitsOf(`${value}`)) || JSON.stringify(value);
}

export const valuesOf = (template: Template, inputs: Inputs): Awaitable<(Json | undefined)[]> =>
  allOf(template.map((part) => (typeof part === "string" ? part : part.evaluate(inputs))));

export const placeholdersIn = (template: Template): Placeholder[] =>
  template.filter((part) => part instanceof Placeholder);

/** One placeholder alone keeps its type, and may be absent. A longer text needs every value. */
export function joinValues(template: Template, values: (Json | undefined)[]): Json | undefined {
  if (values.length === 1) return values[0];
  const index = values.findIndex(isNullish);
  const missing = template[index];
  if (missing instanceof Placeholder) throw missingValueError(missing.source, values[index] as undefined | null);
  return (values as Json[]).map(asText).join("");
}

/** JSONata's truthiness: an empty array or object is false too. */
export const isTrue = (value: Json | undefined): boolean =>
  Array.isArray(value) ? value.some(isTrue) : isObject(value) ? Object.keys(value).length > 0 : Boolean(value);
