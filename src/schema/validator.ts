import type { ErrorObject, ValidateFunction } from "ajv";
import { type Json, type JsonObject, pointerKeys, valueAt } from "../util/json.ts";
import { createAjv } from "./ajv.ts";
import { unknownKeyFinder } from "./argument-names.ts";
import { INT64_TYPE, isInt64 } from "./int64.ts";
import { compilePattern } from "./pattern.ts";
import { withTimeLimit } from "./time-limit.ts";
import { checkUntrusted } from "./untrusted.ts";
import { type JsonSchema, typesOf, walkSchema } from "./walk.ts";

/** Listing every violation can cost far more than finding the first, so only small values get the full list. */
function isSmall(value: unknown, budget = { nodes: 2000 }, depth = 0): boolean {
  if (--budget.nodes < 0 || depth > 10) return false;
  return typeof value !== "object" || !value || Object.values(value).every((item) => isSmall(item, budget, depth + 1));
}

/** Takes out what JSON Schema ignores but Ajv would refuse or read in a way of its own. */
function forAjv(schema: JsonSchema): JsonSchema {
  const copy = structuredClone(schema);
  walkSchema(copy, (node) => {
    delete node.id;
    // Ajv would answer with a promise, which passes for a yes.
    delete node.$async;
    if (Array.isArray(node.enum) && node.enum.length === 0) {
      delete node.enum;
      node.not = {};
    }
    if (isInt64(node)) {
      node[INT64_TYPE.keyword] = typesOf(node);
      delete node.type;
    }
    if (node.type === undefined || node.nullable !== true) delete node.nullable;
  });
  return copy;
}

/** Where a `default` fails its own schema. Filling it in would turn valid input into a violation. */
export function badDefaults(schema: JsonSchema): string[] {
  const defaults: [string, Json][] = [];
  walkSchema(schema, (node, pointer) => {
    if (pointer && node.default !== undefined) defaults.push([pointer, node.default]);
  });
  if (defaults.length === 0) return [];
  const ajv = createAjv(schema, { useDefaults: true }).addSchema(forAjv(schema), "root");
  const accepts = (pointer: string, value: Json) =>
    ajv.getSchema(`root#${pointer.split("/").map(encodeURIComponent).join("/")}`)?.(structuredClone(value));
  return defaults.filter(([pointer, value]) => accepts(pointer, value) === false).map(([pointer]) => pointer);
}

const MIN_TIMEOUT_MS = 100;
const CHARACTERS_PER_MS = 5000;
const timeLimitFor = (value: unknown) => MIN_TIMEOUT_MS + Math.floor(JSON.stringify(value).length / CHARACTERS_PER_MS);

/** A compiled schema. The constructor throws if the schema does not compile. */
export class Validator {
  readonly #compile: (allErrors: boolean) => ValidateFunction;
  readonly #firstError: ValidateFunction;
  readonly #unknownKeys?: ReturnType<typeof unknownKeyFinder>;
  /** A pattern that needs the backtracking engine, if there is one. */
  #slowPattern?: string;
  /** A caller wrote the schema, which could otherwise stall the process. */
  readonly #isUntrusted: boolean;
  #allErrors?: ValidateFunction;

  constructor(schema: JsonSchema, { useDefaults = false, refusesUnknownKeys = false, isUntrusted = false } = {}) {
    this.#isUntrusted = isUntrusted;
    const prepared = forAjv(schema);
    for (const pointer of useDefaults ? badDefaults(schema) : []) {
      delete (valueAt(prepared, pointerKeys(pointer)) as JsonSchema).default;
    }
    const notePattern = (source: string) => {
      const pattern = compilePattern(source);
      if (!pattern.linear) this.#slowPattern = source;
      return pattern;
    };
    this.#compile = (allErrors) => createAjv(schema, { useDefaults, allErrors }, notePattern).compile(prepared);
    this.#firstError = this.#compile(false);
    if (refusesUnknownKeys && schema.additionalProperties !== false) this.#unknownKeys = unknownKeyFinder(schema);
  }

  /** Undefined for a valid value. With `useDefaults`, fills them into the value. */
  errors(value: unknown): ErrorObject[] | undefined {
    const errors = this.#schemaErrors(value);
    const unknown = this.#unknownKeys?.(value as JsonObject);
    return unknown ? [...unknown, ...(errors ?? [])] : errors;
  }

  #schemaErrors(value: unknown): ErrorObject[] | undefined {
    try {
      if (this.#passes(this.#firstError, value)) return undefined;
      if (!isSmall(value)) return this.#firstError.errors ?? [];
      this.#allErrors ??= this.#compile(true);
      this.#passes(this.#allErrors, value);
      return this.#allErrors.errors ?? this.#firstError.errors ?? [];
    } catch (error) {
      if ((error as { code?: string }).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
      return [{ keyword: "slowPattern", instancePath: "", schemaPath: "", params: {}, schema: this.#slowPattern }];
    }
  }

  #passes(validate: ValidateFunction, value: unknown): boolean {
    if (this.#isUntrusted) return checkUntrusted(() => validate(value));
    return this.#slowPattern === undefined
      ? validate(value)
      : withTimeLimit(timeLimitFor(value), () => validate(value));
  }
}
