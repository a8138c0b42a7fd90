import { setTimeout as sleep } from "node:timers/promises";
import { DispatchError } from "../../../core/call/errors.ts";
import type { SkillWorker } from "./skill-worker.ts";

const WAIT_MS = 10_000;
const POLL_MS = 20;

/** Limits the number of workers. When every slot is taken, the worker that has been idle longest is evicted. */
export class WorkerSlots {
  readonly #workers = new Set<SkillWorker>();

  constructor(private readonly limit: number) {}

  /** Calls `start` once a slot is free. */
  async acquire(start: () => SkillWorker): Promise<SkillWorker> {
    const deadline = performance.now() + WAIT_MS;
    let evicted: SkillWorker | undefined;
    while (this.#workers.size >= this.limit) {
      if (performance.now() > deadline) {
        const message = `All ${this.limit} workers are busy. Try again, or raise SKILLS_MAX_WORKERS.`;
        throw new DispatchError("OVERLOADED", message, { retryAfterSeconds: 1 });
      }
      if (!evicted || !this.#workers.has(evicted)) evicted = this.#evictIdlest();
      await sleep(POLL_MS);
    }
    const worker = start();
    this.#workers.add(worker);
    void worker.exited.then(() => this.#workers.delete(worker));
    return worker;
  }

  /** Skips a worker that has only just loaded, since it is about to get the call that it was started for. */
  #evictIdlest(): SkillWorker | undefined {
    const [idlest] = [...this.#workers].filter(({ idleMs }) => idleMs > POLL_MS).sort((a, b) => b.idleMs - a.idleMs);
    idlest?.retire();
    return idlest;
  }
}
