import { SkillError } from "../../core/call/errors.ts";
import { isBlock } from "../../core/values/content.ts";
import {
  canonicalJson,
  isObject,
  type Json,
  type JsonObject,
  listOf,
  objectsIn,
  parseReply,
  valueAt,
} from "../../util/json.ts";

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

/** By a block's type, the keys that it must have and those that it may have. */
const BLOCK_KEYS = new Map<Json | undefined, { needed: string[]; optional?: string[] }>([
  ["text", { needed: ["text"] }],
  ["image", { needed: ["data", "mimeType"] }],
  ["audio", { needed: ["data", "mimeType"] }],
  ["resource", { needed: [], optional: ["resource"] }],
  ["resource_link", { needed: ["uri", "name"], optional: ["title", "description", "mimeType", "size"] }],
]);
const FOR_DISPLAY = ["annotations", "_meta"];

/** Whether it has all that its type needs. What else is wrong with it can be left out. */
export function isUsableBlock(block: Json): boolean {
  if (!isObject(block)) return false;
  const { type, resource } = block;
  if (type !== "resource") return BLOCK_KEYS.get(type)?.needed.every((key) => typeof block[key] === "string") ?? false;
  return isObject(resource) && typeof resource.uri === "string" && typeof (resource.text ?? resource.blob) === "string";
}

/** Only these keys, without the nulls that some servers write, and with standard base64. */
function pick(part: JsonObject, keys: string[]): JsonObject {
  const picked: JsonObject = {};
  for (const key of keys) {
    const value = part[key] ?? undefined;
    if (value !== undefined) picked[key] = key === "data" || key === "blob" ? standardBase64(`${value}`) : value;
  }
  return picked;
}

/** Leaves out what would make a client reject the whole block. */
function blockOf(sent: JsonObject): JsonObject {
  const { needed = [], optional = [] } = BLOCK_KEYS.get(sent.type) ?? {};
  const plain = pick(sent, ["type", ...needed, ...optional]);
  if (isObject(sent.resource) && plain.resource)
    plain.resource = pick(sent.resource, ["uri", "mimeType", "text", "blob", "_meta"]);
  if (!sent.annotations && !sent._meta && !sent.icons) return plain;
  const whole = { ...plain, ...pick(sent, plain.uri ? [...FOR_DISPLAY, "icons"] : FOR_DISPLAY) };
  return isBlock(whole) ? whole : plain;
}

export const textOf = ({ content }: JsonObject): string =>
  listOf(content)
    .flatMap((block) => valueAt(block, ["text"]) ?? [])
    .join("\n");

const isTextOf = ({ type, text }: JsonObject, value: Json | undefined) =>
  type === "text" &&
  (text === value || text === JSON.stringify(value) || canonicalJson(parseReply(`${text}`)) === canonicalJson(value));

/** The protocol has a server repeat its structured result as text. */
function isDuplicateOf(blocks: JsonObject[], structured: Json): boolean {
  const values = [structured, wrappedIn(structured)].filter((value) => value !== undefined);
  const areItems = (value: Json) =>
    Array.isArray(value) &&
    value.length === blocks.length &&
    blocks.every((block, index) => isTextOf(block, value[index]));
  return values.some((value) => blocks.every((block) => isTextOf(block, value)) || areItems(value));
}

/** Python's SDKs have a way to ask for each revision, and each fails on the other. */
export function withRevisionAdvice(message: string): string {
  const needs2026 = /InputRequiredResult.*2026-07-28/s.test(message);
  if (!needs2026 && !/elicitation.*(unavailable on 2026|no back-channel)/is.test(message)) return message;
  return `${message} To let it ask, write "revision": ${needs2026 ? 2026 : 2025} in its server's entry.`;
}

/** A tool's result as a skill's: the structured value, or its one text, with `$content` for blocks that say more. */
export function resultOf({ content, structuredContent, isError }: JsonObject): Json {
  const blocks = objectsIn(content).map(blockOf);
  if (isError)
    throw new SkillError(
      withRevisionAdvice(textOf({ content: blocks })) ||
        JSON.stringify(structuredContent) ||
        "The tool failed, and did not say why.",
    );
  if (structuredContent !== undefined) {
    if (isDuplicateOf(blocks, structuredContent)) return structuredContent;
    return { ...(isObject(structuredContent) ? structuredContent : { result: structuredContent }), $content: blocks };
  }
  const [first, second] = blocks;
  if (!first) return null;
  return !second && first.type === "text" && !first.annotations ? (first.text as string) : { $content: blocks };
}
