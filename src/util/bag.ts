export interface BagEntry<Item> {
  readonly item: Item;
  /** -1 once it has been removed. */
  index: number;
}

/**
 * An unordered collection for items that are added and removed on every call. A Set is slower here: each hash table
 * that it outgrows keeps the next one alive, so the garbage collector has to copy calls that have already ended.
 */
export class Bag<Item> {
  readonly #entries: BagEntry<Item>[] = [];

  get size(): number {
    return this.#entries.length;
  }

  items(): Item[] {
    return this.#entries.map(({ item }) => item);
  }

  add(item: Item): BagEntry<Item> {
    const entry = { item, index: this.#entries.length };
    this.#entries.push(entry);
    return entry;
  }

  remove(entry: BagEntry<Item>): void {
    if (entry.index < 0) return;
    const last = this.#entries.pop() as BagEntry<Item>;
    if (last !== entry) this.#entries[entry.index] = last;
    last.index = entry.index;
    entry.index = -1;
  }
}
