import type { Json } from "../../util/json.ts";
import type { FileInfo } from "../values/file.ts";
import type { CallResult } from "./call-result.ts";
import type { Job } from "./job.ts";

export interface ThreadSummary {
  id: string;
  title: string;
  /** For a subagent: the thread that it was started from. */
  parentId?: string;
  createdAt: string;
  updatedAt: string;
}

/** One call of a conversation, with the id that the model gave it. */
export type ChatCall = CallResult & { id: string; args: Json };

export interface Thread extends ThreadSummary {
  isRunning: boolean;
  /** Those of its latest turn. */
  agent?: string;
  toolIds?: string[];
  plan?: true;
  messages: {
    role: "user" | "assistant";
    content: string;
    /** Those that were attached to a user's message. */
    files?: FileInfo[];
    /** An answer that was cut off. */
    isStopped?: true;
    /** Where its model or provider did that: why. */
    stopReason?: string;
    calls?: (ChatCall | { id: string; skill: string; args?: Json; ok?: undefined })[];
  }[];
}

export interface ThreadMatch extends ThreadSummary {
  role: "user" | "assistant" | "tool";
  /** For a result: whose it is. */
  skill?: string;
  excerpt: string;
}

export interface Subagent extends ThreadSummary {
  /** `queued`, `running`, `interrupted`, `failed`, or the `stopReason` of its last run. */
  state: string;
  /** Its latest answer. */
  text?: string;
  /** What it waits for. */
  job?: Job;
}

/** A call, as the call log has it. */
export interface TracedCall {
  id: string;
  parentId?: string;
  skill: string;
  outcome: string;
  time: string;
  durationMs: number;
}

export interface Trace {
  call: TracedCall;
  /** Nearest first. */
  parents: TracedCall[];
  children: TracedCall[];
}
