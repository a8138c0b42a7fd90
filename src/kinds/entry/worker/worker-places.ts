import { setTimeout as sleep } from "node:timers/promises";
import { DispatchError } from "../../../core/call/errors.ts";
import type { SkillWorker } from "./skill-worker.ts";

const WAIT_MS = 10_000;
const LOOK_MS = 20;

/** Bounds the workers of a service. When all places are taken, the worker that has been idle longest gives up its own. */
export class WorkerPlaces {
  readonly #workers = new Set<SkillWorker>();

  constructor(private readonly limit: number) {}

  /** Calls `start` once there is a place. */
  async take(start: () => SkillWorker): Promise<SkillWorker> {
    const giveUpAt = performance.now() + WAIT_MS;
    let leaving: SkillWorker | undefined;
    while (this.#workers.size >= this.limit) {
      if (performance.now() > giveUpAt) {
        const message = `All ${this.limit} workers are busy. Try again, or raise SKILLS_MAX_WORKERS.`;
        throw new DispatchError("OVERLOADED", message, { retryAfterSeconds: 1 });
      }
      if (!leaving || !this.#workers.has(leaving)) leaving = this.#retireIdlest();
      await sleep(LOOK_MS);
    }
    const worker = start();
    this.#workers.add(worker);
    void worker.exited.then(() => this.#workers.delete(worker));
    return worker;
  }

  /** One that has only just loaded is about to get the call that it was started for. */
  #retireIdlest(): SkillWorker | undefined {
    const [idlest] = [...this.#workers].filter(({ idleMs }) => idleMs > LOOK_MS).sort((a, b) => b.idleMs - a.idleMs);
    idlest?.retire();
    return idlest;
  }
}
