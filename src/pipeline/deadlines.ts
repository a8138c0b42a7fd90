import type { Lifetime } from "../core/call/lifetime.ts";
import { Bag } from "../util/bag.ts";

const ARM_AFTER_MS = 25;

/** Work that is held to a deadline. */
export interface HasDeadline {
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
  readonly #unarmed = new Bag<() => void>();
  #sweep?: NodeJS.Timeout;

  /** Returns what stops the clock. */
  start(work: HasDeadline): () => void {
    let timer: NodeJS.Timeout | undefined;
    const arm = () => {
      this.#unarmed.remove(entry);
      timer = setTimeout(() => work.expire(), Math.max(1, Math.ceil(work.deadline - performance.now())));
      work.lifetime.followCaller();
    };
    const entry = this.#unarmed.add(arm);
    if (work.deadline - performance.now() <= ARM_AFTER_MS) arm();
    else this.#sweep ??= setTimeout(() => this.#armAll(), ARM_AFTER_MS);
    return () => (timer ? clearTimeout(timer) : this.#unarmed.remove(entry));
  }

  #armAll(): void {
    this.#sweep = undefined;
    for (const arm of this.#unarmed.items()) arm();
  }
}
