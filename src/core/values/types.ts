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
  approval?: boolean;
  version?: string;
  /** It is a SKILL.md, whose text a call gives. */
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
  /** No manifest has this: its Standard Schema fills in the defaults, since it may compute them. */
  hasOwnDefaults?: true;
  /** No manifest has this: the skills in `uses` that an override has renamed, by the names that its code calls. */
  renamed?: Record<string, string>;
  /** No manifest has this: it would give a tenant what `bind` keeps from it in its server's tools. */
  isForAdmins?: true;
  /** No manifest has this: it has no tenant filter, so beside admins only those who name it exactly see it. */
  isReserved?: true;
}

export interface AgentFields {
  instructions: string;
  skills?: string[];
  model?: string;
  maxSteps?: number;
}

/** A record that nobody wrote in a manifest. `offeredAs` differs whenever what it runs does. */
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

/** The tokens of one reply of a model, and whom they were for. */
export interface Spending extends Usage {
  caller: string;
  agent?: string;
  model: string;
}

export type LogLevel = "debug" | "info" | "warn" | "error";
export type LogFields = Record<string, unknown>;
/** `hide` takes out what is private to one call. Secrets are always taken out. */
export type Log = Record<LogLevel, (message: string, fields?: LogFields, hide?: (text: string) => string) => void>;

export interface Paths {
  readonly root: string;
  readonly workspace: string;
  readonly data: string;
}
