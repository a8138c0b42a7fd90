import type { ErrorObject } from "ajv";
import { isObject, type Json, type JsonObject, parseJson, pointerKeys, valueAt } from "../util/json.ts";
import type { Validator } from "./validator.ts";

export interface Repair {
  path: string;
  message: string;
}

const MAX_ROUNDS = 6;

const escapeControls = (text: string) =>
  text.replace(/[\n\r\t]/g, (character) => JSON.stringify(character).slice(1, -1));

/**
 * Parses JSON, allowing raw line breaks and tabs in strings. Nothing else is fixed, so truncated text stays invalid.
 */
function parseLoosely(text: string): Json | undefined {
  const strict = parseJson(text);
  if (strict !== undefined) return strict;
  let isInString = false;
  const escaped = text.replace(/\\.|["\n\r\t]/gs, (token) => {
    if (token === '"') isInString = !isInString;
    return isInString && token.length === 1 ? escapeControls(token) : token;
  });
  return parseJson(escaped);
}

/** A model's argument text as a value. It may be empty, fenced as Markdown, or encoded twice. */
export function parseModelArguments(text: string): { value: Json | undefined; repairs: Repair[] } {
  const trimmed = text.trim();
  const direct = trimmed === "" ? {} : parseLoosely(trimmed);
  if (direct !== undefined && typeof direct !== "string") return { value: direct, repairs: [] };
  const inner = direct ?? /^```(?:json)?(.*)```$/s.exec(trimmed)?.[1];
  const value = inner === "" ? {} : parseLoosely(inner ?? "");
  return { value, repairs: [{ path: "", message: "unwrapped the arguments from a string" }] };
}

/** Parses a number, unless that would lose a leading zero or some digits. */
function exactNumber(text: string): number | undefined {
  if (!/^-?(0|[1-9]\d*)(\.\d+)?$/.test(text)) return undefined;
  const number = Number(text);
  return String(number) === (text.includes(".") ? text.replace(/\.?0{0,20}$/, "") : text) ? number : undefined;
}

function asType(value: Json, type: string): Json | undefined {
  if (typeof value !== "string") {
    // 1.10 would come back as "1.1", so only whole numbers are certain.
    if (type === "string") return Number.isSafeInteger(value) ? String(value) : undefined;
    return type === "array" && value !== null ? [value] : undefined;
  }
  const text = value.trim();
  if (type === "number" || type === "integer") return exactNumber(text);
  if (type === "boolean") return /^(true|false)$/i.test(text) ? text.toLowerCase() === "true" : undefined;
  if (type === "null") return text === "null" ? null : undefined;
  const parsed = parseJson(text);
  if (type === "object") return isObject(parsed) ? parsed : undefined;
  if (type !== "array") return undefined;
  // "a, b" might be one item or two.
  return Array.isArray(parsed) ? parsed : /^(null)?$|[,，、;；\n[]/.test(text) ? undefined : [value];
}

function coercions({ keyword, schema }: ErrorObject, value: Json): Json[] {
  if (keyword === "type") {
    return [schema as string | string[]]
      .flat()
      .map((type) => asType(value, type))
      .filter((read) => read !== undefined);
  }
  if ((keyword !== "enum" && keyword !== "const") || typeof value === "object") return [];
  const fold = (item: Json) => (typeof item === "object" ? item : String(item).trim().toLowerCase());
  return (keyword === "enum" ? (schema as Json[]) : [schema as Json]).filter((option) => fold(option) === fold(value));
}

function repairAt(args: JsonObject, path: string, errors: ErrorObject[]): string | undefined {
  const keys = pointerKeys(path);
  const key = keys.pop();
  const parent = valueAt(args, keys) as JsonObject | undefined;
  const value = key === undefined ? undefined : valueAt(parent, [key]);
  if (!parent || key === undefined || value === undefined) return undefined;
  // If `minLength` or `pattern` forbids an empty string, the author wants it rejected, not treated as omitted.
  const isBlank = value === "" && !errors.some(({ keyword }) => keyword === "minLength" || keyword === "pattern");
  if ((value === null || isBlank) && !Array.isArray(parent)) {
    delete parent[key];
    return `read ${JSON.stringify(value)} as not given`;
  }
  const candidates = new Map(
    errors.flatMap((error) => coercions(error, value)).map((read) => [JSON.stringify(read), read]),
  );
  const [only] = candidates.values();
  if (only === undefined || candidates.size > 1) return undefined;
  parent[key] = only;
  const kind = (item: Json) => (item === null ? "null" : Array.isArray(item) ? "array" : typeof item);
  return kind(only) === kind(value) ? "matched to an allowed value" : `converted from ${kind(value)} to ${kind(only)}`;
}

/**
 * Coerces only the values that failed, and only where that is unambiguous. Works on a copy, and returns it only if it
 * then validates.
 */
export function repair(
  original: JsonObject,
  validator: Validator,
): { args: JsonObject; repairs: Repair[] } | undefined {
  const args = structuredClone(original);
  const repairs: Repair[] = [];
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const errors = validator.errors(args);
    if (!errors) return { args, repairs };
    const byPath = new Map<string, ErrorObject[]>();
    for (const error of errors) byPath.set(error.instancePath, [...(byPath.get(error.instancePath) ?? []), error]);
    const before = repairs.length;
    for (const [path, atPath] of byPath) {
      // Errors further in show that some branch of a union accepts this value's own type.
      if (errors.some((error) => error.instancePath.startsWith(`${path}/`))) continue;
      const message = repairAt(args, path, atPath);
      if (message) repairs.push({ path, message });
    }
    if (repairs.length === before) break;
  }
  return undefined;
}
