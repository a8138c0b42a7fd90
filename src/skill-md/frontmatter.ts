// People write frontmatter as lines of "key: text", which YAML often refuses or cuts short. Other clients take the text.

import { toJson } from "../core/values/json-value.ts";
import { isObject, type JsonObject } from "../util/json.ts";
import { require } from "../util/package.ts";
import { messageOf } from "../util/text.ts";

export interface LineMessage {
  line: number;
  message: string;
}

/** A top-level field as it was typed: what follows its colon, and the lines under it. */
export interface WrittenField {
  key: string;
  line: number;
  lines: string[];
}

export interface Frontmatter {
  /** What a strict reader sees. Empty if it refuses the text. */
  fields: JsonObject;
  /** Why it does. */
  refusal?: LineMessage;
  written: WrittenField[];
}

/** The frontmatter begins under the opening "---". */
const FIRST_LINE = 2;
/** One word with a colon and a space, or an ASCII word with any colon but a URL's. */
const FIELD = /^(?:["']?([^\s:#"']+)["']? *:(?=\s|$)|(\w[\w.-]*) *[:：](?!\/\/))(.*)$/su;
const COMMENT = /^\s*#(\s|$)/;
/** A quoted or block text, an alias or a standard tag: its author meant it as YAML. */
const YAML_SYNTAX = /^(["'>|*]|!!)/;
const BLOCK_HEADER = /^[>|][-+\d]*$/;

function parseYaml(yaml: string): Pick<Frontmatter, "fields" | "refusal"> {
  const { load, CORE_SCHEMA } = require("js-yaml") as typeof import("js-yaml");
  try {
    const value = toJson(load(`${yaml}\n`, { schema: CORE_SCHEMA }) ?? {});
    return isObject(value)
      ? { fields: value }
      : { fields: {}, refusal: { line: FIRST_LINE, message: "it has no fields" } };
  } catch (error) {
    const { reason = messageOf(error), mark } = error as { reason?: string; mark?: { line: number } };
    return { fields: {}, refusal: { line: (mark?.line ?? 0) + FIRST_LINE, message: reason } };
  }
}

export function readFrontmatter(lines: string[]): Frontmatter {
  const written: WrittenField[] = [];
  for (const [index, line] of lines.entries()) {
    const [, spaced, key = spaced, rest = ""] = FIELD.exec(line) ?? [];
    if (key) written.push({ key, line: index + FIRST_LINE, lines: [rest.trimStart()] });
    else if (!line.startsWith("#")) written.at(-1)?.lines.push(line);
  }
  return { ...parseYaml(lines.join("\n")), written };
}

/** Takes off quotes that are around the whole text, as in 'It's here', but not those of `"a" or "b"`. */
function unquoted(text: string): string {
  const [, quote, inner = ""] = /^(["'])(.*)\1$/s.exec(text) ?? [];
  if (!quote) return text;
  const closesEarly = new RegExp(`^[^${quote}]*[^\\s${quote}]${quote}[\\s,.:;]`).test(inner);
  return closesEarly ? text : inner;
}

function typedText({ lines }: WrittenField): string {
  const kept = lines.filter((line, index) => !COMMENT.test(line) && !(index === 0 && BLOCK_HEADER.test(line.trim())));
  return kept
    .map((line) => line.trim())
    .filter(Boolean)
    .join(" ");
}

const withOneSpace = (text: string) => text.trim().replace(/\s+/g, " ");

/** A field that must be text. With `isProse`, a "#" or a leading "&" is a part of it. Undefined if it has no value. */
export function textOf({ fields, refusal, written }: Frontmatter, key: string, isProse: boolean): string | undefined {
  const field = written.find((each) => each.key === key);
  // A mistake in another field must not change how this one is read.
  const value = field && refusal ? parseYaml(`value: ${field.lines.join("\n")}`).fields.value : fields[key];
  const parsed = typeof value === "string" ? value : undefined;
  if (!field) return parsed;
  const typed = typedText(field);
  if (parsed === undefined) return /^(~|null)$/.test(typed) ? undefined : unquoted(typed);
  const anchor = /^&(\S+)/.exec(typed)?.[1];
  const isAnchor = anchor && written.some(({ lines }) => lines.some((line) => line.includes(`*${anchor}`)));
  const isMeantAsYaml = !isProse || isAnchor || YAML_SYNTAX.test(field.lines.join("\n").trimStart());
  return isMeantAsYaml || withOneSpace(parsed) === withOneSpace(typed) ? parsed : typed;
}
