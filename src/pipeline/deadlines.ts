import type { Lifetime } from "../core/lifetime.ts";

const ARM_AFTER_MS = 25;

/** Work that is held to a deadline. */
export interface Timed {
  /** On the clock of `performance.now()`. */
  deadline: number;
  /** Its caller's hang-up is followed once the work has lasted a moment. */
  lifetime: Lifetime;
  expire(): void;
}

/**
 * Most calls end within a few milliseconds, so a timer and a hang-up listener are set only for those that are still
 * running after that.
 */
export class Deadlines {
  readonly #timers = new Map<Timed, NodeJS.Timeout>();
  readonly #unarmed = new Set<Timed>();
  #sweep?: NodeJS.Timeout;

  start(work: Timed): void {
    if (work.deadline - performance.now() <= ARM_AFTER_MS) return void this.#arm(work);
    this.#unarmed.add(work);
    this.#sweep ??= setTimeout(() => this.#armAll(), ARM_AFTER_MS);
  }

  stop(work: Timed): void {
    if (this.#unarmed.delete(work)) return;
    clearTimeout(this.#timers.get(work));
    this.#timers.delete(work);
  }

  #armAll(): void {
    this.#sweep = undefined;
    for (const work of this.#unarmed) this.#arm(work);
  }

  #arm(work: Timed): void {
    this.#unarmed.delete(work);
    this.#timers.set(
      work,
      setTimeout(() => work.expire(), Math.max(1, Math.ceil(work.deadline - performance.now()))),
    );
    work.lifetime.followCaller();
  }
}
