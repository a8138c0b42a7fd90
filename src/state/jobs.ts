import { DispatchError } from "../core/errors.ts";
import { awaitsPerson, hasEnded, JOB_STATES, type Job, type JobState } from "../core/job.ts";
import { approvalFingerprint } from "../core/reach.ts";
import { requestShape } from "../core/request-shape.ts";
import type { Caller } from "../core/types.ts";
import { onAbort, within } from "../util/async.ts";
import { clip } from "../util/text.ts";
import type { JobIntake } from "./job-intake.ts";
import type { JobParts } from "./job-parts.ts";
import { ending, inputOf, jobOf } from "./job-table.ts";
import type { JobRow } from "./tables.ts";

export interface JobFilter {
  state?: string;
  /** 100 by default. */
  limit?: number;
  /** Only jobs older than the one with this id. */
  before?: string;
}

export const answerShape = requestShape<{ answer: string }>({ answer: { type: "string", maxLength: 100_000 } }, [
  "answer",
]);

/** A list has no results, which together could be larger than memory. */
const LISTED = [
  "id",
  "skill",
  "version",
  "owner",
  "shown_args",
  "state",
  "progress",
  "question",
  "decision",
  "error",
  "created_at",
  "updated_at",
  "expires_at",
] as const;
const LOOK_AGAIN_MS = 1000;
const CANCEL_WAIT_MS = 3000;

export const expiry = (row: JobRow) =>
  ending("expired", "DENIED", `Nobody ${row.question ? "answered" : "decided"} in time, so the call did not go on.`);

/** What callers do with jobs. A job exists for its owner and for admins, and for nobody else. */
export class Jobs {
  /** Set at shutdown, to end every wait. */
  closing = false;

  constructor(
    private readonly parts: JobParts,
    private readonly intake: JobIntake,
  ) {}

  async list(caller: Caller, { state, limit = 100, before }: JobFilter = {}): Promise<Job[]> {
    if (state !== undefined && !JOB_STATES.includes(state as JobState)) {
      throw new DispatchError("INVALID_REQUEST", `The state must be one of ${JOB_STATES.join(", ")}.`);
    }
    if (!this.parts.store.exists) return [];
    const last = before === undefined ? undefined : await this.#row(caller, before);
    const rows = await this.parts.store.run((db) => {
      let query = db
        .selectFrom("skills_jobs")
        .select(LISTED)
        .orderBy("created_at", "desc")
        .orderBy("id", "desc")
        .limit(limit);
      if (!caller.admin) query = query.where("owner", "=", caller.name);
      if (state) query = query.where("state", "=", state as JobState);
      if (last)
        query = query.where(({ eb, refTuple, tuple }) =>
          eb(refTuple("created_at", "id"), "<", tuple(last.created_at, last.id)),
        );
      return query.execute();
    });
    return rows.map((row) => jobOf({ ...row, result: null }));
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
      for (let first: JobRow | undefined; ; ) {
        const woken = new Promise<void>((resolve) => {
          wake = resolve;
        });
        const row = await this.#row(caller, id);
        first ??= row;
        const left = deadline - performance.now();
        const needsPersonNow = awaitsPerson(row) && row.updated_at !== first.updated_at;
        if (hasEnded(row) || needsPersonNow || left <= 0 || signal?.aborted || this.closing) return jobOf(row);
        await within(Math.min(left, LOOK_AGAIN_MS), woken);
      }
    } finally {
      for (const stop of undo) stop();
    }
  }

  async decide(caller: Caller, id: string, approved: boolean): Promise<Job> {
    const row = await this.#row(caller, id);
    if (!caller.admin) throw new DispatchError("FORBIDDEN", "Only an admin may approve or deny a call.");
    if (approved && row.state === "awaiting_approval") {
      const now = this.intake.resolve(row);
      if (!now || approvalFingerprint(now.skill, now.layer) !== row.fingerprint) {
        throw new DispatchError(
          "CONFLICT",
          `"${row.skill}" has changed since this call was made. Deny it, and have it made again.`,
        );
      }
    }
    const decision = JSON.stringify({ approved, by: caller.name, at: new Date().toISOString() });
    const outcome = approved
      ? { state: "queued" as const, expires_at: null }
      : ending("denied", "DENIED", "An admin denied the call, so it did not run.");
    return this.#move(row, "awaiting_approval", { ...outcome, decision });
  }

  async answer(caller: Caller, id: string, body: unknown): Promise<Job> {
    const { answer } = answerShape.parse(body);
    const row = await this.#row(caller, id);
    const input = inputOf(row);
    const answered = JSON.stringify({ ...input, answers: [...(input?.answers ?? []), answer] });
    return this.#move(row, "awaiting_input", { state: "queued", expires_at: null, input: answered });
  }

  /** A running job is told to stop by whichever process runs it, and this waits a moment for that. */
  async cancel(caller: Caller, id: string): Promise<Job> {
    const row = await this.#row(caller, id);
    if (hasEnded(row)) throw new DispatchError("CONFLICT", `The job has ended already: it is ${row.state}.`);
    const changes =
      row.state === "running"
        ? { cancel_requested: 1 }
        : ending("cancelled", "CANCELLED", "The job was cancelled before it ran.");
    const changed = await this.parts.table.change(row, changes);
    return changed ? this.get(caller, id, { waitMs: CANCEL_WAIT_MS }) : this.cancel(caller, id);
  }

  /** Tells of each change to a job that the caller may see. Returns the undo. */
  onChange(caller: Caller, listener: (job: Job) => void): () => void {
    let inOrder = Promise.resolve();
    return this.parts.store.notices.add(({ id, owner }) => {
      if (caller.admin || owner === caller.name)
        inOrder = inOrder.then(() => this.get(caller, id).then(listener, () => {}));
    });
  }

  async #row(caller: Caller, id: string): Promise<JobRow> {
    const row = await this.parts.table.find(id);
    if (!row || !(caller.admin || row.owner === caller.name))
      throw new DispatchError("NOT_FOUND", `There is no job "${clip(id, 40)}".`);
    if (!awaitsPerson(row) || (row.expires_at ?? Infinity) > Date.now()) return row;
    return (await this.parts.table.change(row, expiry(row))) ?? this.#row(caller, id);
  }

  async #move(row: JobRow, from: JobState, changes: Partial<JobRow>): Promise<Job> {
    const moved = row.state === from && (await this.parts.table.change(row, changes));
    if (moved) return jobOf(moved);
    throw new DispatchError(
      "CONFLICT",
      `The job is ${row.state === from ? "no longer" : `${row.state}, not`} ${from}.`,
    );
  }
}
