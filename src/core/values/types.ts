import type { JsonSchema } from "../../schema/walk.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import type { Expectations } from "../registry/expectations.ts";

export interface Example {
  request?: string;
  args: JsonObject;
  result?: Json;
}

/** An example as its author wrote it. Callers see none of these fields. */
export interface TestedExample extends Example, Expectations {}

/** What a caller may see of a skill. */
export interface SkillInfo {
  name: string;
  description: string;
  parameters: JsonSchema;
  returns?: JsonSchema;
  title?: string;
  icon?: string;
  tags?: string[];
  examples?: Example[];
  aliases?: string[];
  readOnly?: boolean;
  idempotent?: boolean;
  annotations?: { destructiveHint?: boolean; openWorldHint?: boolean };
  approval?: boolean;
  version?: string;
  /** The skill is a SKILL.md, and a call returns its text. */
  isInstructions?: true;
}

/** Every field of a skill but the one that says how it runs. The manifest's JSON Schema describes each. */
export interface SkillFields extends Omit<SkillInfo, "parameters" | "approval" | "examples" | "isInstructions"> {
  examples?: TestedExample[];
  parameters?: JsonSchema;
  bind?: JsonObject;
  approval?: boolean | { if?: string; by?: string };
  enabled?: boolean;
  requires?: { env?: string[]; programs?: string[] };
  config?: Json;
  timeoutMs?: number;
  rateLimit?: { calls: number; perSeconds: number };
  concurrency?: number;
  canary?: { percent: number; maxErrorRate?: number; minCalls?: number };
  uses?: string[];
  model?: string;
  asks?: boolean;
  alwaysListed?: boolean;
  internal?: boolean;
  /** Internal: what a mounted server lists with its tool, for a client's own use. */
  forClients?: { icons?: JsonObject[]; _meta?: JsonObject };
  /** Internal, not a manifest field: its Standard Schema fills in the defaults, since it may compute them. */
  hasOwnDefaults?: true;
  /** Internal: the skills in `uses` that an override has renamed, keyed by the name that the code calls. */
  renamed?: Record<string, string>;
  /** Internal: admins only, since it would bypass the `bind` that restricts tenants in its server's other tools. */
  isForAdmins?: true;
  /** Internal: it has no tenant filter, so a non-admin sees it only if an allow list has its exact name. */
  isReserved?: true;
  /** Internal: a caller saved it, and is the only one who sees it. */
  isSaved?: true;
}

/** A program for `run_code`, as a skill. */
export interface SkillToSave {
  name: string;
  description: string;
  parameters?: JsonSchema;
  code: string;
}

/** A saved skill, as an admin sees it. */
export interface SavedSkill extends SkillToSave {
  id: string;
  caller: string;
  /** Tells apart callers of one name whose claims differ. */
  owner: string;
  updatedAt: string;
}

export interface AgentFields {
  instructions: string;
  skills?: string[];
  model?: string;
  maxSteps?: number;
}

/** A record that comes from a source, not a manifest. `offeredAs` changes whenever what it runs changes. */
export type OfferedRecord = SkillFields & { offeredAs?: JsonObject };

export interface Progress {
  done: number;
  total?: number;
  message?: string;
}

export interface Usage {
  inputTokens: number;
  outputTokens: number;
}

/** The token usage of one model reply, and who it is attributed to. */
export interface TokenSpend extends Usage {
  caller: string;
  agent?: string;
  model: string;
}

export type LogLevel = "debug" | "info" | "warn" | "error";
export type LogFields = Record<string, unknown>;
/** `hide` redacts values that are private to one call. Secrets are always redacted. */
export type Log = Record<LogLevel, (message: string, fields?: LogFields, hide?: (text: string) => string) => void>;

export interface Paths {
  readonly root: string;
  readonly workspace: string;
  readonly data: string;
}
