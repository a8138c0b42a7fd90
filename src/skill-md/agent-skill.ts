import { isUtf8 } from "node:buffer";
import { realpathSync } from "node:fs";
import { dirname, relative, sep } from "node:path";
import type { Handler, Runner } from "../core/call/runner.ts";
import { binaryValue, OCTET_STREAM } from "../core/values/content.ts";
import type { OfferedRecord } from "../core/values/types.ts";
import { warningAt } from "../schema/finding.ts";
import { defined } from "../util/json.ts";
import { decodeUtf8, digest } from "../util/text.ts";
import { readTextFile } from "../util/text-file.ts";
import { Folder, MAX_BYTES, MAX_FILES } from "./folder.ts";
import type { LineMessage } from "./frontmatter.ts";
import { MarkdownError, parseSkillMarkdown, SKILL_FILE } from "./skill-markdown.ts";

const PARAMETERS = {
  type: "object",
  properties: {
    file: { type: "string", description: "One of its files to read. Leave it out at first, to get the instructions" },
  },
  additionalProperties: false,
};
const LEFT_OUT = `Some of its files are left out: a skill may have ${MAX_FILES}, of ${MAX_BYTES / 2 ** 20} MiB in all.`;

export interface AgentSkill {
  record: OfferedRecord;
  createRunner(): Runner;
}

async function readFile(folder: Folder, path: string) {
  const bytes = await folder.read(path);
  if (isUtf8(bytes) && !bytes.includes(0)) return decodeUtf8(bytes);
  const { default: mime } = await import("mime");
  return binaryValue(bytes, mime.getType(path) ?? OCTET_STREAM);
}

async function withFileList(folder: Folder, instructions: string): Promise<string> {
  const { files, isComplete } = await folder.scan();
  const list = files.filter(({ path }) => path !== SKILL_FILE).map(({ path }) => `\n- ${path}`);
  const listed =
    list.length > 0 ? `Its files, which this tool reads with { "file": "…" } but cannot run:${list.join("")}` : "";
  return [instructions, listed, isComplete ? "" : LEFT_OUT].filter(Boolean).join("\n\n");
}

/** A SKILL.md as a read-only skill. Throws for a file that cannot be used. */
export function readAgentSkill(path: string, root: string): AgentSkill & { warnings: LineMessage[] } {
  const containsProject = relative(realpathSync(dirname(path)), realpathSync(root)).split(sep)[0] !== "..";
  if (containsProject)
    throw new MarkdownError(1, "Callers could read the whole project through it. Move it into a folder of its own.");
  const text = readTextFile(path, "This file");
  const { name, writtenName, description, frontmatter, instructions, warnings } = parseSkillMarkdown(text, path);
  const record: OfferedRecord = defined({
    name,
    title: name === writtenName ? undefined : writtenName,
    description: description.trim(),
    parameters: PARAMETERS,
    readOnly: true,
    offeredAs: { file: relative(root, path), text: digest(text) },
  });
  // The Skills extension publishes only a folder whose frontmatter has the skill's name.
  const folder = new Folder(dirname(path), frontmatter ?? {});
  const handler: Handler = ({ args: { file } }) =>
    file ? readFile(folder, `${file}`) : withFileList(folder, instructions);
  const survey = async () => ((await folder.scan()).isComplete ? [] : [warningAt("", LEFT_OUT)]);
  return { record, warnings, createRunner: () => ({ pointer: "", folder, survey, load: async () => handler }) };
}
