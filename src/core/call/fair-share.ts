/**
 * Shares a limited number of places, none of which can be taken back. A caller may hold three for each that is still
 * free, so one alone gets three quarters, the next three quarters of the rest, and a newcomer finds room.
 */
export class FairShare {
  constructor(private readonly isOnlyCaller: (name: string) => boolean) {}

  /** False while nobody can be over their share, so that what they hold need not be counted. */
  isTight(taken: number, limit: number): boolean {
    return !this.#fits(taken, limit - taken);
  }

  /** Whether a caller who has `held` of the `taken` places may have another. */
  allows(caller: string, { held, taken, limit }: { held: number; taken: number; limit: number }): boolean {
    return taken < limit && (this.#fits(held, limit - taken) || this.isOnlyCaller(caller));
  }

  /** The same, where there is a list of the places that are taken. */
  allowsAmong<Place>(caller: string, places: Iterable<Place>, holderOf: (place: Place) => string, limit: number) {
    const holders = Array.from(places, holderOf);
    const held = holders.filter((holder) => holder === caller).length;
    return this.allows(caller, { held, taken: holders.length, limit });
  }

  #fits(held: number, free: number): boolean {
    return held < 3 * free;
  }
}
