import type { JsonObject } from "../../util/json.ts";

// What a skill has for MCP clients beside its tool. Lists come from here, and each reading is a call of the skill.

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
  /** The SHA-256 of a file's bytes, and whether they begin with the byte-order mark that its text is given without. */
  fingerprint(path: string): Promise<{ sha256: string; hasMark: boolean }>;
}
