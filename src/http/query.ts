import type { FastifyRequest } from "fastify";
import { DispatchError } from "../core/call/errors.ts";
import { BOOLEAN, TEXT } from "./schemas.ts";

export interface QueryParameter<Value = unknown> {
  schema: object;
  read(text: string, name: string): Value;
}

export type QueryParameters = Record<string, QueryParameter>;
export type QueryValues<Parameters extends QueryParameters> = {
  [Name in keyof Parameters]?: ReturnType<Parameters[Name]["read"]>;
};

export const badQuery = (name: string, expected: string) =>
  new DispatchError("INVALID_REQUEST", `?${name}= must be ${expected}.`);

export const anyText: QueryParameter<string> = { schema: TEXT, read: (text) => text };

/** Whoever takes the value checks it, since the library offers the same choice. */
export const choice = (values: readonly string[]): QueryParameter<string> => ({ ...anyText, schema: { enum: values } });

export const trueOrFalse: QueryParameter<boolean> = {
  schema: BOOLEAN,
  read(text, name) {
    if (text === "true" || text === "false") return text === "true";
    throw badQuery(name, "true or false");
  },
};

export const instant: QueryParameter<number> = {
  schema: { ...TEXT, format: "date-time" },
  read(text, name) {
    if (/^\d{4}-.*T.*(Z|[+-]\d\d:\d\d)$/.test(text) && Date.parse(text) >= 0) return Date.parse(text);
    throw badQuery(name, "a time with its zone, as in 2030-01-31T09:00:00Z");
  },
};

export const whole = (minimum: number, maximum: number): QueryParameter<number> => ({
  schema: { type: "integer", minimum, maximum },
  read(text, name) {
    if (/^\d+$/.test(text) && Number(text) >= minimum && Number(text) <= maximum) return Number(text);
    throw badQuery(name, `a whole number from ${minimum} to ${maximum}`);
  },
});

export function readQuery(request: FastifyRequest, parameters: QueryParameters = {}): Record<string, unknown> {
  const values: Record<string, unknown> = {};
  for (const name in parameters) {
    const text = (request.query as Record<string, string | string[] | undefined>)[name];
    if (Array.isArray(text)) throw badQuery(name, "given only once");
    if (text !== undefined) values[name] = parameters[name]?.read(text, name);
  }
  return values;
}
