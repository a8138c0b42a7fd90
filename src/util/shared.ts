/** Things that several skills use together, each closed when its last user lets go. */
export class Shared<T extends { close(): Promise<void> }> {
  readonly #current = new Map<unknown, { value: T; users: number }>();
  readonly #closing = new Set<Promise<void>>();

  /** A value that is no longer `fresh` stays with those who have it, and new users get a new one. */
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

  /** For shutdown, whoever still holds them. */
  async closeAll(): Promise<void> {
    const values = [...this.#current.values()].map(({ value }) => value.close());
    await Promise.all([...values, ...this.#closing]);
  }
}
