/** Listeners of one kind of event. One that throws reaches neither the emitter nor the other listeners. */
export class Listeners<T = void> {
  readonly #entries = new Set<{ listener: (event: T) => void }>();

  add(listener: (event: T) => void): () => void {
    const entry = { listener };
    this.#entries.add(entry);
    return () => void this.#entries.delete(entry);
  }

  emit(event: T): void {
    for (const { listener } of this.#entries) {
      try {
        listener(event);
      } catch (error) {
        process.emitWarning(error instanceof Error ? error : String(error));
      }
    }
  }
}
