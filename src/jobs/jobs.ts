import { DispatchError } from "../core/call/errors.ts";
import { awaitsPerson, hasEnded, isSuspended, JOB_STATES, type Job, type JobState } from "../core/call/job.ts";
import { answerKey } from "../core/call/journal.ts";
import type { Caller } from "../core/call/origin.ts";
import { toJson } from "../core/values/json-value.ts";
import type { JobNotice } from "../store/backend.ts";
import { onAbort, within } from "../util/async.ts";
import { mapParallel } from "../util/parallel.ts";
import { actOf, forbidden, isOwnerOrAdmin, move, notFound, visibleJob } from "./actions.ts";
import { withApprovalView } from "./approval-view.ts";
import { decide, denyAll } from "./decisions.ts";
import type { JobParts } from "./parts.ts";
import { PINNED_HEAD_START_MS } from "./pinned-jobs.ts";
import { answerShape, type DecisionFilter, type JobFilter, reasonShape, resumeShape } from "./requests.ts";
import { cancellationOf, ending, isResumable, type JobHead, type JobInput, type Viewer } from "./row.ts";
import type { SentSignal } from "./workflows/signals.ts";
import { stopping } from "./workflows/stop.ts";
import { type Resumption, resumptionOf, withEntry } from "./workflows/wakes.ts";

const POLL_MS = 1000;
const JUDGED_AT_ONCE = 50;
const CANCEL_WAIT_MS = 3000;
/** How many of the calls that wait for an approver are searched by name. */
const MAX_SEARCHED = 10_000;

/** What callers do with jobs. Only a job's owner, its approvers, those who have decided on it and admins can see it. */
export class Jobs {
  /** Set at shutdown, to end every wait. */
  closing = false;

  constructor(private readonly parts: JobParts) {}

  async list(caller: Viewer, filter?: JobFilter): Promise<Job[]> {
    return (await this.page(caller, filter, Infinity)).jobs;
  }

  /** `nextCursor` is the `cursor` of the next page, if there is one. */
  async page(caller: Viewer, { state, q, limit = 100, cursor, since, until }: JobFilter = {}, maxBytes: number) {
    if (state !== undefined && !JOB_STATES.includes(state as JobState)) {
      throw new DispatchError("INVALID_REQUEST", `The state must be one of ${JOB_STATES.join(", ")}.`);
    }
    if (!this.parts.store.exists || q?.includes("\0")) return { jobs: [] };
    const position = cursor === undefined ? undefined : await visibleJob(this.parts, caller, cursor);
    const listsInbox = !caller.admin && !caller.seesOwnOnly && (state ?? "awaiting_approval") === "awaiting_approval";
    const inboxLimit = q ? MAX_SEARCHED : limit + 1;
    const selection = {
      viewer: caller,
      owner: caller.admin ? undefined : caller.name,
      state: state as JobState | undefined,
      q,
      before: position,
      since,
      until,
      alsoIds: listsInbox ? await this.parts.inboxes.waitingFor(caller, inboxLimit, { before: position, until }) : [],
    };
    const { jobs, hasMore } = await this.parts.reader.page(selection, limit, maxBytes);
    const shown = await mapParallel(jobs, JUDGED_AT_ONCE, (job) => withApprovalView(this.parts, caller, job));
    return { jobs: shown, nextCursor: hasMore ? jobs.at(-1)?.id : undefined };
  }

  async isEncrypted(id: string): Promise<boolean> {
    return Boolean((await this.parts.table.find(id))?.is_encrypted);
  }

  decisions(caller: Caller, filter: DecisionFilter) {
    return this.parts.history.page(caller, filter);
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
        const job = await visibleJob(this.parts, caller, id);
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
    const whole = await this.parts.reader.whole(id, caller);
    if (!whole) throw notFound(id);
    return withApprovalView(this.parts, caller, whole);
  }

  async decide(caller: Caller, id: string, approved: boolean, body?: unknown): Promise<Job> {
    const job = await decide(this.parts, caller, id, approved, body);
    // A denial ends a job that has begun only once its steps are undone, which seldom takes long.
    return approved || hasEnded(job) ? job : this.get(caller, id, { waitMs: CANCEL_WAIT_MS });
  }

  /** Gives how many calls were denied. */
  denyAll(admin: Caller, body: unknown): Promise<number> {
    return denyAll(this.parts, admin, body);
  }

