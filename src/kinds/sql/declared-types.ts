// What a skill's record says about the value of a placeholder, and the type that the value is then bound as.

import { parametersOf } from "../../core/registry/skill.ts";
import type { SkillFields } from "../../core/values/types.ts";
import { schemasAt, typesOf } from "../../schema/walk.ts";
import type { Placeholder } from "../../templates/placeholder.ts";
import type { SqlType, SqlValue } from "./driver.ts";

export interface Declared {
  /** Undefined where the schema does not tell. */
  type?: SqlType;
  /** It comes from the caller's claims, whose issuer may write one id as 7 or as "7". */
  isClaim: boolean;
}

const DECIMAL = /^-?\d{1,35}(\.\d{1,30})?$/;
export const ZONED_TIME = /^(\d{4}-\d\d-\d\d)[t\s](\d\d:\d\d(?::\d\d)?)(\.\d+)?(z|[+-]\d\d)(?::?(\d\d))?$/i;
const BY_FORMAT: [string, SqlType][] = [
  ["decimal", "decimal"],
  ["date-time", "instant"],
];
const BY_TYPE: [string, SqlType][] = [
  ["string", "text"],
  ["number", "decimal"],
  ["integer", "integer"],
  ["boolean", "boolean"],
  ["object", "json"],
  ["array", "json"],
];

export const isDecimal = (value: unknown): boolean => typeof value !== "object" && DECIMAL.test(`${value}`);

export const hasZone = (value: unknown): value is string => typeof value === "string" && ZONED_TIME.test(value);

/** The input that a placeholder gives as it is, or with a fallback. */
function inputOf({ analysis, source }: Placeholder): string[] {
  if (analysis.requiredInput?.isDirect) return analysis.requiredInput.path;
  return /^\s*([\w.]+)\s*\?[?:]/.exec(source)?.[1]?.split(".") ?? [];
}

/** `ofItems` asks about the items of a list. */
export function declaredFor(placeholder: Placeholder, record: SkillFields, ofItems: boolean): Declared {
  const [root, ...keys] = inputOf(placeholder);
  const at = (path: string[]) => (root === "args" ? schemasAt(parametersOf(record), path) : []);
  const isList = ofItems && at(keys).flatMap(typesOf).includes("array");
  const schemas = at(isList ? [...keys, "0"] : keys);
  const [types, formats] = [schemas.flatMap(typesOf), schemas.map(({ format }) => format)];
  const { references } = placeholder.analysis;
  const isBound = ([input, name = ""]: string[]) => input === "args" && Object.hasOwn(record.bind ?? {}, name);
  const isFromCaller = (path: string[]) => path[0] === "caller" || isBound(path);
  return {
    type: (BY_FORMAT.find(([name]) => formats.includes(name)) ?? BY_TYPE.find(([name]) => types.includes(name)))?.[1],
    isClaim: root
      ? isFromCaller([root, ...keys])
      : references.length > 0 && references.every(({ path }) => isFromCaller(path)),
  };
}

/** A value that no schema describes goes by its type in JSON. */
export function typeOf(value: SqlValue, declared: SqlType | undefined): SqlType {
  if (value === null) return declared === "decimal" ? "integer" : (declared ?? "text");
  if (typeof value === "object") return Buffer.isBuffer(value) ? "bytes" : "json";
  if (typeof value === "boolean") return "boolean";
  if (declared === "text") return "text";
  if (typeof value !== "string") return typeof value === "bigint" ? "integer" : "decimal";
  if (declared === "instant") return hasZone(value) ? declared : "text";
  return (declared === "integer" || declared === "decimal") && isDecimal(value) ? declared : "text";
}
