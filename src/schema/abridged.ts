import { once } from "../util/async.ts";
import { isObject } from "../util/json.ts";
import { clip } from "../util/text.ts";
import { portableSchema } from "./portable.ts";
import type { JsonSchema } from "./walk.ts";
import { mapSubschemas } from "./walk.ts";

/** In characters of JSON: about 5,000 tokens. */
const MAX_SHOWN_SCHEMA_LENGTH = 20_000;
const MAX_CHOICES = 50;
/** The maximum depth and description length to try, from the most detailed to the least. */
const STEPS = [
  [12, 300],
  [6, 150],
  [4, 100],
  [3, 100],
  [2, 100],
  [1, 200],
  [1, 60],
  [1, 0],
] as const;
const KEPT_AT_MAX_DEPTH = ["type", "description", "enum", "format"];

const fits = (schema: JsonSchema) => JSON.stringify(schema).length <= MAX_SHOWN_SCHEMA_LENGTH;

function truncate(node: JsonSchema, levels: number, length: number): JsonSchema {
  const { description, examples: _, title: __, ...rest } = node;
  if (Array.isArray(rest.enum) && rest.enum.length > MAX_CHOICES) delete rest.enum;
  if (typeof description === "string" && length > 0) rest.description = clip(description, length);
  // After truncation a value may match two branches, which `oneOf` would reject.
  if (rest.oneOf) rest.anyOf = rest.oneOf;
  for (const keyword of ["oneOf", "not", "if", "then", "else"]) delete rest[keyword];
  if (levels > 0)
    return mapSubschemas(rest, (child, step) =>
      isObject(child) ? truncate(child, levels - Number(step.startsWith("/properties/")), length) : child,
    );
  const stub = Object.fromEntries(Object.entries(rest).filter(([keyword]) => KEPT_AT_MAX_DEPTH.includes(keyword)));
  return [stub.type].flat().includes("array") ? { ...stub, items: {} } : stub;
}

const cache = new WeakMap<JsonSchema, JsonSchema>();

/** Shortens a schema to fit a model's context. It keeps every parameter, and accepts all that the original does. */
export function abridged(schema: JsonSchema): JsonSchema {
  let shown = cache.get(schema);
  if (shown) return shown;
  shown = schema;
  const whole = once(() => portableSchema(schema).schema);
  if (JSON.stringify(schema).includes('"$ref"') && !fits(whole())) shown = whole();
  for (const [levels, length] of STEPS) if (!fits(shown)) shown = truncate(whole(), levels, length);
  cache.set(schema, shown);
  return shown;
}
