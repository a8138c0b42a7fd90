import { resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import yaml from "js-yaml";
import type { Network } from "../../net/network.ts";
import { resolveRef } from "../../schema/walk.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import { isObject } from "../../util/json.ts";
import { SetupError } from "../../util/setup-error.ts";
import { decodeUtf8, messageOf } from "../../util/text.ts";
import { readTextFile } from "../../util/text-file.ts";

const MAX_DOCUMENT_BYTES = 64 * 1024 * 1024;
const MAX_FILES = 2000;
const TIMEOUT_MS = 60_000;
/** The key under which referenced files are bundled. */
const FILES = "x-files";

/** Why an operation cannot become a skill. */
export class Unsupported extends Error {}

async function download(url: URL, network: Network): Promise<string> {
  const response = await network.fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Error(`its server answered HTTP ${response.status}`);
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > MAX_DOCUMENT_BYTES) throw new Error(`it is over ${MAX_DOCUMENT_BYTES} bytes`);
    chunks.push(chunk);
  }
  return decodeUtf8(Buffer.concat(chunks));
}

async function readValue(url: URL, network: Network): Promise<Json> {
  const text = url.protocol === "file:" ? readTextFile(fileURLToPath(url)) : await download(url, network);
  if (/^\s*\{\s*"/.test(text)) return JSON.parse(text);
  const { merge } = (yaml as unknown as { types: Record<string, yaml.Type> }).types;
  return yaml.load(text, { json: true, schema: yaml.JSON_SCHEMA.extend({ implicit: [merge as yaml.Type] }) }) as Json;
}

export const locationOf = (source: string): URL =>
  /^https?:\/\//.test(source) ? new URL(source) : pathToFileURL(resolve(source));

/**
 * Reads a document and bundles the files that it references: local files for a file, and the same origin's for a URL.
 * Any other reference is left dangling, which skips only the operations that need it.
 */
export async function readDocument(source: string, network: Network): Promise<JsonObject> {
  const start = locationOf(source);
  const urls = [start.href];
  const isSameOrigin = ({ protocol, host }: URL) => protocol === start.protocol && host === start.host;

  function bundledRef(reference: string, base: string): string {
    const [, file = "", pointer = ""] = /^([^#]*)#?(.*)$/s.exec(reference) ?? [];
    const url = URL.parse(file, base);
    if (!url || !isSameOrigin(url) || urls.length >= MAX_FILES) return reference;
    const index = urls.includes(url.href) ? urls.indexOf(url.href) : urls.push(url.href) - 1;
    return index === 0 ? `#${pointer}` : `#/${FILES}/${index}${pointer}`;
  }

  const rewritten = (value: Json, base: string): Json =>
    JSON.parse(JSON.stringify(value ?? null), (key, item) =>
      key === "$ref" && typeof item === "string" ? bundledRef(item, base) : item,
    );

  const main = await readValue(start, network).catch((error) => {
    throw new SetupError(`Cannot read ${source} as OpenAPI: ${messageOf(error.cause ?? error)}`);
  });
  const document = rewritten(main, start.href);
  if (!isObject(document) || !/^[23](\.|$)/.test(`${document.openapi ?? document.swagger}`))
    throw new SetupError(
      `${source} is not Swagger 2.0 or OpenAPI 3. Give the document itself, and not a page that shows it.`,
    );
  const files: JsonObject = {};
  for (let index = 1; index < urls.length; index++) {
    const url = urls[index] as string;
    const value = await readValue(new URL(url), network).catch((error) =>
      error instanceof SetupError ? Promise.reject(error) : undefined,
    );
    if (value !== undefined) files[index] = rewritten(value, url);
  }
  return { ...document, [FILES]: files };
}

/** Resolves a `$ref`, and merges its sibling keys over the target. */
export function dereference(document: JsonObject, value: Json | undefined, depth = 0): JsonObject {
  if (!isObject(value)) return {};
  const { $ref, ...rest } = value;
  if ($ref === undefined) return value;
  const target = resolveRef(document, $ref);
  if (target === undefined || depth > 20) throw new Unsupported(`its reference ${$ref} leads nowhere`);
  return { ...dereference(document, target, depth + 1), ...rest };
}
