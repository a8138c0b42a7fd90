import type { RunningJob } from "../core/call.ts";
import type { Dispatch } from "../core/dispatch.ts";
import { DispatchError } from "../core/errors.ts";
import type { Layer } from "../core/layer.ts";
import { approvalFingerprint, isSafeToRepeat } from "../core/reach.ts";
import type { Skill } from "../core/skill.ts";
import type { Progress } from "../core/types.ts";
import { View } from "../core/view.ts";
import type { JobIntake } from "./job-intake.ts";
import type { JobParts } from "./job-parts.ts";
import { ending, INTERRUPTED, inputOf } from "./job-table.ts";
import type { JobRow } from "./tables.ts";

const PROGRESS_MS = 200;
/** A program may register its skills a moment after it has started. */
const REGISTERING_MS = 5000;
/** A job that brings its process down must not do so for ever. */
const MAX_ATTEMPTS = 10;

/** What becomes of a job whose run was cut off. Only one with no side effects is safe to run again. */
export const afterInterruption = (row: JobRow): Partial<JobRow> =>
  row.read_only && !row.cancel_requested && row.attempts < MAX_ATTEMPTS
    ? { state: "queued" }
    : ending("interrupted", "INTERRUPTED", INTERRUPTED);

/** Claims queued jobs, and runs each through dispatch. */
export class JobRunner {
  /** From before a job is claimed until its outcome is stored. */
  readonly held = new Map<string, { skill: string; controller: AbortController }>();
  /** By skill, the jobs that stay queued because the skill's `concurrency` is used up. */
  readonly #deferred = new Map<string, Set<string>>();
  readonly #runs = new Set<Promise<void>>();
  readonly #startedAt = performance.now();
  #pulling?: Promise<void>;
  #pullAgain = false;

  constructor(
    private readonly parts: JobParts,
    private readonly intake: JobIntake,
    private readonly dispatch: Dispatch,
  ) {
    parts.store.notices.add(({ id, state, cancel }) => {
      if (cancel) this.cancel(id);
      if (state === "queued") this.pull();
    });
  }

  cancel(id: string): void {
    const message = "The job was cancelled while it ran. It may have done part of its work.";
    this.held.get(id)?.controller.abort(new DispatchError("CANCELLED", message));
  }

