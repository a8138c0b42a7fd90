import SwaggerParser from "@apidevtools/swagger-parser";
import { resolveRef } from "../schema/walk.ts";
import { SetupError } from "../settings.ts";
import { isObject, type Json, type JsonObject } from "../util/json.ts";
import { messageOf } from "../util/text.ts";

/** Why an operation cannot become a skill. */
export class Unsupported extends Error {}

/** The document with the files that it refers to folded in. Nothing is fetched from a network. */
export async function readDocument(file: string): Promise<JsonObject> {
  const document = (await SwaggerParser.bundle(file, { resolve: { http: false } }).catch((error) => {
    throw new SetupError(`Cannot read ${file} as OpenAPI: ${messageOf(error)}`);
  })) as unknown as JsonObject;
  if (!/^3\./.test(`${document.openapi}`))
    throw new SetupError(`${file} is Swagger 2. Convert it to OpenAPI 3.0 or 3.1 first.`);
  return document;
}

/** The object that a value is or refers to, with what stands beside the reference. */
export function follow(document: JsonObject, value: Json | undefined, depth = 0): JsonObject {
  if (!isObject(value)) return {};
  const { $ref, ...rest } = value;
  if ($ref === undefined) return value;
  const target = resolveRef(document, $ref);
  if (target === undefined || depth > 20) throw new Unsupported(`its reference ${$ref} leads nowhere`);
  return { ...follow(document, target, depth + 1), ...rest };
}

/** `name`, or `name_2` and so on if that is taken, within `length`. */
export function uniqueName(name: string, taken: Set<string>, length = 64): string {
  let unique = name.slice(0, length);
  for (let count = 2; taken.has(unique); count++) unique = `${name.slice(0, length - `_${count}`.length)}_${count}`;
  taken.add(unique);
  return unique;
}

export const snakeCase = (text: string): string =>
  text
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .replace(/[^a-zA-Z\d]+/g, "_")
    .replace(/^_|_$/g, "")
    .toLowerCase();
