import { quoteLargeIntegers, type ShouldQuote } from "./large-integers.ts";

export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** For a field that should be an array, in JSON that has not been validated. */
export const listOf = <T = Json>(value: T[] | Json | undefined): T[] => (Array.isArray(value) ? (value as T[]) : []);

export const objectsIn = (value: Json | undefined): JsonObject[] => listOf(value).filter(isObject);

/** Undefined for invalid JSON. An integer that would lose precision is returned as a string. */
export function parseJson(text: string, shouldQuote?: ShouldQuote): Json | undefined {
  try {
    return JSON.parse(quoteLargeIntegers(text, shouldQuote));
  } catch {
    return undefined;
  }
}

/** For another program's answer. Every integer past 2^53 is a string, so that a list of ids has one type. */
export const parseReply = (text: string): Json | undefined => parseJson(text, () => true);

export const pointerTo = (parent: string, key: string | number): string =>
  `${parent}/${String(key).replaceAll("~", "~0").replaceAll("/", "~1")}`;

export const pointerKeys = (pointer: string): string[] =>
  pointer
    .split("/")
    .slice(1)
    .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));

export function valueAt(root: unknown, keys: string[]): Json | undefined {
  let value = root;
  for (const key of keys) {
    if (typeof value !== "object" || value === null || !Object.hasOwn(value, key)) return undefined;
    value = (value as JsonObject)[key];
  }
  return value as Json;
}

/** A copy without the keys whose value is undefined. */
export const defined = <T extends object>(object: T): T =>
  Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as T;

export const without = (object: JsonObject, names: readonly string[]): JsonObject =>
  Object.fromEntries(Object.entries(object).filter(([name]) => !names.includes(name)));

export function deepFreeze<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  for (const key in value) deepFreeze(value[key]);
  return Object.freeze(value);
}

export const canonicalJson = (value: unknown): string =>
  JSON.stringify(value, (_, item) =>
    isObject(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );
