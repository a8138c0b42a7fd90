import { DispatchError } from "../core/errors.ts";
import { awaitsPerson, hasEnded, JOB_STATES, type Job, type JobState } from "../core/job.ts";
import type { Caller } from "../core/origin.ts";
import { requestShape } from "../core/request-shape.ts";
import type { JobRow } from "../store/tables.ts";
import { onAbort, within } from "../util/async.ts";
import { defined } from "../util/json.ts";
import { clip } from "../util/text.ts";
import type { JobParts } from "./job-parts.ts";
import { CANCELLED_UNRUN, ending, expiry, type JobHead, jobOf } from "./job-row.ts";

export interface JobFilter {
  state?: string;
  /** 100 by default. */
  limit?: number;
  /** Only jobs older than the one with this id. */
  before?: string;
}

/** The waiting calls that match all that is given. */
export interface WaitingCalls {
  caller?: string;
  skill?: string;
}

export const answerShape = requestShape<{ answer: string }>({ answer: { type: "string", maxLength: 100_000 } }, [
  "answer",
]);
export const denyAllShape = requestShape<WaitingCalls>({ caller: { type: "string" }, skill: { type: "string" } });

const LOOK_AGAIN_MS = 1000;
const CANCEL_WAIT_MS = 3000;

const notFound = (id: string) => new DispatchError("NOT_FOUND", `There is no job "${clip(id, 40)}".`);

function decision({ name, admin }: Caller, approved: boolean): Partial<JobRow> {
  if (!admin) throw new DispatchError("FORBIDDEN", "Only an admin may approve or deny a call.");
  const outcome = approved
    ? { state: "queued" as const, expires_at: null }
    : ending("denied", "DENIED", "An admin denied the call, so it did not run.");
  return { ...outcome, decision: JSON.stringify({ approved, by: name, at: new Date().toISOString() }) };
}

/** What callers do with jobs. A job exists for its owner and for admins, and for nobody else. */
export class Jobs {
  /** Set at shutdown, to end every wait. */
  closing = false;

  constructor(private readonly parts: JobParts) {}

  async list(caller: Caller, filter?: JobFilter): Promise<Job[]> {
    return (await this.page(caller, filter, Infinity)).jobs;
  }

  /** `nextCursor` is the `before` of the next page, if there is one. */
  async page(caller: Caller, { state, limit = 100, before }: JobFilter = {}, maxBytes: number) {
    if (state !== undefined && !JOB_STATES.includes(state as JobState)) {
      throw new DispatchError("INVALID_REQUEST", `The state must be one of ${JOB_STATES.join(", ")}.`);
    }
    if (!this.parts.store.exists) return { jobs: [] };
    const selection = {
      owner: caller.admin ? undefined : caller.name,
      state: state as JobState | undefined,
      before: before === undefined ? undefined : await this.#head(caller, before),
    };
    const { jobs, hasMore } = await this.parts.reader.page(selection, limit, maxBytes);
    return { jobs, nextCursor: hasMore ? jobs.at(-1)?.id : undefined };
  }

  /** With `waitMs`, answers as soon as the job has ended or has come to need a person. */
  async get(
    caller: Caller,
    id: string,
    { waitMs = 0, signal }: { waitMs?: number; signal?: AbortSignal } = {},
  ): Promise<Job> {
    const deadline = performance.now() + waitMs;
    let wake = () => {};
    const undo = [this.parts.store.notices.add((notice) => notice.id === id && wake()), onAbort(signal, () => wake())];
    try {
      for (let first: JobHead | undefined; ; ) {
        const woken = new Promise<void>((resolve) => {
          wake = resolve;
        });
        const job = await this.#head(caller, id);
        first ??= job;
        const left = deadline - performance.now();
        const needsPersonNow = awaitsPerson(job) && job.updated_at !== first.updated_at;
        if (hasEnded(job) || needsPersonNow || left <= 0 || signal?.aborted || this.closing) break;
        await within(Math.min(left, LOOK_AGAIN_MS), woken);
      }
    } finally {
      for (const stop of undo) stop();
    }
    return this.#whole(id);
  }

