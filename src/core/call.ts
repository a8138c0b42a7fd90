import { randomUUID } from "node:crypto";
import type { Repair } from "../schema/repair.ts";
import { onAbort } from "../util/async.ts";
import type { Json, JsonObject } from "../util/json.ts";
import { clip } from "../util/text.ts";
import type { Admission } from "./admission.ts";
import { DispatchError } from "./errors.ts";
import type { Job, Question } from "./job.ts";
import type { Layer } from "./layer.ts";
import type { Skill } from "./skill.ts";
import type { Caller, CallResult, Progress } from "./types.ts";
import type { View } from "./view.ts";

export interface RunningJob {
  id: string;
  admission: Admission;
  answers: string[];
  /** A question that has no answer yet is left here. */
  question?: Question;
  /** Set at the end: its handler was entered. */
  ran?: boolean;
}

/** What a surface says about a call, beside its name and arguments. */
export interface CallRequest {
  view: View;
  caller: Caller;
  /** A function lets a surface put off making a signal that most calls never need. */
  signal?: AbortSignal | (() => AbortSignal);
  /** The arguments come from a model. */
  repair?: boolean;
  /** Stop after validation, and give the arguments as the result. */
  dryRun?: boolean;
  routingKey?: string;
  threadId?: string;
  onProgress?: (progress: Progress) => void;
  /** Hears of a job that a nested agent run waits for. */
  onPause?: (job: Job) => void;
  /** The call whose handler makes this one. */
  parent?: Call;
  /** It is made through `uses` or `steps`. */
  isGranted?: boolean;
  /** How many calls it is nested in, where its parent is gone. */
  depth?: number;
  /** How many agents it is nested in. */
  agents?: number;
  /** Store the call as a job, and answer at once. */
  async?: boolean;
  idempotencyKey?: string;
  /** An admin approved this call, or the one that it is part of. */
  approved?: boolean;
  /** The job that this call is the run of. */
  job?: RunningJob;
  /** A deadline to use where the skill's own is shorter. */
  timeoutMs?: number;
}

const DEFAULT_TIMEOUT_MS = 30_000;

/** One call, on its way through dispatch. */
export class Call {
  readonly id: string;
  readonly startedAt = performance.now();
  /** Set by the first stage. Later stages and handlers can rely on them. */
  skill!: Skill;
  layer!: Layer;
  args!: JsonObject;
  repairs?: Repair[];
  job?: Job;
  /** The handler was entered, so there may have been side effects. */
  ran = false;
  /** The handler has ended, or is no longer waited for. */
  ended = false;
  /** When the handler must have ended, on the clock of `performance.now()`. */
  deadline = Infinity;
  abortReason?: DispatchError;
  #onAbort?: ((reason: DispatchError) => void)[];
  #controller?: AbortController;
  #unfollow?: () => void;

  constructor(
    readonly name: string,
    readonly sentArgs: unknown,
    readonly request: CallRequest,
  ) {
    this.id = request.job?.id ?? randomUUID();
  }

  get depth(): number {
    return this.request.parent ? this.request.parent.depth + 1 : (this.request.depth ?? 0);
  }

  get timeoutMs(): number {
    return Math.max(this.skill.record.timeoutMs ?? DEFAULT_TIMEOUT_MS, this.request.timeoutMs ?? 0);
  }

  get signal(): AbortSignal {
    this.followCaller();
    this.#controller ??= new AbortController();
    if (this.abortReason) this.#controller.abort(this.abortReason);
    return this.#controller.signal;
  }

  /** From now on, the caller's hang-up aborts this call. */
  followCaller(): void {
    if (this.#unfollow || this.ended) return;
    const { signal: source } = this.request;
    const signal = typeof source === "function" ? source() : source;
    this.#unfollow = onAbort(signal, () => this.abort(cancellation(signal?.reason)));
  }

  /** Like listening to `signal`, at a fraction of the cost. */
  whenAborted(listener: (reason: DispatchError) => void): void {
    this.#onAbort ??= [];
    if (this.abortReason) listener(this.abortReason);
    else this.#onAbort.push(listener);
  }

  abort(reason: DispatchError): void {
    if (this.abortReason || this.ended) return;
    this.abortReason = reason;
    for (const listener of this.#onAbort ?? []) listener(reason);
    this.#controller?.abort(reason);
  }

  end(): void {
    this.ended = true;
    this.#unfollow?.();
  }

  succeeded(result: Json): CallResult {
    return this.#tagged({ ok: true, skill: this.#skillName, callId: this.id, result });
  }

  failed(error: DispatchError): CallResult {
    return this.#tagged({ ok: false, skill: this.#skillName, callId: this.id, error: error.toJSON() });
  }

  get #skillName(): string {
    return this.skill?.record.name ?? clip(this.name, 100);
  }

  #tagged(result: CallResult): CallResult {
    if (this.skill?.record.version) result.version = this.skill.record.version;
    if (this.repairs?.length) result.repairs = this.repairs;
    if (this.job) result.job = this.job;
    return result;
  }
}

/** An abort's reason as one of our errors, so that a parent's timeout stays a timeout in its children. */
export const cancellation = (reason?: unknown): DispatchError =>
  reason instanceof DispatchError ? reason : new DispatchError("CANCELLED", "The caller cancelled the call.");
