import type { Invocation } from "../../../core/call/runner.ts";
import type { Interpreter } from "./interpreter.ts";

/** How long an async function has to end once it is cancelled. */
const WIND_DOWN_MS = 1000;

/** An interpreter while it is in use: by one call, or by async calls that share it. */
export class Lease {
  readonly #calls = new Set<Invocation>();
  #isStuck = false;

  constructor(
    readonly interpreter: Interpreter,
    private readonly isShared: boolean,
    private readonly onEnd: () => void,
  ) {}

  get takesCalls(): boolean {
    return this.#calls.size > 0 && !this.#isStuck && this.interpreter.isAlive;
  }

  join(call: Invocation): void {
    this.#calls.add(call);
  }

  leave(call: Invocation): void {
    if (!this.#calls.delete(call) || this.#calls.size > 0) return;
    if (this.#isStuck) this.interpreter.kill();
    this.onEnd();
  }

  /** For a call that is aborted while it runs. */
  stop(call: Invocation): void {
    if (!this.#calls.has(call)) return;
    if (!this.isShared) return void this.#giveUpOn(call);
    this.interpreter.cancel(call);
    setTimeout(() => this.#giveUpOn(call), WIND_DOWN_MS).unref();
  }

  /** The interpreter is ended, once the other calls have had their chance. */
  #giveUpOn(call: Invocation): void {
    this.#isStuck ||= this.#calls.has(call);
    this.leave(call);
  }
}
