import type { JsonObject } from "../../util/json.ts";

// What a skill exposes to MCP clients besides its tool. Listings come from here, and each read is a call of the skill.

/** Another server's resources or prompts. The skill that has them is called like any other, but is in no list. */
export interface Listing {
  resources?: JsonObject[];
  resourceTemplates?: JsonObject[];
  prompts?: JsonObject[];
}

export interface FolderFile {
  /** From the folder, with forward slashes. */
  path: string;
  size: number;
}

/** The folder of an Agent Skill. */
export interface SkillFolder {
  readonly frontmatter: JsonObject;
  /** Its SKILL.md comes first. */
  files(): Promise<FolderFile[]>;
  /** The SHA-256 of a file's bytes, and whether they start with a byte-order mark, which is stripped from its text. */
  fingerprint(path: string): Promise<{ sha256: string; hasBom: boolean }>;
}
