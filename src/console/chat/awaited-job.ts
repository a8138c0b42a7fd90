import { effect, signal } from "@preact/signals";
import type { Job } from "../../core/call/job.ts";
import { isOpen, liveJob } from "../jobs/job-store.ts";
import { tabValue } from "../session.ts";
import { jobsIn, type ShownMessage } from "./messages.ts";

interface Awaiting {
  threadId(): string | undefined;
  /** Undefined while a turn is running. */
  messagesAtRest(): ShownMessage[] | undefined;
  /** `isLatest`: the job is in the thread's last message. */
  onEnded(job: Job, isLatest: boolean): void;
}

/**
 * The job after which this tab has the model go on. A turn holds no connection while its job waits or runs: a browser has
 * only six, and losing one would cancel a job that someone else has approved.
 */
export class AwaitedJob {
  readonly id = signal<string | undefined>(undefined);
  /** The news of a job's end may come twice: as an event, and as a late response. */
  readonly #followed = new Set<string>();

  constructor(private readonly conversation: Awaiting) {
    this.id.value = this.#saved.get();
    effect(() => this.#followIfEnded());
  }

  get #saved() {
    return tabValue<string>(`awaited ${this.conversation.threadId()}`);
  }

  set(jobId: string | undefined): void {
    if (jobId !== undefined && this.#followed.has(jobId)) return;
    this.#saved.set(jobId);
    this.id.value = jobId;
  }

  /** For a turn that has stopped at a job, which may have waited before. */
  setAnew(jobId: string | undefined): void {
    if (jobId !== undefined) this.#followed.delete(jobId);
    this.set(jobId);
  }

  #followIfEnded(): void {
    const messages = this.conversation.messagesAtRest() ?? [];
    const seen = jobsIn(messages).find(({ id }) => id === this.id.value);
    const job = seen && liveJob(seen);
    if (!job || isOpen(job)) return;
    const isLatest = jobsIn(messages.slice(-1)).includes(seen);
    queueMicrotask(() => {
      if (this.#followed.has(job.id)) return;
      this.#followed.add(job.id);
      this.set(undefined);
      this.conversation.onEnded(job, isLatest);
    });
  }
}
