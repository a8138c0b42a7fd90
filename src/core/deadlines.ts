import type { Call } from "./call.ts";
import { DispatchError } from "./errors.ts";

/**
 * Holds running calls to their deadlines. Most calls end within the turn of the event loop in which they began, so
 * a timer and a hang-up listener are set only for those that are still running after it.
 */
export class Deadlines {
  #recent: Call[] = [];
  readonly #timers = new Map<Call, NodeJS.Timeout>();

  /** Settles with the handler's promise, or as soon as the call is aborted. */
  watch(call: Call, work: PromiseLike<unknown>): Promise<unknown> {
    if (this.#recent.push(call) === 1) setImmediate(() => this.#arm());
    return new Promise((resolve, reject) => {
      call.whenAborted(reject);
      work.then(resolve, reject);
    });
  }

  release(call: Call): void {
    call.end();
    if (this.#timers.size === 0) return;
    clearTimeout(this.#timers.get(call));
    this.#timers.delete(call);
  }

  abortAll(reason: DispatchError): void {
    for (const call of [...this.#recent, ...this.#timers.keys()]) call.abort(reason);
  }

  #arm(): void {
    const calls = this.#recent;
    this.#recent = [];
    for (const call of calls) {
      if (call.ended) continue;
      const expire = () => call.abort(timeout(call));
      this.#timers.set(call, setTimeout(expire, Math.max(1, Math.ceil(call.deadline - performance.now()))));
      call.followCaller();
    }
  }
}

const timeout = ({ skill, timeoutMs }: Call) =>
  new DispatchError(
    "TIMEOUT",
    `"${skill.record.name}" did not finish within ${timeoutMs} ms and was told to stop. It may have done part of its work.`,
  );
