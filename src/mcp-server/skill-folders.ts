import { unescape as unescapeUri } from "node:querystring";
import mime from "mime";
import type { SkillFolder } from "../core/registry/published.ts";
import type { View } from "../core/registry/view.ts";
import { OCTET_STREAM } from "../core/values/content.ts";
import { SKILL_FILE, SPECIFIED_NAME } from "../skill-md/skill-markdown.ts";
import type { JsonObject } from "../util/json.ts";

/** An Agent Skill, as MCP's Skills extension has it. */
export interface PublishedSkill {
  name: string;
  folder: SkillFolder;
}

const SCHEME = "skill://";

function foldersIn({ families }: View): Map<string, PublishedSkill> {
  const skills = families.flatMap(
    ({
      name,
      stable: {
        code: { folder },
      },
    }) => (folder?.frontmatter.name === name && SPECIFIED_NAME.test(name) ? [{ name, folder }] : []),
  );
  return new Map(skills.map((skill) => [skill.name, skill]));
}

export const publishedSkills = (view: View): PublishedSkill[] => [...view.derive(foldersIn, foldersIn).values()];

const uriOf = ({ name }: PublishedSkill, path: string): string =>
  SCHEME + [name, ...path.split("/")].map(encodeURIComponent).join("/");

/** The skill that a URI is in, and the path within it. */
export function locate(view: View, uri: string): { skill: PublishedSkill; path: string } | undefined {
  if (!uri.startsWith(SCHEME)) return undefined;
  const [name = "", ...steps] = uri
    .slice(SCHEME.length)
    .split("/")
    .map((step) => unescapeUri(step));
  const skill = view.derive(foldersIn, foldersIn).get(name);
  return skill && { skill, path: steps.join("/") };
}

export const mimeTypeOf = (path: string, isText = false): string =>
  mime.getType(path) ?? (isText ? "text/plain" : OCTET_STREAM);

export const skillResource = (skill: PublishedSkill): JsonObject => ({
  uri: uriOf(skill, SKILL_FILE),
  name: skill.name,
  description: `${skill.folder.frontmatter.description}`,
  mimeType: mimeTypeOf(SKILL_FILE),
});

/** Undefined for a skill whose files are being changed or removed. */
export async function skillEntry(skill: PublishedSkill): Promise<JsonObject | undefined> {
  const { folder } = skill;
  const resources: JsonObject[] = [];
  for (const { path, size } of await folder.files()) {
    const fingerprint = await folder.fingerprint(path).catch(() => undefined);
    if (fingerprint) resources.push({ uri: uriOf(skill, path), digest: `sha256:${fingerprint.sha256}`, size });
  }
  const uri = uriOf(skill, SKILL_FILE);
  return resources[0]?.uri === uri ? { uri, frontmatter: folder.frontmatter, resources } : undefined;
}

/** What is directly in one of a skill's folders. Nothing, for a path that is no folder. */
export async function childrenOf(skill: PublishedSkill, folderPath: string): Promise<JsonObject[]> {
  const prefix = folderPath ? `${folderPath}/` : "";
  const children = new Map<string, JsonObject>();
  for (const { path, size } of await skill.folder.files()) {
    if (!path.startsWith(prefix)) continue;
    const [name = "", ...deeper] = path.slice(prefix.length).split("/");
    const facts: JsonObject =
      deeper.length > 0 ? { mimeType: "inode/directory" } : { mimeType: mimeTypeOf(name), size };
    children.set(
      name,
      path === SKILL_FILE ? skillResource(skill) : { uri: uriOf(skill, prefix + name), name, ...facts },
    );
  }
  return [...children.values()];
}
