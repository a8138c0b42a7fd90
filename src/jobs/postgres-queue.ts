import type { Backend, JobNotice } from "../store/backend.ts";
import { kysely } from "../store/kysely.ts";
import type { Delivery, PostgresBroker } from "../store/postgres-broker.ts";
import { prepared } from "../store/prepared.ts";
import type { Database } from "../store/tables.ts";
import type { Listeners } from "../util/listeners.ts";
import { HeldGroups } from "./held-groups.ts";
import { callerGroup, messagesFor } from "./messages.ts";
import { allEnded, type Queue, type Start } from "./queue.ts";
import { HEAD, type JobHead } from "./row.ts";
import type { Slots } from "./slots.ts";

const ROUNDS_BETWEEN_REPAIRS = 5;

/** Given the state too, the database might scan the whole backlog by it. */
const HEADS = prepared(`select ${HEAD} from skills_jobs where id = any($1)`);

const brokerOf = (backend: Backend) => backend.broker as PostgresBroker;

/** Those of the jobs that are queued, oldest first. */
async function queuedAmong(db: Database, ids: string[]): Promise<JobHead[]> {
  if (ids.length === 0) return [];
  const { rows: jobs } = await db.executeQuery<JobHead>(kysely().CompiledQuery.raw(HEADS, [ids]));
  return jobs.filter(({ state }) => state === "queued").sort((a, b) => a.created_at - b.created_at);
}

/** The queue on PostgreSQL. Each queued job has a message, which the broker delivers to one replica. */
export class PostgresQueue implements Queue {
  readonly #held = new HeldGroups();
  #hasRepaired = false;
  #rounds = 0;
  /** No message is due outside these groups, as far as is known. Finding that out again would scan their backlog. */
  #drainedBut?: string[];

  constructor(notices: Listeners<JobNotice>) {
    notices.add(({ state, owner }) => {
      if (state === "queued" && !this.#drainedBut?.includes(callerGroup(owner))) this.#drainedBut = undefined;
    });
  }

  async enqueue(backend: Backend, transaction: Database, jobs: JobHead[]): Promise<void> {
    // Jobs that lack a message are older, and go first.
    if (!this.#hasRepaired) await this.#repair(backend, transaction, jobs);
    await this.#send(backend, transaction, jobs);
    for (const job of jobs) this.#held.holdForRetry(job);
  }

  async deliver(backend: Backend, slots: Slots, start: Start): Promise<void> {
    while (slots.free > 0) {
      const { ignored, batchSize } = this.#held.nextFetch(slots);
      const isIgnored = new Set(ignored);
      if (this.#drainedBut?.every((group) => isIgnored.has(group))) return;
      // Before the fetch, so that a notice which comes during it is not forgotten.
      this.#drainedBut = ignored;
      const deliveries = await brokerOf(backend).fetch(batchSize, ignored);
      if (deliveries.length === batchSize) this.#drainedBut = undefined;
      else this.#held.keepOnly(isIgnored);
      await this.#settle(backend, deliveries, slots, start);
    }
  }

  async maintain(backend: Backend): Promise<void> {
    if (this.#rounds++ % ROUNDS_BETWEEN_REPAIRS === 0) await this.#reconcile(backend);
    // A message becomes due, or is given back, with no notice.
    this.#drainedBut = undefined;
  }

  async #reconcile(backend: Backend): Promise<void> {
    const stale = await backend.db.transaction().execute((transaction) => this.#repair(backend, transaction));
    brokerOf(backend).remove(stale);
    await this.#held.refresh((ids) => queuedAmong(backend.db, ids));
  }

  /** Starts what it can, and gives the rest back. If it fails, the messages expire and are delivered again. */
  async #settle(backend: Backend, deliveries: Delivery[], slots: Slots, start: Start): Promise<void> {
    const ids = deliveries.map(({ job }) => job);
    const claims: Promise<void>[] = [];
    const early: JobHead[] = [];
    const refused = new Set<string>();
    for (const job of await queuedAmong(backend.db, ids)) {
      if (slots.admits(job)) claims.push(start(job));
      else if ((job.run_at ?? 0) > Date.now()) early.push(job);
      else {
        refused.add(job.id);
        this.#held.hold(job, slots);
      }
    }
    if (refused.size > 0) this.#drainedBut = undefined;
    const messages = (isRefused: boolean) =>
      deliveries.filter(({ job }) => refused.has(job) === isRefused).map(({ id }) => id);
    const broker = brokerOf(backend);
    await allEnded([...claims, broker.release(messages(true)), this.#send(backend, backend.db, early)]);
    broker.remove(messages(false));
  }

  async #send(backend: Backend, db: Database, jobs: JobHead[]): Promise<void> {
    if (jobs.length === 0) return;
    const { blocked } = this.#held;
    const broker = brokerOf(backend);
    await broker.send(db, await messagesFor(jobs, blocked, (messages) => broker.ends(db, messages, blocked)));
  }

  /**
   * Sends a message for each queued job that has none, such as one that was moved from SQLite or queued by an earlier
   * release. Gives the stale messages, which jobs that ended unrun leave.
   */
  async #repair(backend: Backend, transaction: Database, beingSent: JobHead[] = []): Promise<string[]> {
    await backend.lock(transaction, "skills_queue_repair");
    const { jobs, messages } = await brokerOf(backend).mismatches(transaction);
    const unsent = jobs.filter((id) => !beingSent.some((job) => job.id === id));
    await this.#send(backend, transaction, await queuedAmong(transaction, unsent));
    this.#hasRepaired = true;
    return messages;
  }
}
