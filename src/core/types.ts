import type { Repair } from "../schema/repair.ts";
import type { JsonSchema } from "../schema/walk.ts";
import type { Json, JsonObject } from "../util/json.ts";
import type { ErrorInfo } from "./errors.ts";
import type { Job } from "./job.ts";

export interface Example {
  request?: string;
  args: JsonObject;
  result?: Json;
}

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
  approval?: boolean;
  version?: string;
}

/** Every field of a skill but the one that says how it runs. The manifest's JSON Schema describes each. */
export interface SkillFields extends Omit<SkillInfo, "parameters"> {
  parameters?: JsonSchema;
  enabled?: boolean;
  requires?: { env?: string[]; programs?: string[] };
  config?: Json;
  timeoutMs?: number;
  rateLimit?: { calls: number; perSeconds: number };
  concurrency?: number;
  canary?: { percent: number; maxErrorRate?: number; minCalls?: number };
  uses?: string[];
  model?: string;
}

export interface Caller {
  readonly name: string;
  readonly admin: boolean;
  /** The manifest scope that the caller is confined to. */
  readonly scope?: string;
}

export const LOCAL_CALLER: Caller = Object.freeze({ name: "local", admin: true });

interface ResultBase {
  skill: string;
  callId: string;
  version?: string;
  repairs?: Repair[];
  /** The job that the call became. */
  job?: Job;
}

export type CallResult<Result = Json> =
  (ResultBase & { ok: true; result: Result }) | (ResultBase & { ok: false; error: ErrorInfo });

export interface Progress {
  done: number;
  total?: number;
  message?: string;
}

export interface Usage {
  inputTokens: number;
  outputTokens: number;
}

export type LogLevel = "debug" | "info" | "warn" | "error";
export type Log = Record<LogLevel, (message: string, fields?: Record<string, unknown>) => void>;

export interface Paths {
  readonly root: string;
  readonly workspace: string;
  readonly data: string;
}
