import type { JsonObject } from "../../util/json.ts";
import type { View } from "../registry/view.ts";
import type { Truncation } from "../values/truncation.ts";
import type { Progress } from "../values/types.ts";
import type { CallingStep } from "../workflow/workflow-run.ts";
import type { Call } from "./call.ts";
import type { Job } from "./job.ts";
import type { CallerSignal } from "./lifetime.ts";
import type { Mode } from "./mode.ts";
import type { Origin } from "./origin.ts";

/**
 * Who wrote the arguments. A model's are repaired. So are those of a handler that calls with its caller's rights, since
 * it may be running a model's code.
 */
export type Author = "program" | "model" | "handler";

/** The call whose handler, step or agent makes this one. */
export interface Parent {
  call: Call;
  /**
   * Whose right it is made by. `granted`: its author's, through `uses` or `steps`. `delegated`: the author's too, but an
   * agent chose it. `chosen`: the caller's own. `started`: the parent's, which runs its own skill as a job.
   */
  relation: "granted" | "delegated" | "chosen" | "started";
  /** If this call has to wait, the parent is suspended as a job until it has ended. */
  suspends?: boolean;
}

/** What a surface says about a call, beside its name and arguments. */
export interface CallRequest {
  origin: Origin;
  view: View;
  /** For a view that a handler has handed on from its caller: makes it anew, as the caller's skills are now. */
  latestView?: () => View;
  signal?: CallerSignal;
  /** By default a program. */
  author?: Author;
  parent?: Parent;
  step?: CallingStep;
  /** By default direct. */
  mode?: Mode;
  idempotencyKey?: string;
  /** A deadline to use where the skill's own is shorter. */
  timeoutMs?: number;
  /** The protocol's own name for the request, where traces follow a convention for it. */
  mcpMethod?: "tools/call";
  onProgress?: (progress: Progress) => void;
  /** Is notified of a job that a nested agent run waits for. */
  onPause?: (job: Job) => void;
  /** Is notified that the result comes of cut rows or unfinished pages. Without it, the parent's journal is. */
  onTruncation?: (cut: Truncation) => void;
  /** Is given what a mounted server sent beside its result. Not where there is a hook, which could not mask that. */
  onResultMeta?: (meta: JsonObject) => void;
}
