import type { Ajv, ErrorObject, Options, ValidateFunction } from "ajv";
import { canonicalJson, type Json } from "../util/json.ts";
import { packagePath, require } from "../util/package.ts";
import { knownFormats } from "./formats.ts";
import { INT64_TYPE } from "./int64.ts";
import { compilePattern } from "./pattern.ts";
import type { JsonSchema } from "./walk.ts";

export type Dialect = "2020-12" | "draft-07";

/** Older and in-between drafts are read as the nearest dialect that we have. */
export function dialectOf({ $schema }: JsonSchema): Dialect | undefined {
  if ($schema === undefined || /json-schema\.org\/(draft\/20(19-09|20-12)\/)?schema/.test(`${$schema}`))
    return "2020-12";
  return /json-schema\.org\/draft-0[467]\/schema/.test(`${$schema}`) ? "draft-07" : undefined;
}

/** Validates with one of the validators that the build compiled ahead. */
export function precompiledErrors(name: Dialect | "manifest", value: unknown): ErrorObject[] {
  const validate = require(packagePath(`dist/validators/${name}.cjs`)) as ValidateFunction;
  return validate(value) ? [] : (validate.errors ?? []);
}

/** Ajv's `uniqueItems` compares every pair of objects, which blocks the event loop on a long array. */
const hasUniqueItems = (wanted: boolean, items: Json[]) =>
  !wanted || new Set(items.map(canonicalJson)).size === items.length;

/** Allows for binary rounding at any magnitude: 19.99 is a multiple of 0.01. */
function isMultipleOf(step: number, value: number): boolean {
  if (Number.isInteger(step)) return value % step === 0;
  const quotient = value / step;
  return Math.abs(quotient - Math.round(quotient)) <= 4 * Number.EPSILON * Math.abs(quotient);
}

/**
 * Each schema gets an Ajv of its own. An instance never forgets a schema, so a shared one would grow with every
 * reload, and two skills could not have the same `$id`.
 */
export function createAjv(schema: JsonSchema, options: Options, compile = compilePattern): Ajv {
  const text = JSON.stringify(schema);
  const AjvClass = require(dialectOf(schema) === "draft-07" ? "ajv" : "ajv/dist/2020.js") as typeof Ajv;
  return new AjvClass({
    strict: false,
    strictNumbers: true,
    ownProperties: true,
    verbose: true,
    logger: false,
    validateSchema: false,
    meta: /"\$ref":"https?:\/\/json-schema\.org/.test(text),
    formats: text.includes('"format"') ? knownFormats() : {},
    code: { optimize: false, regExp: Object.assign((source: string) => compile(source), { code: "pattern" }) },
    ...options,
  })
    .addKeyword(INT64_TYPE)
    .removeKeyword("uniqueItems")
    .addKeyword({ keyword: "uniqueItems", type: "array", errors: false, validate: hasUniqueItems })
    .removeKeyword("multipleOf")
    .addKeyword({ keyword: "multipleOf", type: "number", errors: false, validate: isMultipleOf });
}
