import type { Admission } from "./admission.ts";
import type { Job } from "./job.ts";
import type { JournalEntry } from "./journal.ts";
import type { Caller } from "./origin.ts";

/** The texts in a call's arguments that are kept out of logs, and those that are kept from everyone. */
export type PrivateTexts = Record<"unlogged" | "writeOnly", string[]>;

/** The job that a call is the run of. */
export interface RunningJob {
  id: string;
  /** As it was claimed, without its arguments. */
  describe(): Job;
  admission: Admission;
  journal: JournalEntry[];
  /** Those of the calls that it was nested in when it was stored. */
  inherited?: PrivateTexts;
  /** What its arguments were bound from. Absent if its skill has changed since. */
  boundFrom?: { caller: Caller; variables?: Record<string, string> };
  /** For a handler that cannot be replayed, while it waits for another job. Returns the undo. */
  releaseSlot(): () => void;
  /** Set when it is suspended: its journal, for the next run. */
  suspended?: { journal: JournalEntry[]; hasActed: boolean };
  /** Set at the end: the call can have changed something. */
  mayHaveActed?: boolean;
}

/** What the pipeline does with a valid call. */
export type Mode =
  /** Runs it now, unless it needs approval. */
  | { kind: "direct" }
  /** Runs nothing, and gives the arguments as the result. */
  | { kind: "dry-run" }
  /** Stores it as a job, and answers at once. */
  | { kind: "async" }
  | { kind: "job"; job: RunningJob }
  /** Runs an `agent` skill on a thread that is open already. Only the agent looks into it. */
  | { kind: "turn"; thread: unknown };

export const DIRECT: Mode = { kind: "direct" };
export const DRY_RUN: Mode = { kind: "dry-run" };
export const ASYNC: Mode = { kind: "async" };

export const runningJobIn = ({ mode }: { mode?: Mode }): RunningJob | undefined =>
  mode?.kind === "job" ? mode.job : undefined;
