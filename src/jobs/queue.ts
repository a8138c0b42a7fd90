import type { Backend } from "../store/backend.ts";
import type { Database } from "../store/tables.ts";
import type { JobHead } from "./row.ts";
import type { Slots } from "./slots.ts";

/** Takes a slot at once, and resolves when the claim has been won or lost. Only for a job that `Slots.admits`. */
export type Start = (job: JobHead) => Promise<void>;

/**
 * Chooses which queued job starts next. The jobs' table is the record and the claim is conditional, so a queue may offer
 * a job twice, or one that is no longer queued.
 */
export interface Queue {
  /** Called in the transaction that makes jobs `queued`, each time that they become so. */
  enqueue(backend: Backend, transaction: Database, jobs: JobHead[]): Promise<void>;
  /** Starts jobs that are due, until the slots admit no more of them. Calls do not overlap. */
  deliver(backend: Backend, slots: Slots, start: Start): Promise<void>;
  /** Called in each round of upkeep. */
  maintain?(backend: Backend): Promise<void>;
}

/** Unlike `Promise.all`, it does not leave a claim under way when another has failed. */
export const allEnded = (claims: Promise<void>[]) => Promise.allSettled(claims).then(() => Promise.all(claims));
