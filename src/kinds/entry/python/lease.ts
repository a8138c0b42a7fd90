import type { Interpreter, PythonCall } from "./interpreter.ts";

/** How long an async function has to end once it is cancelled. */
const GRACE_PERIOD_MS = 1000;

/** An interpreter while it is in use: by one call, or by async calls that share it. */
export class Lease {
  readonly #calls = new Set<PythonCall>();
  #isStuck = false;

  constructor(
    readonly interpreter: Interpreter,
    private readonly isShared: boolean,
    private readonly onEnd: () => void,
  ) {}

  get acceptsCalls(): boolean {
    return this.#calls.size > 0 && !this.#isStuck && this.interpreter.isAlive;
  }

  join(call: PythonCall): void {
    this.#calls.add(call);
  }

  leave(call: PythonCall): void {
    if (!this.#calls.delete(call) || this.#calls.size > 0) return;
    if (this.#isStuck) this.interpreter.kill();
    this.onEnd();
  }

  /** For a call that is aborted while it runs. */
  stop(call: PythonCall): void {
    if (!this.#calls.has(call)) return;
    if (!this.isShared) return void this.#abandon(call);
    this.interpreter.cancel(call);
    setTimeout(() => this.#abandon(call), GRACE_PERIOD_MS).unref();
  }

  /** If the call is still running, the interpreter is killed once its other calls have ended or wait for a person. */
  #abandon(call: PythonCall): void {
    const becomesStuck = !this.#isStuck && this.#calls.has(call);
    this.#isStuck ||= becomesStuck;
    this.leave(call);
    if (becomesStuck) this.#killOnceAllWait();
  }

  #killOnceAllWait(): void {
    if (this.#calls.size === 0) return;
    if ([...this.#calls].every(({ isWaiting }) => isWaiting)) this.interpreter.kill();
    else setTimeout(() => this.#killOnceAllWait(), GRACE_PERIOD_MS).unref();
  }
}
