import { DispatchError } from "../core/call/errors.ts";
import type { JobAction } from "../core/call/job.ts";
import { awaitsPerson, hasEnded, JOB_STATES, type Job, type JobState } from "../core/call/job.ts";
import { answerKey } from "../core/call/journal.ts";
import type { Caller } from "../core/call/origin.ts";
import { requestShape } from "../core/values/request-shape.ts";
import { encodedForms, replaceAll, stringsUnder } from "../core/values/secrets.ts";
import type { JobNotice } from "../store/backend.ts";
import type { JobRow } from "../store/tables.ts";
import { onAbort, within } from "../util/async.ts";
import { defined } from "../util/json.ts";
import { clip } from "../util/text.ts";
import type { JobParts } from "./parts.ts";
import { cancellationOf, ending, expiry, type JobHead, jobOf } from "./row.ts";

export interface JobFilter {
  state?: string;
  /** 100 by default. */
  limit?: number;
  /** Only jobs older than the one with this id. */
  cursor?: string;
  /** Only jobs made from this time on, and before that, in milliseconds since 1970. */
  since?: number;
  until?: number;
}

export const jobFilterShape = requestShape<JobFilter>({
  state: { type: "string" },
  limit: { type: "integer", minimum: 1 },
  cursor: { type: "string" },
  since: { type: "number" },
  until: { type: "number" },
});

/** The waiting calls that match all that is given. */
export interface WaitingCalls {
  caller?: string;
  skill?: string;
}

/** `askedAt` is the job's `updatedAt` when it asked, and keeps an answer from going to a later question. */
export const answerShape = requestShape<{ answer: string; askedAt?: string }>(
  { answer: { type: "string", maxLength: 100_000 }, askedAt: { type: "string" } },
  ["answer"],
);
const REASON = { type: "string", maxLength: 2000 };
export const reasonShape = requestShape<{ reason?: string }>({ reason: REASON });
export const denyAllShape = requestShape<WaitingCalls & { reason?: string }>({
  caller: { type: "string" },
  skill: { type: "string" },
  reason: REASON,
});

/** Who asks. With `seesOwnOnly`, what they may approve is left out. Only the agent that waits for a job `seesInner`. */
export type Viewer = Caller & { seesOwnOnly?: boolean; seesInner?: boolean };

const POLL_MS = 1000;
const CANCEL_WAIT_MS = 3000;

const notFound = (id: string) => new DispatchError("NOT_FOUND", `There is no job "${clip(id, 40)}".`);

const changedSince = ({ skill }: JobHead) =>
  new DispatchError("CONFLICT", `"${skill}" has changed since this call was made. Deny it, and have it made again.`);
const forbidden = (message: string) => new DispatchError("FORBIDDEN", message);

function decision({ name: by }: Caller, approved: boolean, reason?: string): Partial<JobRow> {
  const denial = `The call was denied, so it did not run.${reason ? ` The reason: ${reason}` : ""}`;
  const outcome = approved ? { state: "queued" as const, expires_at: null } : ending("denied", "DENIED", denial);
  return { ...outcome, decision: JSON.stringify({ approved, by, at: new Date().toISOString(), reason }) };
}

const isOwnerOrAdmin = (caller: Caller, job: JobHead) => caller.admin || job.owner === caller.name;

/** What callers do with jobs. Only a job's owner, its approvers and admins can see it. */
export class Jobs {
  /** Set at shutdown, to end every wait. */
  closing = false;

  constructor(private readonly parts: JobParts) {}

  async list(caller: Viewer, filter?: JobFilter): Promise<Job[]> {
    return (await this.page(caller, filter, Infinity)).jobs;
  }

