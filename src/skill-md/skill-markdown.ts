import { basename, dirname } from "node:path";
import type { JsonObject } from "../util/json.ts";
import { legalName } from "../util/text.ts";
import { type Frontmatter, type LineMessage, readFrontmatter, textOf } from "./frontmatter.ts";

export const SKILL_FILE = "SKILL.md";
/** The Agent Skills specification's rule for a name, and its limits. */
export const SPECIFIED_NAME = /^(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*$/;
const MAX_LENGTHS = { name: 64, description: 1024, compatibility: 500 };

export const isSkillMarkdown = (path: string): boolean => basename(path) === SKILL_FILE;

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
  writtenName: string;
  description: string;
  /** As strict YAML has it, which is what MCP clients compare with the file. Absent if they would refuse the file. */
  frontmatter?: JsonObject;
  instructions: string;
  warnings: LineMessage[];
}

const lineIn = ({ written }: Frontmatter, key: string) => written.find((field) => field.key === key)?.line ?? 1;

function requiredText(frontmatter: Frontmatter, key: "name" | "description"): string {
  const { written, refusal } = frontmatter;
  const repeated = written.filter((field) => field.key === key)[1];
  if (repeated) throw new MarkdownError(repeated.line, `The frontmatter has "${key}" twice. Remove one.`);
  const text = textOf(frontmatter, key, key === "description");
  if (text?.trim()) return text;
  const remedy = `Write "${key}: …" at the start of a line.`;
  throw refusal && written.length === 0
    ? new MarkdownError(refusal.line, `The frontmatter is not valid YAML: ${refusal.message}. ${remedy}`)
    : new MarkdownError(lineIn(frontmatter, key), `The frontmatter needs a "${key}" that is text. ${remedy}`);
}

/** Why a strict reader would find no skill in the file. */
function strictRefusal(frontmatter: Frontmatter): LineMessage | undefined {
  const key = ["name", "description"].find((each) => typeof frontmatter.fields[each] !== "string");
  if (key === undefined) return undefined;
  return frontmatter.refusal ?? { line: lineIn(frontmatter, key), message: `"${key}" is not text` };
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
  const frontmatter = readFrontmatter(lines.slice(1, end));
  const writtenName = requiredText(frontmatter, "name");
  const description = requiredText(frontmatter, "description");
  const fields: JsonObject = { ...frontmatter.fields, name: writtenName, description };
  const folder = basename(dirname(path));
  const name = nameFor(writtenName, folder);

  const warnings: LineMessage[] = [];
  const warn = (key: string, message: string) => warnings.push({ line: lineIn(frontmatter, key), message });
  for (const [key, max] of Object.entries(MAX_LENGTHS)) {
    const { length } = [...`${fields[key] ?? ""}`];
    if (length > max)
      warn(key, `"${key}" has ${length} characters, and other programs may refuse over ${max}. Shorten it.`);
  }
  const refusal = strictRefusal(frontmatter);
  if (refusal) {
    const message = `Strict YAML refuses this (${refusal.message}), so it is served as a tool, but not by MCP's Skills extension. For that, write each field as key: "text", with an ASCII colon and space.`;
    warnings.push({ line: refusal.line, message });
  } else if (description !== frontmatter.fields.description)
    warn(
      "description",
      "All of this is used here, but programs that read strict YAML see only a part. Put it in quotes.",
    );
  if (!SPECIFIED_NAME.test(writtenName))
    warn(
      "name",
      `It is served as the tool "${name}", but not by MCP's Skills extension. For that, name it with up to 64 of a-z, 0-9 and -.`,
    );
  else if (name !== folder)
    warn("name", `Its folder is "${folder}", and other programs want the two to have one name. Rename one.`);
  return {
    name,
    writtenName,
    description,
    frontmatter: refusal ? undefined : frontmatter.fields,
    instructions: lines
      .slice(end + 1)
      .join("\n")
      .trim(),
    warnings,
  };
}
