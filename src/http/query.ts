import type { FastifyRequest } from "fastify";
import { DispatchError } from "../core/errors.ts";

export const badQuery = (name: string, expected: string) =>
  new DispatchError("INVALID_REQUEST", `?${name}= must be ${expected}.`);

export function query(request: FastifyRequest, name: string): string | undefined {
  const value = (request.query as Record<string, string | string[] | undefined>)[name];
  if (Array.isArray(value)) throw badQuery(name, "given only once");
  return value;
}

export function flagQuery(request: FastifyRequest, name: string): boolean {
  const value = query(request, name);
  if (value === undefined || value === "false") return false;
  if (value === "true") return true;
  throw badQuery(name, "true or false");
}

export function wholeQuery(request: FastifyRequest, name: string, least: number, most: number): number | undefined {
  const value = query(request, name);
  if (value === undefined) return undefined;
  if (/^\d+$/.test(value) && Number(value) >= least && Number(value) <= most) return Number(value);
  throw badQuery(name, `a whole number from ${least} to ${most}`);
}
