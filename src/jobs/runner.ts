import { DispatchError } from "../core/call/errors.ts";
import { isReadOnly, isSafeToRepeat } from "../core/registry/reach.ts";
import type { JobRow } from "../store/tables.ts";
import type { RunControl } from "./dispatch-job.ts";
import type { JobParts, JobPipeline } from "./parts.ts";
import { PinnedJobs } from "./pinned-jobs.ts";
import type { Queue } from "./queue.ts";
import type { JobHead } from "./row.ts";
import { runJob } from "./run-job.ts";
import { type Slot, Slots } from "./slots.ts";

/** Asks the queue for jobs while a slot is free, and claims and runs them. */
export class JobRunner {
  readonly slots: Slots;
  readonly pinned: PinnedJobs;
  readonly #runs = new Set<Promise<void>>();
  #followsQueue = false;
  #pulling?: Promise<void>;
  /** Something happened during a pull, which may have missed it. */
  #pullAgain = false;

  constructor(
    private readonly parts: JobParts,
    private readonly pipeline: JobPipeline,
    private readonly queue: Queue,
  ) {
    this.slots = new Slots(parts, pipeline);
    this.pinned = new PinnedJobs(parts, (job) => this.#startPinned(job));
    parts.registry.root.changes.add(() => void this.pinned.checkAll().catch(() => {}));
    parts.store.notices.add(({ id, state, cancel }) => {
      if (cancel) this.cancel(id);
      if (state === "queued") this.#pull();
    });
  }

  /** Until then, it runs only the workflows that are called in this process. */
  followQueue(): void {
    this.#followsQueue = true;
  }

  /**
   * Stores a job as running here, and runs it at once. Its caller has been let in and waits for it, so it takes none of the
   * queue's room. `add` gives false if it stored nothing.
   */
  async runNow(
    job: JobRow,
    add: () => Promise<boolean>,
    caller: Pick<RunControl, "onProgress" | "isAwaited">,
  ): Promise<{ run?: Promise<void> }> {
    const slot = { job, controller: new AbortController(), waitsFor: 1 };
    this.slots.taken.set(job.id, slot);
    let isAdded = false;
    try {
      isAdded = await add();
    } finally {
      if (!isAdded) this.slots.taken.delete(job.id);
    }
    if (!isAdded) return {};
    return {
      run: this.#run(slot, job, {
        input: Promise.resolve(JSON.parse(job.input as string)),
        ...caller,
      }),
    };
  }

  cancel(id: string): void {
    const message = "The job was cancelled while it ran. It may have done part of its work.";
    this.slots.taken.get(id)?.controller.abort(new DispatchError("CANCELLED", message));
  }

  /** Looks for jobs that have become due, that another process passed over, or whose notice was lost. */
  async poll(): Promise<void> {
    await this.parts.store.run(async (_, backend) => this.queue.maintain?.(backend)).finally(() => this.#pull());
    await this.pinned.checkAll();
  }

  /** Resolves once the outcome of every job that began has been stored. */
  async settled(): Promise<void> {
    await this.#pulling;
    while (this.#runs.size > 0) await Promise.all(this.#runs);
  }

  #releaseSlot(slot: Slot): () => void {
    slot.waitsFor++;
    this.#pull();
    return () => slot.waitsFor--;
  }

  #pull(): void {
    this.#pullAgain = this.#pulling !== undefined;
    if (!this.#followsQueue || this.#pulling || this.slots.free === 0) return;
    this.#pulling = this.parts.store
      .run(async (_, backend) => {
        if (backend.holdsLivenessLock) await this.queue.deliver(backend, this.slots, (job) => this.#start(job));
      })
      .catch(() => {})
      .then(() => {
        this.#pulling = undefined;
        if (this.#pullAgain) setImmediate(() => this.#pull());
      });
  }

  /** It goes ahead of the queue, since a server is waiting for it. */
  #startPinned(job: JobHead): boolean {
    if (!this.#followsQueue || this.pipeline.isClosing() || this.slots.taken.has(job.id)) return false;
    // While its server is being replaced, a run would only put it back in the queue, for any process to take.
    if (this.parts.targets.outage(job)) return false;
    const starting = this.#start(job)
      .catch(() => {})
      .finally(() => this.#runs.delete(starting));
    this.#runs.add(starting);
    return true;
  }

  /** Does nothing if another process claims the job first. */
  async #start(job: JobHead): Promise<void> {
    const target = this.parts.targets.find(job);
    const slot = { job, controller: new AbortController(), waitsFor: 0 };
    this.slots.taken.set(job.id, slot);
    // It cannot change while the job stays queued, so it is read beside the claim.
    const input = this.parts.table.inputOf(job.id);
    // Only a run awaits it, and the claim may fail.
    input.catch(() => {});
    let claimed: JobHead | undefined;
    try {
      claimed = await this.parts.table.change(job, {
        state: "running",
        process: this.parts.store.process,
        attempts: job.attempts + 1,
        question: null,
        progress: null,
        expires_at: null,
        ...(target?.skill.code.steps && !job.workflow_phase && { workflow_phase: "steps" }),
        ...(target && {
          read_only: Number(isReadOnly(target.skill, target.layer)),
          idempotent: Number(isSafeToRepeat(target.skill, target.layer)),
        }),
      });
    } finally {
      if (!claimed) this.slots.taken.delete(job.id);
    }
    if (claimed) void this.#run(slot, claimed, { input });
  }

  #run(slot: Slot, job: JobHead, given: Omit<RunControl, "signal" | "releaseSlot">): Promise<void> {
    const control = { ...given, signal: slot.controller.signal, releaseSlot: () => this.#releaseSlot(slot) };
    const run = runJob(this.parts, this.pipeline, job, control).finally(() => {
      this.#runs.delete(run);
      this.slots.taken.delete(job.id);
      this.#pull();
    });
    this.#runs.add(run);
    return run;
  }
}