  async answer(caller: Viewer, id: string, body: unknown): Promise<Job> {
    const { answer, askedAt } = answerShape.parse(body);
    const job = await visibleJob(this.parts, caller, id);
    if (!isOwnerOrAdmin(caller, job)) throw forbidden("Only the job's owner or an admin may answer it.");
    if (askedAt !== undefined && Date.parse(askedAt) !== job.updated_at)
      throw new DispatchError("CONFLICT", "That question has been answered already.");
    const act = { event: "answered", by: caller.name } as const;
    return move(this.parts, caller, job, "awaiting_input", act, async ({ question = { question: "" } }) => {
      const input = withEntry(await this.parts.table.inputOf(id), { key: answerKey(question), result: answer });
      const run_at = question.isHeld ? Date.now() + PINNED_HEAD_START_MS : null;
      return { state: "queued", expires_at: null, run_at, input };
    });
  }

  /** Has an interrupted job go on: by trying its step again, or with the result that the step turned out to have. */
  async resume(admin: Caller, id: string, body: unknown): Promise<Job> {
    const { step, ...how } = resumeShape.parse(body);
    const job = await visibleJob(this.parts, admin, id);
    if (!admin.admin) throw forbidden("Only an admin may resume a job.");
    if (Object.keys(how).length !== 1)
      throw new DispatchError(
        "INVALID_REQUEST",
        'Send { "retry": true } if the step did not take effect, or its "result" if it did.',
      );
    if (!job.workflow_phase)
      throw new DispatchError("CONFLICT", "This job has no journal of steps, so it cannot be resumed.");
    return move(this.parts, admin, job, "interrupted", { event: "resumed", by: admin.name }, async ({ waitsAt }) => {
      if (step !== undefined && step !== waitsAt?.step)
        throw new DispatchError("CONFLICT", "The job was not interrupted at that step.");
      if (!waitsAt && !how.retry)
        throw new DispatchError("CONFLICT", 'No step has an unknown outcome. Send { "retry": true }.');
      const input = { ...((await this.parts.table.inputOf(id)) as JobInput), attempts: job.attempts };
      const resumed = waitsAt ? withEntry(input, resumptionOf(toJson(how) as Resumption)) : JSON.stringify(input);
      return { state: "queued", error: null, run_at: null, unavailable_since: null, input: resumed };
    });
  }

  /** It reaches the sender's own jobs, or for an admin anyone's. */
  signal({ name: sender, admin }: Caller, name: string, body: unknown, key?: string): Promise<SentSignal> {
    return this.parts.signals.send({ name, body, sender, to: admin ? "all" : [sender], key });
  }

  /** A running job is told to stop by whichever process runs it, and this waits a moment for that. */
  async cancel(caller: Viewer, id: string, body?: unknown): Promise<Job> {
    const reason = reasonShape.parse(body).reason || undefined;
    const job = await visibleJob(this.parts, caller, id);
    if (!isOwnerOrAdmin(caller, job)) throw forbidden("Only the job's owner or an admin may cancel it.");
    if (isResumable(job) && !caller.admin) throw forbidden("The job is interrupted, so only an admin may cancel it.");
    if (hasEnded(job) && !isResumable(job))
      throw new DispatchError("CONFLICT", `The job has ended already: it is ${job.state}.`);
    const isUndoing = job.workflow_phase === "undo" && !hasEnded(job);
    if (isUndoing && caller.admin && (await this.parts.table.isUnreadable(job))) return this.#abandon(caller, job);
    if (isUndoing && !(isSuspended(job) && caller.admin))
      throw new DispatchError("CONFLICT", "The job has been stopped already, and its steps are being undone.");
    const stop = { ...stopping(job.workflow_phase, cancellationOf(job)), ...(isResumable(job) && { error: null }) };
    const changes = job.state === "running" ? { cancel_requested: 1 } : stop;
    const changed = await this.parts.table.change(
      job,
      changes,
      await actOf(this.parts, "cancelled", caller, job, reason),
    );
    return changed ? this.get(caller, id, { waitMs: CANCEL_WAIT_MS }) : this.cancel(caller, id, body);
  }

  /** The way out for a workflow whose key is lost for good, which would otherwise wait for ever to undo its steps. */
  async #abandon(admin: Caller, job: JobHead): Promise<Job> {
    const message = 'The job was cancelled while it could not be decrypted. Nothing was undone: see its "steps".';
    const act = { event: "cancelled", by: admin.name } as const;
    if (!(await this.parts.table.change(job, ending("cancelled", "CANCELLED", message), act)))
      return this.cancel(admin, job.id);
    await this.parts.steps.eraseInputs(job.id);
    return this.get(admin, job.id);
  }
}
