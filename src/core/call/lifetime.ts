import { onAbort } from "../../util/async.ts";
import { Bag } from "../../util/bag.ts";
import { DispatchError } from "./errors.ts";

/** An abort's reason as one of our errors, so that a parent's timeout stays a timeout in its children. */
export const cancellation = (reason?: unknown): DispatchError =>
  reason instanceof DispatchError ? reason : new DispatchError("CANCELLED", "The caller cancelled the call.");

/** A function lets a surface put off making a signal that most calls never need. */
export type CallerSignal = AbortSignal | Lifetime | (() => Lifetime);

/** How far a call has come, and what stops it. */
export class Lifetime {
  /** The handler was entered, so there may have been side effects. */
  ran = false;
  /** The handler has ended, or is no longer waited for. */
  ended = false;
  abortReason?: DispatchError;
  #onAbort?: Bag<(reason: DispatchError) => void>;
  #controller?: AbortController;
  #unfollow?: () => void;

  constructor(private readonly callerSignal?: CallerSignal) {}

  /** Made on first use. Making one is a large part of what a trivial call costs. */
  get signal(): AbortSignal {
    this.followCaller();
    this.#controller ??= new AbortController();
    if (this.abortReason) this.#controller.abort(this.abortReason);
    return this.#controller.signal;
  }

  /** From now on, the caller's hang-up aborts this call. */
  followCaller(): void {
    if (this.#unfollow || this.ended) return;
    const signal = typeof this.callerSignal === "function" ? this.callerSignal() : this.callerSignal;
    this.#unfollow =
      signal instanceof Lifetime
        ? signal.whenAborted((reason) => this.abort(reason))
        : onAbort(signal, () => this.abort(cancellation(signal?.reason)));
  }

  /** Like listening to `signal`, without making one. Returns the undo. */
  whenAborted(listener: (reason: DispatchError) => void): () => void {
    if (this.abortReason) listener(this.abortReason);
    this.#onAbort ??= new Bag();
    const listeners = this.#onAbort;
    const entry = listeners.add(listener);
    return () => listeners.remove(entry);
  }

  abort(reason: DispatchError): void {
    if (this.abortReason || this.ended) return;
    this.abortReason = reason;
    for (const listener of this.#onAbort?.items() ?? []) listener(reason);
    this.#controller?.abort(reason);
  }

  end(): void {
    this.ended = true;
    this.#unfollow?.();
  }
}
