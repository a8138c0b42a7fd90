import { isThenable } from "./async.ts";

const warn = (error: unknown) => process.emitWarning(error instanceof Error ? error : String(error));

/** Listeners of one kind of event. One that throws or rejects reaches neither the emitter nor the other listeners. */
export class Listeners<T = void> {
  readonly #entries = new Set<{ listener: (event: T) => unknown }>();
  #next?: Promise<T>;

  constructor(private readonly onError: (error: unknown) => void = warn) {}

  add(listener: (event: T) => unknown): () => void {
    const entry = { listener };
    this.#entries.add(entry);
    return () => void this.#entries.delete(entry);
  }

  /** Resolves at the next event. */
  next(): Promise<T> {
    this.#next ??= new Promise((resolve) => {
      const stop = this.add((event) => {
        stop();
        this.#next = undefined;
        resolve(event);
      });
    });
    return this.#next;
  }

  emit(event: T): void {
    for (const { listener } of this.#entries) {
      try {
        const returned = listener(event);
        if (isThenable(returned)) returned.then(undefined, this.onError);
      } catch (error) {
        this.onError(error);
      }
    }
  }
}