  pull(): void {
    const free = this.parts.settings.jobConcurrency - this.held.size;
    this.#pullAgain = this.#pulling !== undefined;
    if (this.#pulling || free <= 0 || this.dispatch.closing) return;
    const hint = { manifest: this.parts.settings.manifestName, busySkills: [...this.#deferred.keys()] };
    this.#pulling = this.parts.store
      .run((_, backend) => backend.handOut(free, (id) => this.#take(id), hint))
      .catch(() => {})
      .then(() => {
        this.#pulling = undefined;
        if (this.#pullAgain) setImmediate(() => this.pull());
      });
  }

  /** Resolves once the outcome of every job that began has been stored. */
  async settled(): Promise<void> {
    await this.#pulling;
    await Promise.all(this.#runs);
  }

  /** False leaves the job for later, or for another process. */
  async #take(id: string): Promise<boolean> {
    const { table, store } = this.parts;
    const queued = await table.find(id);
    if (queued?.state !== "queued") return true;
    if (this.held.has(id) || this.dispatch.closing || queued.manifest !== this.parts.settings.manifestName)
      return false;
    const found = this.intake.resolve(queued);
    if (!found) return this.#giveUpOn(queued);
    const { skill } = queued;
    const running = [...this.held.values()].filter((other) => other.skill === skill);
    if (running.length >= (found.skill.record.concurrency ?? Infinity)) {
      this.#deferred.set(skill, (this.#deferred.get(skill) ?? new Set<string>()).add(id));
      return false;
    }
    const controller = new AbortController();
    this.held.set(id, { skill, controller });
    let claimed: JobRow | undefined;
    try {
      claimed = await table.change(queued, {
        state: "running",
        process: store.process,
        attempts: queued.attempts + 1,
        question: null,
        read_only: Number(isSafeToRepeat(found.skill, found.layer)),
      });
    } finally {
      if (!claimed) void this.#letGo(id, skill);
    }
    if (!claimed) return true;
    const run = this.#run(claimed, controller.signal).finally(() => {
      this.#runs.delete(run);
      void this.#letGo(id, skill);
    });
    this.#runs.add(run);
    return true;
  }

  /** Fails a job whose skill is gone, unless this process or the one that took it in may still have that skill. */
  async #giveUpOn(row: JobRow): Promise<boolean> {
    const { table, store } = this.parts;
    if (performance.now() - this.#startedAt < REGISTERING_MS) return false;
    if (row.process !== store.process && (await store.run((_, backend) => backend.isAlive(row.process)))) return false;
    const removed = ending("failed", "UNKNOWN_TOOL", `"${row.skill}" was removed before the job ran.`);
    return (await table.change(row, removed)) !== undefined;
  }

  /** Gives the place to a job that was waiting for this skill, and then looks for more. */
  async #letGo(id: string, skill: string): Promise<void> {
    this.held.delete(id);
    const waiting = this.#deferred.get(skill) ?? new Set();
    for (const next of [...waiting]) {
      waiting.delete(next);
      await this.#take(next).catch(() => {});
      if (this.held.has(next) || waiting.has(next) || this.dispatch.closing) break;
    }
    if (this.#deferred.get(skill)?.size === 0) this.#deferred.delete(skill);
    this.pull();
  }

  async #run(row: JobRow, signal: AbortSignal): Promise<void> {
    const { table, store } = this.parts;
    let progress = row.progress;
    let timer: NodeJS.Timeout | undefined;
    const storeProgress = async () => {
      await table.change(row, { progress }).catch(() => {});
      timer = undefined;
    };
    const onProgress = (latest: Progress) => {
      progress = JSON.stringify(latest);
      timer ??= setTimeout(storeProgress, PROGRESS_MS);
    };
    const changes = await this.#outcome(row, signal, onProgress);
    clearTimeout(timer);
    // A process that was wrongly taken for dead still knows the true outcome.
    await store.persist(
      async () =>
        (await table.change(row, { ...changes, progress })) ??
        (changes.result && table.change({ ...row, state: "interrupted" }, { ...changes, error: null })),
    );
  }

  async #outcome(row: JobRow, signal: AbortSignal, onProgress: (progress: Progress) => void): Promise<Partial<JobRow>> {
    const { settings } = this.parts;
    const { args, toolIds, answers, depth, ...request } = inputOf(row);
    const approved = request.approved || row.decision !== null;
    const found = this.intake.resolve(row);
    if (!found || (approved && approvalFingerprint(found.skill, found.layer) !== row.fingerprint)) {
      return ending("failed", "CONFLICT", `"${row.skill}" changed before the job ran. Call it again.`);
    }
    const job: RunningJob = { id: row.id, answers };
    const view = this.#view(found, request.caller.scope, toolIds);
    const outcome = await this.dispatch.call(found.skill.id, args, {
      ...request,
      view,
      approved,
      depth,
      signal,
      onProgress,
      job,
      timeoutMs: settings.jobTimeoutMs,
    });
    if (outcome.ok) return { state: "succeeded", result: JSON.stringify(outcome.result) };
    const error = JSON.stringify(outcome.error);
    if (signal.aborted) return { state: "cancelled", error };
    if (job.question)
      return {
        state: "awaiting_input",
        question: JSON.stringify(job.question),
        expires_at: Date.now() + settings.approvalSeconds * 1000,
      };
    if (this.dispatch.closing && outcome.error.code === "OVERLOADED") return { state: "queued" };
    return this.dispatch.closing && outcome.error.code === "CANCELLED"
      ? afterInterruption(row)
      : { state: "failed", error };
  }

  /** The job's own skill, and for a nested agent, no more than its caller saw. */
  #view(
    { skill, layer }: { skill: Skill; layer: Layer },
    scope: string | undefined,
    toolIds: string[] | undefined,
  ): View {
    const seen = this.parts.registry.scope(scope).view().narrow(toolIds);
    const family = layer.find(skill.record.name);
    return !family || seen.find(family.name) === family ? seen : new View([...seen.families, family]);
  }
}
