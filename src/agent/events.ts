import type { Job } from "../core/call/job.ts";
import type { ChatCall } from "../core/call/thread.ts";
import type { Progress, Usage } from "../core/values/types.ts";
import type { Json } from "../util/json.ts";

/** An open set. `length` means that the model hit its own token limit. */
export type StopReason =
  | "done"
  | "max_steps"
  | "timeout"
  | "length"
  | "content_filter"
  | "incomplete"
  | "cancelled"
  | "awaiting_approval"
  | "awaiting_input"
  | "awaiting_authorization"
  | (string & {});

export interface RunResult {
  /** The model's last message. */
  text: string;
  calls: ChatCall[];
  stopReason: StopReason;
  usage: Usage;
  /** What the run is paused for. */
  job?: Job;
}

/** A run that has done nothing. */
export const emptyRun = (): RunResult => ({
  text: "",
  calls: [],
  stopReason: "done",
  usage: { inputTokens: 0, outputTokens: 0 },
});

export interface ChatResult extends RunResult {
  threadId: string;
  agent?: string;
  /** The thread is in plan mode. */
  plan?: true;
  unknownToolIds?: string[];
}

/** An open set. `id` is that of a call. */
export type ChatEvent =
  | { type: "start"; threadId: string }
  | { type: "text"; text: string }
  | { type: "call"; id: string; skill: string; args: Json }
  | ({ type: "progress"; id: string } & Progress)
  | { type: "paused"; id: string; job: Job }
  | ({ type: "result" } & ChatCall)
  | ({ type: "usage" } & Usage)
  | ({ type: "done" } & ChatResult);