  async decide(caller: Caller, id: string, approved: boolean): Promise<Job> {
    const job = await this.#head(caller, id);
    const changes = decision(caller, approved);
    if (approved && job.state === "awaiting_approval" && !(await this.#mayStillRun(job))) {
      throw new DispatchError(
        "CONFLICT",
        `"${job.skill}" has changed since this call was made. Deny it, and have it made again.`,
      );
    }
    return this.#move(job, "awaiting_approval", changes);
  }

  /** Gives how many calls were denied. */
  async denyAll(admin: Caller, body: unknown): Promise<number> {
    const changes = decision(admin, false);
    const { caller: owner, skill } = denyAllShape.parse(body);
    if (owner === undefined && skill === undefined)
      throw new DispatchError(
        "INVALID_REQUEST",
        'Say which calls to deny: those of a "caller", of a "skill", or both.',
      );
    if (!this.parts.store.exists || `${owner}${skill}`.includes("\0")) return 0;
    const matches = defined({ state: "awaiting_approval" as const, owner, skill });
    // A caller who goes on calling must not keep this from ending.
    const now = Date.now();
    return this.parts.table.changeAll((eb) => eb.and(matches).and("created_at", "<=", now), changes);
  }

  async answer(caller: Caller, id: string, body: unknown): Promise<Job> {
    const { answer } = answerShape.parse(body);
    const job = await this.#head(caller, id);
    const input = await this.parts.table.inputOf(id);
    const answered = JSON.stringify({ ...input, answers: [...(input?.answers ?? []), answer] });
    return this.#move(job, "awaiting_input", { state: "queued", expires_at: null, input: answered });
  }

  /** A running job is told to stop by whichever process runs it, and this waits a moment for that. */
  async cancel(caller: Caller, id: string): Promise<Job> {
    const job = await this.#head(caller, id);
    if (hasEnded(job)) throw new DispatchError("CONFLICT", `The job has ended already: it is ${job.state}.`);
    const changes = job.state === "running" ? { cancel_requested: 1 } : CANCELLED_UNRUN;
    const changed = await this.parts.table.change(job, changes);
    return changed ? this.get(caller, id, { waitMs: CANCEL_WAIT_MS }) : this.cancel(caller, id);
  }

  /** Where this process lacks the skill as it was called, the one that took the call in may still have it. */
  async #mayStillRun(job: JobHead): Promise<boolean> {
    const { store, targets } = this.parts;
    if (targets.find(job)?.isUnchanged) return true;
    return job.process !== store.process && store.run((_, backend) => backend.isAlive(job.process));
  }

  async #head(caller: Caller, id: string): Promise<JobHead> {
    const job = await this.parts.table.find(id);
    if (!job || !(caller.admin || job.owner === caller.name)) throw notFound(id);
    if (!awaitsPerson(job) || (job.expires_at ?? Infinity) > Date.now()) return job;
    return (await this.parts.table.change(job, expiry(job))) ?? this.#head(caller, id);
  }

  async #whole(id: string): Promise<Job> {
    const job = await this.parts.reader.whole(id);
    if (!job) throw notFound(id);
    return job;
  }

  /** Answers with the job as this change left it, though it may be running by then. */
  async #move(job: JobHead, from: JobState, changes: Partial<JobRow>): Promise<Job> {
    if (job.state !== from) throw new DispatchError("CONFLICT", `The job is ${job.state}, not ${from}.`);
    const values = await this.parts.reader.wholeRow(job.id);
    const moved = values && (await this.parts.table.change(job, changes));
    if (!moved) throw new DispatchError("CONFLICT", `The job is no longer ${from}.`);
    return jobOf({ ...values, ...changes, ...moved });
  }
}