  /** `nextCursor` is the `cursor` of the next page, if there is one. */
  async page(caller: Viewer, { state, limit = 100, cursor, since, until }: JobFilter = {}, maxBytes: number) {
    if (state !== undefined && !JOB_STATES.includes(state as JobState)) {
      throw new DispatchError("INVALID_REQUEST", `The state must be one of ${JOB_STATES.join(", ")}.`);
    }
    if (!this.parts.store.exists) return { jobs: [] };
    const position = cursor === undefined ? undefined : await this.#head(caller, cursor);
    const mayApprove = !caller.admin && !caller.seesOwnOnly && (state ?? "awaiting_approval") === "awaiting_approval";
    const selection = {
      owner: caller.admin ? undefined : caller.name,
      state: state as JobState | undefined,
      before: position,
      since,
      until,
      alsoIds: mayApprove ? await this.parts.inboxes.waitingFor(caller, limit + 1, position) : [],
    };
    const { jobs, hasMore } = await this.parts.reader.page(selection, limit, maxBytes);
    return { jobs, nextCursor: hasMore ? jobs.at(-1)?.id : undefined };
  }

  /** With `waitMs`, answers as soon as the job has ended or has come to need a person. */
  async get(
    caller: Viewer,
    id: string,
    { waitMs = 0, signal }: { waitMs?: number; signal?: AbortSignal } = {},
  ): Promise<Job> {
    const deadline = performance.now() + waitMs;
    let wake: (notice?: JobNotice) => void = () => {};
    const isNews = (notice: JobNotice) => notice.id === id && (hasEnded(notice) || awaitsPerson(notice));
    const undo = [
      this.parts.store.notices.add((notice) => isNews(notice) && wake(notice)),
      onAbort(signal, () => wake()),
    ];
    try {
      for (let first: JobHead | undefined; ; ) {
        const woken = new Promise<JobNotice | undefined>((resolve) => {
          wake = resolve;
        });
        const job = await this.#head(caller, id);
        first ??= job;
        const left = deadline - performance.now();
        const needsPersonNow = awaitsPerson(job) && job.updated_at !== first.updated_at;
        if (hasEnded(job) || needsPersonNow || left <= 0 || signal?.aborted || this.closing) break;
        const notice = await within(Math.min(left, POLL_MS), woken);
        if (notice && hasEnded(notice)) break;
      }
    } finally {
      for (const stop of undo) stop();
    }
    return this.#whole(id, caller.seesInner);
  }

