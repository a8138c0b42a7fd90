import { defined, isObject, type Json, type JsonObject, pointerTo } from "../../util/json.ts";

const MAX_DEPTH = 64;

/** A value that JSON cannot represent, or that exceeds a limit. `path` is built as the error propagates. */
export class NotJson extends Error {
  path = "";

  constructor(
    message: string,
    readonly tooLarge = false,
  ) {
    super(message);
  }
}

const locatedAt = (key: string | number, error: unknown) => {
  if (error instanceof NotJson && !error.tooLarge) error.path = pointerTo("", key) + error.path;
  return error;
};

interface CopyState {
  /** Roughly how many more characters of JSON are allowed. */
  remaining: number;
  mapText?: (text: string) => string;
}

function copyObject(value: object, state: CopyState, depth: number): Json {
  if (depth >= MAX_DEPTH) throw new NotJson(`is circular, or nested more than ${MAX_DEPTH} levels deep`, true);
  if (Symbol.toStringTag in value || value instanceof Error || value instanceof RegExp) {
    throw new NotJson(`expected JSON, got ${value.constructor?.name ?? "a module"}`);
  }
  let key: string | number = 0;
  try {
    if (Array.isArray(value)) {
      const items: Json[] = [];
      for (key = 0; key < value.length; key++) items.push(copy(value[key], state, depth + 1));
      return items;
    }
    const object: JsonObject = {};
    for (key of Object.keys(value)) {
      const item = (value as Record<string, unknown>)[key];
      if (key === "__proto__") throw new NotJson("is not allowed as a key");
      state.remaining -= key.length;
      if (item !== undefined) object[state.mapText ? state.mapText(key) : key] = copy(item, state, depth + 1);
    }
    return object;
  } catch (error) {
    throw locatedAt(key, error);
  }
}

function copy(value: unknown, state: CopyState, depth: number): Json {
  state.remaining -= typeof value === "string" ? value.length + 2 : 2;
  if (state.remaining < 0) throw new NotJson("is past the size limit", true);
  if (typeof value === "string") return state.mapText ? state.mapText(value) : value;
  if (typeof value === "boolean" || Number.isFinite(value)) return value as Json;
  if (value === null || value === undefined) return null;
  if (typeof value !== "object") {
    throw new NotJson(`expected JSON, got ${typeof value === "number" ? value : `a ${typeof value}`}`);
  }
  if (!("toJSON" in value) || typeof value.toJSON !== "function") return copyObject(value, state, depth);
  const replaced = value.toJSON();
  return isObject(replaced) ? copyObject(replaced, state, depth) : copy(replaced, state, depth);
}

export const MAX_VALUE_SIZE = 32 * 1024 * 1024;

/**
 * A plain, detached copy, so that a value is the same on every surface. Unlike `JSON.stringify`, it throws rather
 * than turn NaN into null or a Map into `{}`.
 */
export const toJson = (value: unknown, mapText?: (text: string) => string): Json =>
  copy(value, { remaining: MAX_VALUE_SIZE, mapText }, 0);

/** A copy in which each member that is not JSON is omitted, or replaced by `placeholder`. */
export function jsonMembers(object: object, placeholder?: Json): JsonObject {
  const entries = Object.entries(defined(object)).flatMap(([name, value]) => {
    try {
      return [[name, toJson(value)]];
    } catch {
      return placeholder === undefined ? [] : [[name, placeholder]];
    }
  });
  return Object.fromEntries(entries);
}
