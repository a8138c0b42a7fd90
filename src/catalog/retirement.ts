import type { Loadable } from "../core/registry/loadable.ts";
import type { Slot } from "./slot.ts";
import { servingIn } from "./slot.ts";

/** Lets go of the skills and hooks that no slot has any more, each after its last call. */
export class Retirement {
  readonly #alive = new Set<Loadable>();
  readonly #pending = new Set<Promise<unknown>>();

  track<Item extends Loadable>(item: Item): Item {
    this.#alive.add(item);
    return item;
  }

  keepOnly(slots: Slot[]): void {
    const used = new Set<Loadable | undefined>();
    for (const slot of slots) used.add(slot.latest).add(servingIn(slot));
    for (const item of this.#alive) if (!used.has(item)) this.retire(item);
  }

  retire(item: Loadable): void {
    if (this.#alive.delete(item)) this.#follow(item.retire());
  }

  /** Runs `work` once all that is retiring now has been let go. */
  afterwards(work: () => Promise<unknown>): void {
    this.#follow(this.settled().then(work));
  }

  async settled(): Promise<void> {
    await Promise.all(this.#pending);
  }

  #follow(work: Promise<unknown>): void {
    const pending = work.finally(() => this.#pending.delete(pending));
    this.#pending.add(pending);
  }
}
