export interface Place<Item> {
  readonly item: Item;
  /** -1 once it has been removed. */
  index: number;
}

/**
 * Items that come and go with every call, in no order. A Set would do, but each table that it outgrows keeps the next
 * alive, and with it calls that have ended, which the garbage collector then has to move. With Sets, a trivial call with a
 * hook took 1.7 times as long in the library.
 */
export class Roster<Item> {
  readonly #places: Place<Item>[] = [];

  get size(): number {
    return this.#places.length;
  }

  items(): Item[] {
    return this.#places.map(({ item }) => item);
  }

  add(item: Item): Place<Item> {
    const place = { item, index: this.#places.length };
    this.#places.push(place);
    return place;
  }

  remove(place: Place<Item>): void {
    if (place.index < 0) return;
    const last = this.#places.pop() as Place<Item>;
    if (last !== place) this.#places[place.index] = last;
    last.index = place.index;
    place.index = -1;
  }
}
