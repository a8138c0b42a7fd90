import { isObject, type Json, type JsonObject, valueAt } from "../../util/json.ts";
import { isBase64 } from "../../util/text.ts";
import { SkillError } from "../call/errors.ts";

/** An MCP content block. Bytes are encoded as base64. */
export type ContentBlock =
  | { type: "text"; text: string }
  | { type: "image" | "audio"; data: string | Uint8Array; mimeType: string }
  | { type: "resource"; resource: { uri: string; mimeType?: string } & ({ text: string } | { blob: string }) }
  | { type: "resource_link"; uri: string; name: string; mimeType?: string };

/** A result made of text, images and other blocks. It is plain JSON: `{ "$content": [...] }`. */
export const content = (...blocks: (string | ContentBlock)[]): { $content: ContentBlock[] } => ({
  $content: blocks.map((block) => {
    if (typeof block === "string") return { type: "text", text: block };
    return "data" in block && typeof block.data !== "string"
      ? { ...block, data: Buffer.from(block.data).toString("base64") }
      : block;
  }),
});

/** Whether it has exactly these keys, plus an optional `mimeType`, each a string that MCP clients accept. */
function hasStringFields(value: Json | undefined, ...keys: string[]): boolean {
  const fits = ([key, text]: [string, Json]) =>
    typeof text === "string" &&
    (keys.includes(key) || key === "mimeType") &&
    (!["data", "blob"].includes(key) || isBase64(text));
  return isObject(value) && keys.every((key) => key in value) && Object.entries(value).every(fits);
}

/** The annotations that MCP allows on a block, each with a check for the values that clients accept. */
const ANNOTATION_CHECKS: Record<string, (value: Json) => boolean> = {
  audience: (roles) => Array.isArray(roles) && roles.every((role) => role === "user" || role === "assistant"),
  priority: (priority) => typeof priority === "number" && priority >= 0 && priority <= 1,
  lastModified: (time) => /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/.test(`${time}`),
};

const areAnnotations = (value: Json) =>
  isObject(value) &&
  Object.entries(value).every(([key, item]) => Object.hasOwn(ANNOTATION_CHECKS, key) && ANNOTATION_CHECKS[key]?.(item));

function isIcon({ src, mimeType = "", sizes = [], theme = "light" }: JsonObject): boolean {
  const texts = Array.isArray(sizes) ? [src, mimeType, ...sizes] : [null];
  return texts.every((text) => typeof text === "string") && (theme === "light" || theme === "dark");
}

export const areIcons = (icons: Json | undefined): icons is JsonObject[] =>
  Array.isArray(icons) && icons.every((icon) => isObject(icon) && isIcon(icon));

function isLink({ title = "", description = "", size = 0, icons = [], ...rest }: JsonObject): boolean {
  const isDescribed = typeof title === "string" && typeof description === "string" && Number.isInteger(size);
  return isDescribed && areIcons(icons) && hasStringFields(rest, "uri", "name");
}

function isResource(resource: Json | undefined): boolean {
  if (!isObject(resource)) return false;
  const { _meta = {}, ...rest } = resource;
  return isObject(_meta) && ["text", "blob"].some((key) => hasStringFields(rest, "uri", key));
}

export function isBlock(block: Json): block is JsonObject {
  if (!isObject(block)) return false;
  const { type, annotations = {}, _meta = {}, ...rest } = block;
  if (!areAnnotations(annotations) || !isObject(_meta)) return false;
  if (type === "text") return hasStringFields(rest, "text") && !("mimeType" in rest);
  if (type === "image" || type === "audio") return hasStringFields(rest, "data", "mimeType");
  if (type === "resource_link") return isLink(rest);
  return type === "resource" && Object.keys(rest).length === 1 && isResource(rest.resource);
}

export const OCTET_STREAM = "application/octet-stream";

/** Bytes as a result: an upstream's reply, or a column's value. */
export const binaryValue = (bytes: Uint8Array, contentType = OCTET_STREAM) => ({
  contentType,
  base64: Buffer.from(bytes).toString("base64"),
});

/** Its other keys, such as `filename`, say more about the bytes. */
export type BinaryValue = JsonObject & { contentType: string; base64: string };

export const isBinaryValue = (result: Json): result is BinaryValue =>
  isObject(result) &&
  typeof result.base64 === "string" &&
  typeof result.contentType === "string" &&
  isBase64(result.base64);

export const fileNameOf = ({ filename, fileName, name }: BinaryValue): string | undefined =>
  [filename, fileName, name].find((text) => typeof text === "string");

function binaryBlocks(value: BinaryValue): JsonObject[] {
  const { contentType, base64, ...rest } = value;
  const mimeType = contentType.replace(/\s*;.*/s, "");
  const type = /^(image|audio)\//.exec(mimeType)?.[1];
  const name = fileNameOf(value);
  // Clients name the file after the end of its URI.
  const uri = name ? `result:bytes/${encodeURIComponent(name.toWellFormed())}` : "result:bytes";
  const bytes: JsonObject = type
    ? { type, data: base64, mimeType }
    : { type: "resource", resource: { uri, mimeType, blob: base64 } };
  return Object.keys(rest).length > 0 ? [bytes, { type: "text", text: JSON.stringify(rest) }] : [bytes];
}

export function blocksOf(result: Json): JsonObject[] | undefined {
  if (isBinaryValue(result)) return binaryBlocks(result);
  const blocks = isObject(result) ? result.$content : undefined;
  return Array.isArray(blocks) && blocks.every(isBlock) ? blocks : undefined;
}

/** The keys that a result has beside its blocks, if it has both and `returns` does not describe the blocks too. */
export function dataBesideBlocks(result: Json, returns: JsonObject | undefined): JsonObject | undefined {
  if (!isObject(result) || !result.$content || valueAt(returns, ["properties", "$content"]) || !blocksOf(result))
    return undefined;
  const { $content: _, ...data } = result;
  return Object.keys(data).length > 0 ? data : undefined;
}

/** A result without its bytes, which its block has. They stay if `returns` may need them, since clients validate this. */
export function dataBesideBytes(result: Json, returns: JsonObject | undefined): JsonObject | undefined {
  if (!isBinaryValue(result) || /"(base64|minProperties)"/.test(JSON.stringify(returns ?? {}))) return undefined;
  const { base64: _, ...data } = result;
  return data;
}

/** Decodes bytes that a caller sent. Throws if they are not base64. */
export function decodeBase64(base64: Json): Buffer {
  const text = `${base64}`.replace(/\s/g, "");
  if (typeof base64 !== "string" || !/^[\w+/-]*={0,2}$/.test(text)) throw new SkillError("Bytes must be in base64.");
  return Buffer.from(text, "base64");
}
