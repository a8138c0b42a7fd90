/**
 * Shares a limited number of slots, none of which can be taken back. A caller may hold three for each that is still
 * free, so one alone gets three quarters, the next three quarters of the rest, and a newcomer finds room.
 */
export class FairShare {
  constructor(private readonly isOnlyCaller: (name: string) => boolean) {}

  /** False while nobody can be over their share, so that what they hold need not be counted. */
  isTight(taken: number, limit: number): boolean {
    return !this.#fits(taken, limit - taken);
  }

  /** Whether a caller who has `held` of the `taken` slots may have another. */
  allows(caller: string, { held, taken, limit }: { held: number; taken: number; limit: number }): boolean {
    return taken < limit && (this.#fits(held, limit - taken) || this.isOnlyCaller(caller));
  }

  /** The same, where there is a list of the slots that are taken. */
  allowsAmong<Slot>(caller: string, slots: Iterable<Slot>, holderOf: (slot: Slot) => string, limit: number) {
    const holders = Array.from(slots, holderOf);
    const held = holders.filter((holder) => holder === caller).length;
    return this.allows(caller, { held, taken: holders.length, limit });
  }

  #fits(held: number, free: number): boolean {
    return held < 3 * free;
  }
}
