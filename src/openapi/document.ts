import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import SwaggerParser from "@apidevtools/swagger-parser";
import { resolveRef } from "../schema/walk.ts";
import { isObject, type Json, type JsonObject } from "../util/json.ts";
import { SetupError } from "../util/setup-error.ts";
import { messageOf } from "../util/text.ts";
import { readTextFile } from "../util/text-file.ts";

/** Why an operation cannot become a skill. */
export class Unsupported extends Error {}

/** The document with the files that it refers to folded in. Nothing is fetched from a network. */
export async function readDocument(file: string): Promise<JsonObject> {
  // The library would mangle another encoding, and it drops the message of a reader that fails.
  let unreadable: unknown;
  const read = ({ url }: { url: string }) => {
    try {
      return readTextFile(url.startsWith("file:") ? fileURLToPath(url) : decodeURIComponent(url));
    } catch (error) {
      unreadable = error;
      throw error;
    }
  };
  const document = (await SwaggerParser.bundle(resolve(file), { resolve: { http: false, file: { read } } }).catch(
    (error) => {
      throw new SetupError(`Cannot read ${file} as OpenAPI: ${messageOf(unreadable ?? error)}`);
    },
  )) as unknown as JsonObject;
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
