import { basename, dirname } from "node:path";
import { toJson } from "../core/values/json-value.ts";
import { isObject, type JsonObject } from "../util/json.ts";
import { require } from "../util/package.ts";
import { legalName, messageOf } from "../util/text.ts";

export const SKILL_FILE = "SKILL.md";
/** The Agent Skills specification's rule for a name, and its limits. */
export const SPECIFIED_NAME = /^(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*$/;
const MAX_LENGTHS = { name: 64, description: 1024, compatibility: 500 };

const LOOKALIKE = /^[\w-]+(：|:[\u00a0\u3000])/m;

export const isSkillMarkdown = (path: string): boolean => basename(path) === SKILL_FILE;

export interface LineMessage {
  line: number;
  message: string;
}

export class MarkdownError extends Error implements LineMessage {
  constructor(
    readonly line: number,
    message: string,
  ) {
    super(message);
  }
}

export interface SkillMarkdown {
  /** Legal as a skill's name, which the frontmatter's may not be. */
  name: string;
  frontmatter: JsonObject & { name: string; description: string };
  instructions: string;
  warnings: LineMessage[];
}

function parseYaml(yaml: string): JsonObject {
  const { load, CORE_SCHEMA } = require("js-yaml") as typeof import("js-yaml");
  try {
    const value = toJson(load(yaml, { schema: CORE_SCHEMA }) ?? {});
    if (isObject(value)) return value;
  } catch (error) {
    const { reason = messageOf(error), mark } = error as { reason?: string; mark?: { line: number } };
    const remedy = LOOKALIKE.test(yaml)
      ? "A field has a full-width colon, or a no-break or full-width space after its colon. Type both in ASCII."
      : 'Put a value that holds ": " or " #" in quotes, and indent with spaces.';
    throw new MarkdownError((mark?.line ?? 0) + 2, `The frontmatter is not valid YAML: ${reason}. ${remedy}`);
  }
  throw new MarkdownError(
    2,
    'The frontmatter has no fields. Write "name: …", with an ASCII colon and a space after it.',
  );
}

function nameFor(written: string, folder: string): string {
  const isLegal = (name: string) => name === legalName(name);
  return [written, folder].find(isLegal) ?? legalName(written);
}

/** Throws a `MarkdownError` for a file that cannot be used. */
export function parseSkillMarkdown(text: string, path: string): SkillMarkdown {
  const lines = text.split(/\r\n?|\n/);
  const isFence = (line: string) => line.trimEnd() === "---";
  const end = lines.findIndex((line, index) => index > 0 && isFence(line));
  if (!isFence(lines[0] ?? "")) throw new MarkdownError(1, 'It has no frontmatter. Begin it with a line of "---".');
  if (end < 0) throw new MarkdownError(1, 'The frontmatter never ends. Put a line of "---" after it.');
  const fields = parseYaml(`${lines.slice(1, end).join("\n")}\n`);
  const lineOf = (key: string) => lines.slice(0, end).findIndex((line) => line.startsWith(`${key}:`)) + 1 || 1;
  for (const key of ["name", "description"]) {
    const value = fields[key];
    if (typeof value !== "string" || !value.trim())
      throw new MarkdownError(
        lineOf(key),
        `The frontmatter needs a "${key}" that is text. Add it, or put it in quotes.`,
      );
  }
  const frontmatter = fields as SkillMarkdown["frontmatter"];
  const folder = basename(dirname(path));
  const name = nameFor(frontmatter.name, folder);

  const warnings: LineMessage[] = [];
  const warn = (key: string, message: string) => warnings.push({ line: lineOf(key), message });
  for (const [key, max] of Object.entries(MAX_LENGTHS)) {
    const { length } = [...`${fields[key] ?? ""}`];
    if (length > max)
      warn(key, `"${key}" has ${length} characters, and other programs may refuse over ${max}. Shorten it.`);
  }
  if (/^description: *[^"'>|\s].* #/.test(lines[lineOf("description") - 1] ?? ""))
    warn("description", 'YAML reads " #" as the start of a comment, so the description ends there. Put it in quotes.');
  if (!SPECIFIED_NAME.test(frontmatter.name))
    warn(
      "name",
      `It is served as the tool "${name}", but not by MCP's Skills extension. For that, name it with up to 64 of a-z, 0-9 and -.`,
    );
  else if (name !== folder)
    warn("name", `Its folder is "${folder}", and other programs want the two to have one name. Rename one.`);
  return {
    name,
    frontmatter,
    instructions: lines
      .slice(end + 1)
      .join("\n")
      .trim(),
    warnings,
  };
}
