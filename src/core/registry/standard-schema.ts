// Schemas of zod, ArkType, Valibot and the like, through the interfaces that standardschema.dev defines.

import type { Violation } from "../../schema/violations.ts";
import { summarize } from "../../schema/violations.ts";
import { type JsonSchema, parameterNames, walkSchema } from "../../schema/walk.ts";
import { isObject, type JsonObject, pointerTo } from "../../util/json.ts";
import { messageOf } from "../../util/text.ts";
import { ArgumentsRefused, DispatchError } from "../call/errors.ts";
import { jsonMembers, toJson } from "../values/json-value.ts";
import type { SkillFields } from "../values/types.ts";
import { NOT_JSON } from "./policy.ts";

interface Issue {
  readonly message: string;
  readonly path?: ReadonlyArray<PropertyKey | { readonly key: PropertyKey }> | undefined;
}

type ValidationResult<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: ReadonlyArray<Issue> };
type Converter = (options: { target: "draft-2020-12"; libraryOptions?: Record<string, unknown> }) => object;

/** A schema that validates, and can give its JSON Schema. */
export interface StandardSchema<Input = unknown, Output = Input> {
  readonly "~standard": {
    readonly vendor: string;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
    readonly validate: (value: unknown) => ValidationResult<Output> | Promise<ValidationResult<Output>>;
    readonly jsonSchema: { readonly input: Converter; readonly output: Converter };
  };
}

export interface UserFunction {
  (...args: unknown[]): unknown;
  /**
   * Validates arguments as a call would, without running it. Returns the converted arguments, as far as they are JSON.
   */
  checkArguments?(args: unknown): Promise<JsonObject>;
}

/** These refuse to describe a refinement unless told to leave it out. It runs all the same. */
const LEAVE_OUT_REFINEMENTS: Record<string, Record<string, unknown>> = {
  arktype: { fallback: { predicate: ({ base }: { base: object }) => base } },
  valibot: { errorMode: "ignore" },
};

/** Accepts functions too, since ArkType's schemas are functions. */
const isStandard = (value: unknown): value is StandardSchema => "~standard" in Object(value);

/** A default may have been computed (a new id, the time, a secret), so only trivial ones are published. */
const isPlainDefault = ({ default: value, enum: choices }: JsonSchema) =>
  choices !== undefined || /^(true|false|null|""|\[\]|\{\}|[-\d.]{1,6})$/.test(JSON.stringify(value));

function tidied(schema: JsonSchema): JsonSchema {
  walkSchema(schema, (node) => {
    if (!isPlainDefault(node)) delete node.default;
    // That format rejects a URL with Chinese characters, which the library accepts.
    if (node.format === "uri") delete node.format;
  });
  return schema;
}

function jsonSchemaOf(field: string, schema: unknown, side: "input" | "output"): unknown {
  if (!isStandard(schema)) return schema;
  const { vendor, jsonSchema } = schema["~standard"];
  if (!jsonSchema) {
    const remedy =
      vendor === "valibot"
        ? "Wrap it in toStandardJsonSchema, from @valibot/to-json-schema"
        : "Use a release that has Standard JSON Schema, such as zod 4.2 (not zod/mini) or later";
    throw new TypeError(`"${field}" is a ${vendor} schema that cannot give its JSON Schema. ${remedy}.`);
  }
  try {
    const converted = jsonSchema[side]({ target: "draft-2020-12", libraryOptions: LEAVE_OUT_REFINEMENTS[vendor] });
    // The dialect is our default, and some providers refuse the keyword.
    return tidied(toJson({ ...converted, $schema: undefined }) as JsonSchema);
  } catch (error) {
    throw new TypeError(`"${field}" has no JSON Schema: ${messageOf(error)}. Describe the value as JSON carries it.`);
  }
}

/** A definition's fields, with JSON Schema in place of each Standard Schema. */
export function withJsonSchemas<Fields extends { parameters?: unknown; returns?: unknown; bind?: unknown }>(
  fields: Fields,
): Fields {
  const { parameters, returns, bind } = fields;
  const converted = { ...fields, ...(isStandard(returns) && { returns: jsonSchemaOf("returns", returns, "output") }) };
  if (!isStandard(parameters)) return converted;
  const schema = jsonSchemaOf("parameters", parameters, "input") as JsonSchema;
  // The library would drop it, and the handler would run without its restriction.
  const unnamed = Object.keys(bind ?? {}).find((name) => !parameterNames(schema).has(name));
  if (unnamed) throw new TypeError(`"bind" has "${unnamed}", which "parameters" lacks. Add it to the schema.`);
  return { ...converted, parameters: schema };
}

/** What a definition's record has beyond the manifest's fields. */
export const internalFieldsOf = ({ parameters }: { parameters?: unknown }): Pick<SkillFields, "hasOwnDefaults"> =>
  isStandard(parameters) ? { hasOwnDefaults: true } : {};

async function parse(schema: unknown, value: unknown, refuse: (violations: Violation[]) => Error): Promise<unknown> {
  if (!isStandard(schema)) return value;
  const verdict = await schema["~standard"].validate(value);
  if (!verdict.issues) return verdict.value;
  throw refuse(
    Array.from(verdict.issues, ({ message, path = [] }) => ({
      path: Array.from(path, (step) => String(typeof step === "object" ? step.key : step)).reduce(pointerTo, ""),
      message,
    })),
  );
}

const refuseArguments = (violations: Violation[]) => new ArgumentsRefused(violations);
const refuseResult = (violations: Violation[]) =>
  new DispatchError(
    "INVALID_OUTPUT",
    `The skill returned a result that fails its "returns" schema: ${summarize(violations)}`,
  );

/** A definition's `run`, wrapped to validate its arguments and result with its Standard Schemas, if it has any. */
export function runOf(definition: {
  run: (...args: never[]) => unknown;
  parameters?: unknown;
  returns?: unknown;
}): UserFunction {
  const { parameters, returns } = definition;
  const run = definition.run.bind(definition) as UserFunction;
  if (!isStandard(parameters) && !isStandard(returns)) return run;
  const parsing: UserFunction = async (args, ...rest) => {
    const returned = await run(await parse(parameters, args, refuseArguments), ...rest);
    const result = await parse(returns, returned, refuseResult);
    // A schema that drops unknown keys must not drop the images beside the data.
    return isObject(returned) && returned.$content ? { ...(result as object), $content: returned.$content } : result;
  };
  if (isStandard(parameters))
    parsing.checkArguments = async (args) =>
      jsonMembers(Object(await parse(parameters, args, refuseArguments)), NOT_JSON);
  return parsing;
}
