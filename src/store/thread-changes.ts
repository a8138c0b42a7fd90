import type { Caller } from "../core/call/origin.ts";
import { onAbort } from "../util/async.ts";
import type { Store } from "./store.ts";

/** In case a notice is lost, or a process dies with none. */
const POLL_MS = 2000;

/** Tells every process when one of a caller's subagents is interrupted, deleted, paused or free for another run. */
export class ThreadChanges {
  constructor(private readonly store: Store) {}

  announce({ name }: Caller): void {
    this.store.announce({ threadsOf: name });
  }

  /** Returns the undo. */
  watch({ name }: Caller, listener: () => void): () => void {
    const timer = setInterval(listener, POLL_MS);
    const stopListening = this.store.threadNotices.add(({ threadsOf }) => threadsOf === name && listener());
    return () => {
      clearInterval(timer);
      stopListening();
    };
  }

  /** Looks now and after each change, until `look` finds something. Throws the signal's reason if it aborts first. */
  async until<Found>(caller: Caller, signal: AbortSignal, look: () => Promise<Found | undefined>): Promise<Found> {
    let wake = () => {};
    const undo = [this.watch(caller, () => wake()), onAbort(signal, () => wake())];
    try {
      for (;;) {
        const woken = new Promise<void>((resolve) => {
          wake = resolve;
        });
        const found = await look();
        if (found !== undefined) return found;
        signal.throwIfAborted();
        await woken;
      }
    } finally {
      for (const stop of undo) stop();
    }
  }
}
