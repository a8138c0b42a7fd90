import type { JsonSchema } from "../../schema/walk.ts";
import { mapSubschemas, propertiesOf } from "../../schema/walk.ts";
import type { JsonObject } from "../../util/json.ts";
import { defined, isObject } from "../../util/json.ts";
import { dereference, Unsupported } from "./document.ts";

export type MediaKind = "json" | "form" | "multipart" | "text" | "binary";

/** In the order in which they are chosen, where an operation takes several. */
const KINDS: [MediaKind, RegExp][] = [
  ["json", /^application\/json\s*(;|$)/i],
  ["json", /[/+]json\s*(;|$)|^\*\/\*/i],
  ["form", /x-www-form-urlencoded/i],
  ["multipart", /^multipart\/form-data/i],
  ["text", /^text\/|[/+-](xml|yaml|ndjson|jsonl|graphql)\s*(;|$)/i],
  ["binary", /^(?!multipart\/)/i],
];

const isBytes = ({ type, format, contentMediaType, contentEncoding }: JsonObject): boolean =>
  type === "file" ||
  format === "binary" ||
  (contentMediaType !== undefined && contentEncoding === undefined && !/^text\/|json/.test(`${contentMediaType}`));

const FILE = {
  type: "object",
  properties: {
    filename: { type: "string" },
    contentType: { type: "string" },
    base64: { type: "string", description: "The file's bytes" },
    text: { type: "string", description: "In place of base64, for a text file" },
  },
  required: ["filename"],
  anyOf: [{ required: ["base64"] }, { required: ["text"] }],
  additionalProperties: false,
};

/** A multipart body's schema, in which each file is what an `http` skill takes for one. */
export const withFiles = (schema: JsonSchema): JsonSchema =>
  isBytes(schema)
    ? (defined({ description: schema.description, ...FILE }) as JsonSchema)
    : mapSubschemas(schema, (child) => (isObject(child) ? withFiles(child) : child));

export function chooseMedia(
  document: JsonObject,
  content: JsonObject,
): { kind: MediaKind; type: string; media: JsonObject } {
  const types = Object.keys(content);
  const mediaOf = (type: string) => dereference(document, content[type]);
  const hasFile = (type: string) =>
    propertiesOf(dereference(document, mediaOf(type).schema)).some(
      ([, property]) => isObject(property) && isBytes(isObject(property.items) ? property.items : property),
    );
  const upload = types.find((type) => /^multipart\/form-data/i.test(type) && hasFile(type));
  if (upload) return { kind: "multipart", type: upload, media: mediaOf(upload) };
  for (const [kind, pattern] of KINDS) {
    const matching = types.filter((each) => pattern.test(each));
    // Kubernetes gives all its kinds of patch one schema, an object, which a JSON Patch is not.
    const type = matching.find((each) => !/json-patch/.test(each)) ?? matching[0];
    if (!type) continue;
    const isRaw = kind === "json" && type.startsWith("*") && isBytes(dereference(document, mediaOf(type).schema));
    return { kind: isRaw ? "binary" : kind, type, media: mediaOf(type) };
  }
  throw new Unsupported(`its body is ${types.join(" or ")}, which cannot be sent`);
}
