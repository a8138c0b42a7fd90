import { setImmediate as nextTurn } from "node:timers/promises";
import type { Backend } from "../store/backend.ts";
import type { Database } from "../store/tables.ts";
import { firstOfEachLane, frontOfLane } from "./lanes.ts";
import { allEnded, type Queue, type Start } from "./queue.ts";
import type { JobHead } from "./row.ts";
import type { Slots } from "./slots.ts";

const MANY_LANES = 50;

/** The queue on SQLite, which is the jobs' own table. */
export class EmbeddedQueue implements Queue {
  /** By caller, when its latest job was started. Kept while jobs wait, so that callers take turns. */
  readonly #lastServed = new Map<string, number>();
  /** Where thousands of users wait, looking at them all for each job would take longer than the jobs. The next is last. */
  #round: JobHead[] = [];

  constructor(private readonly manifest: string) {}

  async enqueue(): Promise<void> {}

  /** Jobs are chosen one by one, and claimed together. */
  async deliver({ db }: Backend, slots: Slots, start: Start): Promise<void> {
    while (slots.free > 0) {
      const isInRound = this.#round.findLast((job) => slots.admits(job)) !== undefined;
      const next = isInRound ? () => this.#nextInRound(slots) : await this.#turns(db, slots);
      const claims: Promise<void>[] = [];
      while (slots.free > 0) {
        const job = next();
        if (!job) break;
        this.#lastServed.set(job.owner, performance.now());
        claims.push(start(job));
      }
      if (claims.length === 0) return;
      await allEnded(claims);
      await nextTurn();
    }
  }

  /** The caller with the fewest jobs running goes first, and among equals the one that was served longest ago. */
  async #turns(db: Database, slots: Slots): Promise<() => JobHead | undefined> {
    const running = ({ owner }: JobHead) => slots.heldBy(owner);
    const lastServed = ({ owner }: JobHead) => this.#lastServed.get(owner) ?? 0;
    const inTurn = (a: JobHead, b: JobHead) =>
      running(a) - running(b) || lastServed(a) - lastServed(b) || a.created_at - b.created_at;
    const firsts = (await firstOfEachLane(db, this.manifest)).sort(inTurn);
    const waiting = new Set(firsts.map(({ owner }) => owner));
    for (const owner of this.#lastServed.keys()) if (!waiting.has(owner)) this.#lastServed.delete(owner);
    this.#round = firsts.length > MANY_LANES ? firsts.toReversed() : [];
    if (this.#round.length > 0) return () => this.#nextInRound(slots);

    const lanes = firsts.filter((first) => slots.admits(first));
    const depth = Math.ceil(slots.free / lanes.length);
    const jobs = depth > 1 ? (await Promise.all(lanes.map((first) => frontOfLane(db, first, depth)))).flat() : lanes;
    return () => {
      const job = jobs.sort(inTurn).find((each) => slots.admits(each));
      // A caller with fewer jobs running may have more waiting than were read.
      return job && lanes.every((first) => running(first) >= running(job)) ? job : undefined;
    };
  }

  #nextInRound(slots: Slots): JobHead | undefined {
    let job = this.#round.pop();
    while (job && !slots.admits(job)) job = this.#round.pop();
    return job;
  }
}