  async decide(caller: Caller, id: string, approved: boolean, body?: unknown): Promise<Job> {
    const reason = reasonShape.parse(body).reason || undefined;
    const job = await this.#head(caller, id);
    await this.#requireDecider(caller, job, approved);
    if (approved && job.state === "awaiting_approval" && !(await this.#mayStillRun(job)))
      throw this.parts.targets.outage(job) ?? changedSince(job);
    const act = await this.#act(approved ? "approved" : "denied", caller, job, reason);
    return this.#move(job, "awaiting_approval", decision(caller, approved, reason), act);
  }

  /** Gives how many calls were denied. */
  async denyAll(admin: Caller, body: unknown): Promise<number> {
    if (!admin.admin) throw forbidden("Only an admin may deny calls in bulk.");
    const { caller: owner, skill, reason } = denyAllShape.parse(body);
    if (owner === undefined && skill === undefined)
      throw new DispatchError(
        "INVALID_REQUEST",
        'Say which calls to deny: those of a "caller", of a "skill", or both.',
      );
    if (!this.parts.store.exists || `${owner}${skill}`.includes("\0")) return 0;
    const matches = defined({ state: "awaiting_approval" as const, owner, skill });
    // A caller who goes on calling must not keep this from ending.
    const now = Date.now();
    const act = { event: "denied", by: admin.name, reason } as const;
    return this.parts.table.changeAll(
      (eb) => eb.and(matches).and("created_at", "<=", now),
      decision(admin, false, reason),
      act,
    );
  }

  async answer(caller: Viewer, id: string, body: unknown): Promise<Job> {
    const { answer, askedAt } = answerShape.parse(body);
    const job = await this.#head(caller, id);
    if (!isOwnerOrAdmin(caller, job)) throw forbidden("Only the job's owner or an admin may answer it.");
    if (askedAt !== undefined && Date.parse(askedAt) !== job.updated_at)
      throw new DispatchError("CONFLICT", "That question has been answered already.");
    const input = await this.parts.table.inputOf(id);
    const { question = { question: "" } } = await this.#whole(id);
    const answered = JSON.stringify({
      ...input,
      journal: [...(input?.journal ?? []), { key: answerKey(question), result: answer }],
    });
    return this.#move(
      job,
      "awaiting_input",
      { state: "queued", expires_at: null, input: answered },
      { event: "answered", by: caller.name },
    );
  }

  /** A running job is told to stop by whichever process runs it, and this waits a moment for that. */
  async cancel(caller: Viewer, id: string, body?: unknown): Promise<Job> {
    const reason = reasonShape.parse(body).reason || undefined;
    const job = await this.#head(caller, id);
    if (!isOwnerOrAdmin(caller, job)) throw forbidden("Only the job's owner or an admin may cancel it.");
    if (hasEnded(job)) throw new DispatchError("CONFLICT", `The job has ended already: it is ${job.state}.`);
    const changes = job.state === "running" ? { cancel_requested: 1 } : cancellationOf(job);
    const changed = await this.parts.table.change(job, changes, await this.#act("cancelled", caller, job, reason));
    return changed ? this.get(caller, id, { waitMs: CANCEL_WAIT_MS }) : this.cancel(caller, id, body);
  }

  /** An admin may always deny. Where there is a `by`, it alone says who may approve. */
  async #requireDecider(caller: Caller, job: JobHead, approves: boolean): Promise<void> {
    if (caller.admin && !approves) return;
    const admits = await this.parts.approvers.approverCheckFor(job.id);
    if (admits ? await admits(caller) : caller.admin) return;
    if (!admits) throw forbidden("Only an admin may approve or deny this call.");
    if (job.owner === caller.name) throw forbidden("Someone else has to decide on your own call. You may cancel it.");
    if (!this.parts.targets.find(job)?.isUnchanged) throw this.parts.targets.outage(job) ?? changedSince(job);
    throw forbidden(`The "approval" of "${job.skill}" does not admit you as its approver. You may deny the call.`);
  }

  /** For the call log, which must not get a private value by way of the reason. */
  async #act(event: JobAction["event"], { name }: Caller, job: JobHead, reason?: string): Promise<JobAction> {
    const input = reason ? await this.parts.table.inputOf(job.id) : undefined;
    const names = this.parts.targets.find(job)?.skill.unlogged ?? new Set();
    return {
      event,
      by: name,
      reason: reason && replaceAll(reason, encodedForms(stringsUnder(input?.args ?? {}, names))),
    };
  }

  async #maySee(caller: Viewer, job: JobHead): Promise<boolean> {
    if (isOwnerOrAdmin(caller, job)) return true;
    const admits = caller.seesOwnOnly ? undefined : await this.parts.approvers.approverCheckFor(job.id);
    return (await admits?.(caller)) ?? false;
  }

  /** Where this process lacks the skill as it was called, the one that took the call in may still have it. */
  async #mayStillRun(job: JobHead): Promise<boolean> {
    const { store, targets } = this.parts;
    if (targets.find(job)?.isUnchanged) return true;
    return job.process !== store.process && store.run((_, backend) => backend.isAlive(job.process));
  }

  async #head(caller: Viewer, id: string): Promise<JobHead> {
    const job = await this.parts.table.find(id);
    if (!job || !(await this.#maySee(caller, job))) throw notFound(id);
    if (!awaitsPerson(job) || (job.expires_at ?? Infinity) > Date.now()) return job;
    return (await this.parts.table.change(job, ...expiry(job))) ?? this.#head(caller, id);
  }

  async #whole(id: string, seesInner = false): Promise<Job> {
    const row = await this.parts.reader.wholeRow(id);
    if (!row) throw notFound(id);
    return jobOf(seesInner ? { ...row, is_inner: 0 } : row);
  }

  /** Answers with the job as this change left it, though it may be running by then. */
  async #move(job: JobHead, from: JobState, changes: Partial<JobRow>, act: JobAction): Promise<Job> {
    if (job.state !== from) throw new DispatchError("CONFLICT", `The job is ${job.state}, not ${from}.`);
    const values = await this.parts.reader.wholeRow(job.id);
    const moved = values && (await this.parts.table.change(job, changes, act));
    if (!moved) throw new DispatchError("CONFLICT", `The job is no longer ${from}.`);
    return jobOf({ ...values, ...changes, ...moved });
  }
}
