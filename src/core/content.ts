import { isObject, type Json, type JsonObject } from "../util/json.ts";
import { isBase64 } from "../util/text.ts";

/** As MCP has them. Bytes are turned into base64. */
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

/** Exactly these keys, and perhaps a `mimeType`, each with text that an MCP client will take. */
function hasTexts(value: Json | undefined, ...keys: string[]): boolean {
  const fits = ([key, text]: [string, Json]) =>
    typeof text === "string" &&
    (keys.includes(key) || key === "mimeType") &&
    (!["data", "blob"].includes(key) || isBase64(text));
  return isObject(value) && keys.every((key) => key in value) && Object.entries(value).every(fits);
}

function isBlock(block: Json): block is JsonObject {
  if (!isObject(block)) return false;
  const { type, ...rest } = block;
  if (type === "text") return hasTexts(rest, "text") && !("mimeType" in rest);
  if (type === "image" || type === "audio") return hasTexts(rest, "data", "mimeType");
  if (type === "resource_link") return hasTexts(rest, "uri", "name");
  return (
    type === "resource" &&
    Object.keys(rest).length === 1 &&
    ["text", "blob"].some((key) => hasTexts(rest.resource, "uri", key))
  );
}

export function blocksOf(result: Json): JsonObject[] | undefined {
  const blocks = isObject(result) ? result.$content : undefined;
  return Array.isArray(blocks) && blocks.every(isBlock) ? blocks : undefined;
}
