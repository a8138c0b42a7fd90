/** Shared resources by key. Each is closed when its last user releases it. */
export class RefCountedMap<T extends { close(): Promise<void> }> {
  readonly #current = new Map<unknown, { value: T; users: number }>();
  readonly #closing = new Set<Promise<void>>();

  /** If the value is no longer `fresh`, its current users keep it and new users get a new one. */
  acquire(key: unknown, create: () => T, fresh: (value: T) => boolean = () => true) {
    const existing = this.#current.get(key);
    const entry = existing && fresh(existing.value) ? existing : { value: create(), users: 0 };
    this.#current.set(key, entry);
    entry.users++;
    const release = async () => {
      if (--entry.users > 0) return;
      if (this.#current.get(key) === entry) this.#current.delete(key);
      const closing = entry.value.close().finally(() => this.#closing.delete(closing));
      this.#closing.add(closing);
      await closing;
    };
    return { value: entry.value, release };
  }

  /** For shutdown: closes every value, even those still in use. */
  async closeAll(): Promise<void> {
    const values = [...this.#current.values()].map(({ value }) => value.close());
    await Promise.all([...values, ...this.#closing]);
  }
}
