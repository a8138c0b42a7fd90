import { isObject, type Json, listOf } from "../util/json.ts";
import type { Manifest } from "./manifest.ts";
import { inputVariables } from "./vscode.ts";

/** In a template, or as desktop clients write one. */
const IN_TEXT = /\benv\.(\w+)|\$\{(?:env:)?(\w+)/g;

function variablesIn(value: unknown, key = ""): string[] {
  if (typeof value === "string")
    return /^(key|secret)Env$/.test(key) ? [value] : Array.from(value.matchAll(IN_TEXT), ([, a, b]) => `${a ?? b}`);
  if (typeof value !== "object" || value === null) return [];
  const required = key === "requires" && isObject(value) ? listOf(value.env as Json).map(String) : [];
  return [...required, ...Object.entries(value).flatMap(([name, part]) => variablesIn(part, name))];
}

/** The names of the variables that a manifest reads. A skill that is code has only its record to say so. */
export function variablesOf({ files, definitions }: Manifest): Set<string> {
  const written = [...files.map(({ value }) => value), ...definitions.map(({ record }) => record)];
  return new Set([...variablesIn(written), ...inputVariables(files[0]?.value)]);
}

/** Whether a variable is one of the service's settings or a client's key, and no skill requires it. */
export function isServiceOnly(name: string, { clients, definitions }: Manifest): boolean {
  const isOurs = name.startsWith("SKILLS_") || clients.some(({ keyEnv }) => [keyEnv, `${keyEnv}_FILE`].includes(name));
  return isOurs && !definitions.some(({ record }) => record.requires?.env?.includes(name));
}
