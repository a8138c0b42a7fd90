import { SkillError } from "../../core/call/errors.ts";
import { isBlock } from "../../core/values/content.ts";
import { canonicalJson, isObject, type Json, type JsonObject, listOf, parseReply, valueAt } from "../../util/json.ts";

/** The keys under which the official SDKs put a value that is no object. */
const WRAPPER_KEYS = ["result", "content"];

function wrappedIn(structured: Json): Json | undefined {
  const [only, ...others] = isObject(structured) ? Object.entries(structured) : [];
  return only && others.length === 0 && WRAPPER_KEYS.includes(only[0]) ? only[1] : undefined;
}

export function wrappedText(result: Json): string | undefined {
  const value = wrappedIn(result);
  return typeof value === "string" ? value : undefined;
}

/** Some servers send base64 with line breaks, or in the URL-safe alphabet. */
const standardBase64 = (text: string) => Buffer.from(text, "base64").toString("base64");

/** Normalizes base64, and drops the nulls that some servers write for what a block does not have. */
function normalizeBlock(sent: JsonObject): JsonObject {
  const part = Object.fromEntries(Object.entries(sent).filter(([, value]) => value !== null));
  if (isObject(part.resource)) part.resource = normalizeBlock(part.resource);
  if (typeof part.data === "string") part.data = standardBase64(part.data);
  if (typeof part.blob === "string") part.blob = standardBase64(part.blob);
  return part;
}

const isBareText = (block: JsonObject) =>
  block.type === "text" && typeof block.text === "string" && Object.keys(block).length === 2;

/** Drops what is only for a client's display if any of it is invalid, so that a client does not reject the whole block. */
function blockOf(sent: JsonObject): JsonObject {
  if (isBareText(sent)) return sent;
  const block = normalizeBlock(sent);
  const { annotations: _, icons: __, _meta, ...plain } = block;
  return isBlock(block) ? block : plain;
}

export const textOf = ({ content }: JsonObject): string =>
  listOf(content)
    .flatMap((block) => valueAt(block, ["text"]) ?? [])
    .join("\n");

const isTextOf = ({ type, text }: JsonObject, value: Json | undefined) =>
  type === "text" &&
  (text === value ||
    text === JSON.stringify(value) ||
    canonicalJson(parseReply(`${text}`) ?? "") === canonicalJson(value));

/** The protocol has a server repeat its structured result as text. */
function isDuplicateOf(blocks: JsonObject[], structured: Json): boolean {
  const values = [structured, wrappedIn(structured)].filter((value) => value !== undefined);
  const areItems = (value: Json) =>
    Array.isArray(value) &&
    value.length === blocks.length &&
    blocks.every((block, index) => isTextOf(block, value[index]));
  return values.some((value) => blocks.every((block) => isTextOf(block, value)) || areItems(value));
}

/** A tool's result as a skill's: the structured value, or its one text, with `$content` for blocks that say more. */
export function resultOf({ content, structuredContent, isError }: JsonObject): Json {
  const blocks = listOf(content).filter(isObject).map(blockOf);
  if (isError)
    throw new SkillError(
      textOf({ content: blocks }) || JSON.stringify(structuredContent) || "The tool failed, and did not say why.",
    );
  if (structuredContent !== undefined) {
    if (isDuplicateOf(blocks, structuredContent)) return structuredContent;
    return { ...(isObject(structuredContent) ? structuredContent : { result: structuredContent }), $content: blocks };
  }
  const [first, second] = blocks;
  if (!first) return null;
  return !second && first.type === "text" && !first.annotations ? (first.text as string) : { $content: blocks };
}
