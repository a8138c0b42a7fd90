import type { ErrorObject } from "ajv";
import type { RouteShorthandOptions } from "fastify";
import { DispatchError } from "../core/call/errors.ts";
import { createAjv } from "../schema/ajv.ts";
import type { JsonSchema } from "../schema/walk.ts";
import { once } from "../util/async.ts";
import { clip, didYouMean } from "../util/text.ts";

type ParameterSchema =
  | { type: "string"; format?: "date-time" }
  | { type: "boolean" }
  | { type: "integer"; minimum: number; maximum: number }
  | { enum: readonly string[] };

/** The JSON Schema of each parameter. */
export type QuerySchemas = Record<string, ParameterSchema>;

type ValueOf<Schema> = Schema extends { enum: readonly (infer Choice)[] }
  ? Choice
  : Schema extends { type: "integer" }
    ? number
    : Schema extends { type: "boolean" }
      ? boolean
      : string;

export type QueryValues<Schemas extends QuerySchemas> = { [Name in keyof Schemas]?: ValueOf<Schemas[Name]> };

const AJV_OPTIONS = {
  coerceTypes: true,
  // With it, a coerced "Infinity" would skip `maximum`.
  strictNumbers: false,
  // The standard format admits times that `Date` cannot read.
  formats: { "date-time": (text: string) => /^\d{4}-.*T.*(Z|[+-]\d\d:\d\d)$/.test(text) && Date.parse(text) >= 0 },
};

export const badQuery = (name: string, expected: string) =>
  new DispatchError("INVALID_REQUEST", `?${name}= must be ${expected}.`);

function expectedBy(schema: ParameterSchema): string {
  if ("enum" in schema) return `one of ${schema.enum.join(", ")}`;
  if (schema.type === "integer") return `a whole number from ${schema.minimum} to ${schema.maximum}`;
  return schema.type === "boolean" ? "true or false" : "a time with its zone, as in 2030-01-31T09:00:00Z";
}

function refusal({ instancePath, params, data }: ErrorObject, schemas: QuerySchemas): DispatchError {
  const name = instancePath.slice(1);
  const schema = schemas[name];
  if (schema) return badQuery(name, Array.isArray(data) ? "given only once" : expectedBy(schema));
  const [unknown, known] = [clip(params.additionalProperty, 40), Object.keys(schemas)];
  const remedy = didYouMean(unknown, known) || ` It takes ${known.join(", ")}.`;
  return new DispatchError("INVALID_REQUEST", `This route has no ?${unknown}=.${remedy}`);
}

/** The options with which Fastify validates a route's query. */
export const queryValidation = (schemas: QuerySchemas): RouteShorthandOptions => ({
  schema: { querystring: { type: "object", properties: schemas, additionalProperties: false } },
  // Fastify's own compiler would slow start-up, drop unknown parameters, and follow a host app's settings.
  validatorCompiler({ schema }) {
    const compiled = once(() => createAjv(schema as JsonSchema, AJV_OPTIONS).compile(schema));
    return (query) => {
      const validate = compiled();
      return validate(query) || { error: refusal(validate.errors?.[0] as ErrorObject, schemas) };
    };
  },
});
