import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { Readable } from "node:stream";
import type { LocalFile } from "../../core/call/call-files.ts";
import { SkillError } from "../../core/call/errors.ts";
import { decodeBase64, OCTET_STREAM } from "../../core/values/content.ts";
import type { StreamedBody } from "../../net/network.ts";
import { asText } from "../../templates/template.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import { isObject, without } from "../../util/json.ts";
import type { PayloadField } from "./spec.ts";
import { encodeFields } from "./url-template.ts";

export interface Payload {
  body: string | Buffer | StreamedBody;
  contentType: string;
}

/** A call's file arguments, by id. */
export type SentFiles = ReadonlyMap<unknown, LocalFile>;

type Chunk = Buffer | LocalFile;

function bodyOf(chunks: Chunk[]): Payload["body"] {
  if (chunks.every((chunk) => Buffer.isBuffer(chunk))) return Buffer.concat(chunks);
  async function* read() {
    for (const chunk of chunks) yield* Buffer.isBuffer(chunk) ? [chunk] : createReadStream(chunk.path);
  }
  return {
    length: chunks.reduce((sum, chunk) => sum + (Buffer.isBuffer(chunk) ? chunk.length : chunk.size), 0),
    open: () => Readable.from(read(), { objectMode: false }),
    toString: () => chunks.map((chunk) => (Buffer.isBuffer(chunk) ? chunk : `[file ${chunk.name}]`)).join(""),
  };
}

const FILE_KEYS = ["filename", "contentType", "base64", "text"];

const isFileValue = (value: JsonObject) =>
  ("base64" in value || ("text" in value && "filename" in value)) &&
  Object.keys(value).every((key) => FILE_KEYS.includes(key));

/** A file that the skill declares is left out as a whole when its content is absent. */
export function withoutAbsentFiles(declared: Json | undefined, rendered: Json): Json {
  if (!isObject(declared) || !isObject(rendered)) return rendered;
  const hasContent = (value: Json | undefined) => isObject(value) && ("base64" in value || "text" in value);
  const isFile = (value: Json | undefined) => isObject(value) && isFileValue(value);
  return without(
    rendered,
    Object.keys(declared).filter((name) => isFile(declared[name]) && !hasContent(rendered[name])),
  );
}

/** As browsers do it, so that a name cannot end its header. */
const quoteName = (name: Json) => `"${asText(name).replace(/["\r\n]/g, encodeURIComponent)}"`;

function part(name: string, value: Json, files?: SentFiles): [head: string, content: Chunk][] {
  const disposition = `Content-Disposition: form-data; name=${quoteName(name)}`;
  const fileHead = (filename: Json, contentType: Json) =>
    `${disposition}; filename=${quoteName(filename)}\r\nContent-Type: ${headerText("content-type", contentType)}`;
  const file = files?.get(value);
  if (file) return [[fileHead(file.name, file.contentType), file]];
  if (Array.isArray(value)) return value.flatMap((item) => part(name, item, files));
  if (value === null) return [];
  if (!isObject(value)) return [[disposition, Buffer.from(asText(value))]];
  if (!isFileValue(value)) return [[`${disposition}\r\nContent-Type: application/json`, Buffer.from(asText(value))]];
  const {
    base64,
    text,
    filename = name,
    contentType = text === undefined ? OCTET_STREAM : "text/plain; charset=utf-8",
  } = value;
  return [
    [fileHead(filename, contentType), base64 === undefined ? Buffer.from(asText(text as Json)) : decodeBase64(base64)],
  ];
}

/** FormData would do this, but it rewrites the line breaks in a text. */
function multipart(fields: Json, files?: SentFiles): Payload {
  const boundary = randomUUID();
  const parts = Object.entries(fields ?? {}).flatMap(([name, value]) => part(name, value, files));
  const chunks = parts.flatMap(([head, content]) => [`--${boundary}\r\n${head}\r\n\r\n`, content, "\r\n"]);
  const whole = [...chunks, `--${boundary}--\r\n`];
  const body = bodyOf(whole.map((chunk) => (typeof chunk === "string" ? Buffer.from(chunk) : chunk)));
  return { body, contentType: `multipart/form-data; boundary=${boundary}` };
}

export function headerText(name: string, value: Json): string {
  const text = [value]
    .flat()
    .map((item) => asText(item as Json))
    .join(",");
  if (/[^\t -~\x80-\uffff]/.test(text))
    throw new SkillError(`The header "${name}" cannot hold a line break or control character.`);
  // Headers carry bytes, so text beyond ASCII goes as UTF-8.
  return Buffer.from(text).toString("latin1");
}

/** `declared` is the skill's own content-type header, which decides how a `body` is written. */
export async function encodePayload(
  field: PayloadField,
  value: Json,
  declared: string | undefined,
  asJson: (value: Json) => Promise<string>,
  files?: SentFiles,
): Promise<Payload> {
  const isText = typeof value === "string";
  const file = field === "binary" && files?.get(value);
  if (file) return { body: bodyOf([file]), contentType: declared ?? file.contentType };
  if (field === "binary") return { body: decodeBase64(value), contentType: declared ?? OCTET_STREAM };
  if (field === "multipart" || (!isText && /^multipart\/form-data/i.test(declared ?? "")))
    return multipart(value, files);
  if (field === "form" || (!isText && /urlencoded/i.test(declared ?? "")))
    return { body: encodeFields(value).join("&"), contentType: declared ?? "application/x-www-form-urlencoded" };
  const isRaw = isText && declared !== undefined && !/[/+]json\s*(;|$)/i.test(declared);
  return { body: isRaw ? value : await asJson(value), contentType: declared ?? "application/json" };
}
