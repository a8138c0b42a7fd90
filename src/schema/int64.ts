// An integer past 2^53 is kept as a string. A schema with "format": "int64" accepts that string as an integer.

import type { ErrorObject, FuncKeywordDefinition } from "ajv";
import { type Json, type JsonObject, pointerTo, valueAt } from "../util/json.ts";
import { isLargeInteger, losesPrecision } from "../util/large-integers.ts";
import { type JsonSchema, schemasAt, typesOf } from "./walk.ts";

const RANGES: Record<string, [bigint, bigint]> = {
  int64: [-(2n ** 63n), 2n ** 63n - 1n],
  uint64: [0n, 2n ** 64n - 1n],
};
const BOUNDS: Record<string, (value: number, bound: number) => boolean> = {
  minimum: (value, bound) => value >= bound,
  maximum: (value, bound) => value <= bound,
  exclusiveMinimum: (value, bound) => value > bound,
  exclusiveMaximum: (value, bound) => value < bound,
};

/** Whether a schema node is for 64-bit integers, and perhaps null. */
export const isInt64 = (node: JsonSchema): boolean =>
  Object.hasOwn(RANGES, `${node.format}`) &&
  typesOf(node).includes("integer") &&
  typesOf(node).every((type) => type === "integer" || type === "null");

function fits(digits: string, node: JsonSchema): boolean {
  const [least = 0n, most = 0n] = RANGES[`${node.format}`] ?? [];
  if (digits.length > 20 || BigInt(digits) < least || BigInt(digits) > most) return false;
  return Object.entries(BOUNDS).every(
    ([name, holds]) => typeof node[name] !== "number" || holds(Number(digits), node[name]),
  );
}

const checkType: { (types: Json[], value: Json, node?: object): boolean; errors?: Partial<ErrorObject>[] } = (
  types,
  value,
  node,
) => {
  if (Number.isInteger(value) || (value === null && types.includes("null"))) return true;
  if (isLargeInteger(value) && fits(value, node as JsonSchema)) return true;
  checkType.errors = [{ keyword: "type", params: { isInt64: true } }];
  return false;
};

/** Replaces `type` in a node that `isInt64`, and reports the same error. */
export const INT64_TYPE = { keyword: "int64Type", validate: checkType } satisfies FuncKeywordDefinition;

/** Calls `visit` for each value that is no object or array. `path` is only good until it returns. */
function walkLeaves(value: Json, visit: (leaf: Json, path: string[]) => void, path: string[] = []): void {
  if (typeof value !== "object" || value === null) return void visit(value, path);
  for (const key in value) {
    path.push(key);
    walkLeaves((value as JsonObject)[key] as Json, visit, path);
    path.pop();
  }
}

/** The pointer to an integer argument past 2^53 that arrived as a number, and so may have been rounded. */
export function findUnsafeInteger(args: JsonObject, schema: JsonSchema): string | undefined {
  let pointer: string | undefined;
  walkLeaves(args, (leaf, path) => {
    if (typeof leaf !== "number" || Math.abs(leaf) <= Number.MAX_SAFE_INTEGER || pointer) return;
    const types = schemasAt(schema, path).flatMap(typesOf);
    if (types.includes("integer") && !types.includes("number")) pointer = path.reduce(pointerTo, "");
  });
  return pointer;
}

/** A copy in which the large integers that are `chosen` are numbers. Undefined if there are none. */
function withNumbers(value: Json, chosen: (digits: string, path: string[]) => boolean): Json | undefined {
  const paths: string[][] = [];
  walkLeaves(value, (leaf, path) => isLargeInteger(leaf) && chosen(leaf, path) && paths.push(["copy", ...path]));
  if (paths.length === 0) return undefined;
  const holder = { copy: structuredClone(value) };
  for (const path of paths) {
    const key = path.pop() as string;
    const parent = valueAt(holder, path) as JsonObject;
    parent[key] = Number(parent[key]);
  }
  return holder.copy;
}

/** Where the schema asks for a number, a large integer that a number holds exactly need not stay a string. */
export const withExactNumbers = (value: Json, schema: JsonSchema): Json | undefined =>
  withNumbers(value, (digits, path) => {
    const nodes = losesPrecision(digits) ? [] : schemasAt(schema, path);
    const types = nodes.flatMap(typesOf);
    return (types.includes("number") || types.includes("integer")) && !types.includes("string") && !nodes.some(isInt64);
  });

/** The arguments with their 64-bit integers as rounded numbers, to show `stringifyLike` where numbers belong. */
export const withRoundedInt64 = (args: JsonObject, schema: JsonSchema) =>
  withNumbers(args, (_, path) => schemasAt(schema, path).some(isInt64)) as JsonObject | undefined;

/** JSON for another program. A large integer's digits go without quotes where `shape` has a number. */
export function stringifyLike(value: Json, shape: Json | undefined): string {
  if (isLargeInteger(value) && typeof shape === "number") return value;
  if (shape === undefined || typeof value !== "object" || value === null) return JSON.stringify(value);
  const write = (key: string | number, item: Json) => stringifyLike(item, valueAt(shape, [`${key}`]));
  if (Array.isArray(value)) return `[${value.map((item, index) => write(index, item))}]`;
  return `{${Object.entries(value).map(([name, item]) => `${JSON.stringify(name)}:${write(name, item)}`)}}`;
}
