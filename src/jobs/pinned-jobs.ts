// A job may wait while this process keeps something open for it, which no other process can use. So whoever queues such a
// job delays it, and this process takes it meanwhile.

import { hasEnded } from "../core/call/job.ts";
import type { JobParts } from "./parts.ts";
import type { JobHead } from "./row.ts";

/** After this, the process that had the job is taken to be gone. */
export const PINNED_HEAD_START_MS = 5000;

export class PinnedJobs {
  /** By job, what to call if it ends. */
  readonly #pins = new Map<string, Set<() => void>>();
  /** Those that have been taken since they last waited. One that is then told to try later must not be taken at once. */
  readonly #taken = new Set<string>();

  constructor(
    private readonly parts: Pick<JobParts, "store" | "table">,
    /** False if it cannot be started here now. */
    private readonly start: (job: JobHead) => boolean,
  ) {
    parts.store.notices.add(({ id }) => this.#pins.has(id) && void this.#check(id).catch(() => {}));
  }

  /** Returns the undo. */
  pin(id: string, onEnded: () => void): () => void {
    const pins = this.#pins.get(id) ?? new Set();
    this.#pins.set(id, pins.add(onEnded));
    this.#taken.delete(id);
    return () => {
      if (!pins.delete(onEnded) || pins.size > 0) return;
      this.#pins.delete(id);
      this.#taken.delete(id);
    };
  }

  /** Makes up for lost notices. */
  async checkAll(): Promise<void> {
    await Promise.all([...this.#pins.keys()].map((id) => this.#check(id)));
  }

  async #check(id: string): Promise<void> {
    const job = await this.parts.table.find(id);
    if (!job || hasEnded(job)) for (const onEnded of [...(this.#pins.get(id) ?? [])]) onEnded();
    else if (job.state === "awaiting_input") this.#taken.delete(id);
    else if (job.state === "queued" && this.#pins.has(id) && !this.#taken.has(id) && this.start(job))
      this.#taken.add(id);
  }
}
