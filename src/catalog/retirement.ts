import type { Loadable } from "../core/registry/loadable.ts";
import type { Slot } from "./slot.ts";
import { activeVersion } from "./slot.ts";

/** Releases the skills and hooks that are no longer in any slot, each after its last call. */
export class Retirement {
  readonly #alive = new Set<Loadable>();
  readonly #pending = new Set<Promise<unknown>>();

  track<Item extends Loadable>(item: Item): Item {
    this.#alive.add(item);
    return item;
  }

  keepOnly(slots: Slot[]): void {
    const used = new Set<Loadable | undefined>();
    for (const slot of slots) used.add(slot.latest).add(activeVersion(slot));
    for (const item of this.#alive) if (!used.has(item)) this.retire(item);
  }

  retire(item: Loadable): void {
    if (this.#alive.delete(item)) this.#addPending(item.retire());
  }

  /** Runs `work` once everything that is retiring now has been released. */
  afterReleased(work: () => Promise<unknown>): void {
    this.#addPending(this.settled().then(work));
  }

  async settled(): Promise<void> {
    await Promise.all(this.#pending);
  }

  #addPending(work: Promise<unknown>): void {
    const pending = work.finally(() => this.#pending.delete(pending));
    this.#pending.add(pending);
  }
}
