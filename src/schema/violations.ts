import type { ErrorObject } from "ajv";
import { isObject, pointerKeys, pointerTo } from "../util/json.ts";
import { isLargeInteger } from "../util/large-integers.ts";
import { clip, didYouMean, plural } from "../util/text.ts";
import { INTEGER_RANGES } from "./formats.ts";
import { INT64_TYPE } from "./int64.ts";
import { dropRuledOutBranches } from "./union-errors.ts";

export interface Violation {
  /** A JSON Pointer into the value, such as `/items/0/price`. */
  path: string;
  message: string;
}

export const MAX_VIOLATIONS = 20;
const TYPE_NAMES: Record<string, string> = {
  null: "null",
  integer: "an integer",
  object: "an object",
  array: "an array",
};
/** For the formats that people and models most often get nearly right. */
const FORMAT_EXAMPLES: Record<string, string> = {
  "date-time": " (as in 2030-01-31T09:00:00+08:00)",
  date: " (as in 2030-01-31)",
  time: " (as in 09:00:00+08:00)",
  duration: " (as in P1DT2H)",
};

function show(value: unknown): string {
  if (Array.isArray(value)) return `an array of ${plural(value.length, "item")}`;
  if (isObject(value)) return "an object";
  return typeof value === "string" ? JSON.stringify(clip(value, 60)) : String(value);
}

const typeNames = (type: unknown) => [type].flat().map((name) => TYPE_NAMES[`${name}`] ?? `a ${name}`);
const literal = (value: unknown) => clip(JSON.stringify(value), 60);

/** The choices that a `type`, `enum` or `const` offers, which a union of them adds together. */
function choices({ keyword, schema }: ErrorObject): string[] | undefined {
  if (keyword === "type") return typeNames(schema);
  if (keyword === "enum") return (schema as unknown[]).map(literal);
  return keyword === "const" ? [literal(schema)] : undefined;
}

function either(options: string[]): string {
  const unique = [...new Set(options)];
  if (unique.length > 30) return `${unique.slice(0, 30).join(", ")} or ${unique.length - 30} more`;
  return unique.length > 1 ? `${unique.slice(0, -1).join(", ")} or ${unique.at(-1)}` : `${unique[0]}`;
}

function expectation({ keyword, schema, params, message }: ErrorObject): string {
  const bound = keyword.startsWith("min") ? "at least" : "at most";
  if (params.comparison) return `a number ${params.comparison} ${params.limit}`;
  if (keyword.endsWith("Length")) return `${bound} ${plural(params.limit, "character")}`;
  if (keyword === "uniqueItems") return "no repeated items";
  if (/items$/i.test(keyword)) return `${bound} ${plural(params.limit, "item")}`;
  if (keyword.endsWith("Properties")) return `${bound} ${plural(params.limit, "key")}`;
  if (keyword === "multipleOf") return `a multiple of ${schema}`;
  if (keyword === "pattern") return `text matching /${schema}/`;
  if (keyword === "slowPattern")
    return `${schema ? `text that /${schema}/` : "a value that its schema"} can check within its time limit`;
  const range = keyword === "format" && INTEGER_RANGES[`${schema}`];
  if (range) return `an integer from ${range[0]} to ${range[1]}`;
  if (keyword === "format") return `text in the format "${schema}"${FORMAT_EXAMPLES[`${schema}`] ?? ""}`;
  if (keyword === "oneOf") return "a value that fits exactly one of the allowed forms";
  if (keyword === "false schema") return "no value";
  return `a value that ${message?.replace(/^must NOT /, "does not ").replace(/^must /, "does ")}`;
}

/** The key that an `additionalProperties` or `unevaluatedProperties` error is about. */
const unknownKeyOf = ({ params }: ErrorObject): string | undefined =>
  params.additionalProperty ?? params.unevaluatedProperty;

/** The caller may well have sent a number, which was read as a string so as to keep its digits. */
function adviceOnDigits({ keyword, data, schema, params }: ErrorObject): string {
  if (keyword !== "type" || !isLargeInteger(data) || !/integer|number/.test(`${schema}`)) return "";
  if (params.isInt64) return ", which is out of range";
  return `. An integer past 2^53 is kept as a string, which needs the type "string" or the format "int64" here. Write a quantity with an exponent, as in 1.8e18`;
}

function describe(error: ErrorObject, got: string): Violation {
  const { instancePath, params, parentSchema } = error;
  const properties = parentSchema?.properties ?? {};
  if (params.missingProperty !== undefined) {
    const missing = properties[params.missingProperty];
    const type = missing?.type ?? missing?.[INT64_TYPE.keyword];
    const message = `is required: expected ${type ? either(typeNames(type)) : "a value"}, got nothing`;
    return { path: pointerTo(instancePath, params.missingProperty), message };
  }
  if (error.keyword === "slowPattern") return { path: instancePath, message: `expected ${expectation(error)}` };
  const key = unknownKeyOf(error);
  if (key === undefined) return { path: instancePath, message: `expected ${expectation(error)}, got ${got}` };
  const known = Object.keys(properties);
  const advice = didYouMean(key, known) || (known.length ? ` Expected ${either(known.map(literal))}.` : " Remove it.");
  return { path: pointerTo(instancePath, clip(key, 100)), message: `is not a known key.${advice}` };
}

/** Ajv's errors in words that a person or a model can act on. Values under a `hidden` key are not repeated. */
export function describeErrors(errors: ErrorObject[], hidden?: ReadonlySet<string>, limit = MAX_VIOLATIONS) {
  const isUnion = ({ keyword, params }: ErrorObject) =>
    keyword === "anyOf" || (keyword === "oneOf" && !params.passingSchemas);
  const unions = new Set(errors.filter(isUnion).map((error) => error.instancePath));
  const relevant = dropRuledOutBranches(errors, errors.filter(isUnion).slice(0, MAX_VIOLATIONS));
  const causes = relevant.filter((error) => !isUnion(error) && !["if", "propertyNames"].includes(error.keyword));
  const violations = new Map<string, Violation>();
  for (const error of causes) {
    if (violations.size >= limit) break;
    const path = error.instancePath;
    const got = pointerKeys(path).some((key) => hidden?.has(key)) ? "a hidden value" : show(error.data);
    let violation = describe(error, got);
    if (choices(error)) {
      const peers = unions.has(path)
        ? causes.filter((other) => `${other.instancePath}/`.startsWith(`${path}/`))
        : [error];
      // A branch that fails on something more specific than its type is the one that the caller intended.
      if (peers.some((peer) => peer.instancePath !== path || !choices(peer))) continue;
      violation = {
        path,
        message: `expected ${either(peers.flatMap((peer) => choices(peer) ?? []))}, got ${got}${adviceOnDigits(error)}`,
      };
    }
    violations.set(`${violation.path} ${violation.message}`, violation);
  }
  return [...violations.values()];
}

export const summarize = (violations: Violation[]): string =>
  violations.map(({ path, message }) => `${path} ${message}`.trim().replace(/(?<![.?])$/, ".")).join(" ");
