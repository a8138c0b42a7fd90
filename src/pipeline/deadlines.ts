import type { Call } from "../core/call.ts";
import { DispatchError } from "../core/errors.ts";

const ARM_AFTER_MS = 25;

/**
 * Holds running calls to their deadlines. Most calls end within a few milliseconds, so a timer and a hang-up listener
 * are set only for those that are still running after that.
 */
export class Deadlines {
  readonly #running = new Map<Call, NodeJS.Timeout>();
  readonly #unarmed = new Set<Call>();
  #sweep?: NodeJS.Timeout;

  /** Settles with the handler's promise, or as soon as the call is aborted. */
  watch(call: Call, work: PromiseLike<unknown>): Promise<unknown> {
    if (call.timeoutMs <= ARM_AFTER_MS) this.#arm(call);
    else {
      this.#unarmed.add(call);
      this.#sweep ??= setTimeout(() => this.#armAll(), ARM_AFTER_MS);
    }
    return new Promise((resolve, reject) => {
      call.whenAborted(reject);
      work.then(resolve, reject);
    });
  }

  release(call: Call): void {
    call.end();
    if (this.#unarmed.delete(call) || this.#running.size === 0) return;
    clearTimeout(this.#running.get(call));
    this.#running.delete(call);
  }

  #armAll(): void {
    this.#sweep = undefined;
    for (const call of this.#unarmed) this.#arm(call);
  }

  #arm(call: Call): void {
    this.#unarmed.delete(call);
    this.#running.set(
      call,
      setTimeout(() => call.abort(timeout(call)), Math.max(1, Math.ceil(call.deadline - performance.now()))),
    );
    call.followCaller();
  }
}

const timeout = ({ skill, timeoutMs }: Call) =>
  new DispatchError(
    "TIMEOUT",
    `"${skill.record.name}" did not finish within ${timeoutMs} ms and was told to stop. It may have done part of its work.`,
  );
