import { isObject, type Json, type JsonObject } from "../util/json.ts";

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

const hasTexts = (value: Json | undefined, ...keys: string[]) =>
  isObject(value) && keys.every((key) => typeof value[key] === "string");

function isBlock(block: Json): block is JsonObject {
  if (!isObject(block)) return false;
  if (block.type === "text") return hasTexts(block, "text");
  if (block.type === "image" || block.type === "audio") return hasTexts(block, "data", "mimeType");
  if (block.type === "resource_link") return hasTexts(block, "uri", "name");
  return (
    block.type === "resource" && (hasTexts(block.resource, "uri", "text") || hasTexts(block.resource, "uri", "blob"))
  );
}

export function blocksOf(result: Json): JsonObject[] | undefined {
  const blocks = isObject(result) ? result.$content : undefined;
  return Array.isArray(blocks) && blocks.every(isBlock) ? blocks : undefined;
}
