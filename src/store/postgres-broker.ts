// All that knows pg-boss: its calls, its table and its statements.

import PgBoss from "pg-boss";
import { digest } from "../util/text.ts";
import { kysely } from "./kysely.ts";
import type { PostgresPool } from "./postgres-pool.ts";
import { prepared } from "./prepared.ts";
import type { Database } from "./tables.ts";

const { CompiledQuery, sql } = kysely();

/** A message's data: its job's id, and the groups by which a fetch can pass it over. */
export type Groups = Record<"job" | "caller" | "skill" | "lane", string>;

export interface Message {
  manifest: string;
  groups: Groups;
  /** Higher goes first. */
  priority: number;
  delayMs: number;
  /** Its skill or its lane is one that fetches pass over. */
  isBlocked: boolean;
}

export interface Ends {
  /** The highest negative priority that is due. */
  head: number | null;
  /** The lowest priority among the caller's messages that are due by the time that this one is. */
  tail: number | null;
}

export interface Delivery {
  id: string;
  job: string;
}

const YEAR_MS = 365 * 86_400_000;
/** A message that was fetched and not settled is delivered again after this. */
const SETTLE_SECONDS = 5;
const REMOVE_AFTER_MS = 100;
const MAX_INTEGER = 2 ** 31 - 1;
/** The one queue of earlier releases, whose messages have no groups. */
const RETIRED_QUEUE = "jobs";

/** The queue's table, while it still has pg-boss's own index for fetches. */
const UNTUNED = `
  select partition_name from skills_queue.queue
  where name = $1 and to_regclass('skills_queue.' || partition_name || '_i5') is not null`;

/** That index has each fetch sort the whole backlog, and with a queue's stale statistics it would be chosen over ours. */
const tune = (table: string) => `
  drop index skills_queue.${table}_i5;
  create index on skills_queue.${table} (name, priority desc, created_on, id, start_after) where state <= 'active';
  create index on skills_queue.${table} ((data->>'caller'), name, priority)`;

/** Messages that fetches pass over take no turns, so they count only for a message that joins them. */
const TAKES_TURNS = "((asked->>3)::boolean or (data->>'skill' <> all($2) and data->>'lane' <> all($2)))";

/** The last condition always holds. It has the planner expect one row, and so keep its plan. */
const ENDS = `
  select
    (select priority from skills_queue.job
     where name = asked->>0 and state <= 'active' and priority < 0 and start_after <= statement_timestamp()
         and ${TAKES_TURNS}
     order by priority desc limit 1) as head,
    (select priority from skills_queue.job
     where name = asked->>0 and data->>'caller' = asked->>1
       and start_after <= statement_timestamp() + (asked->>2)::interval and ${TAKES_TURNS}
     order by priority limit 1) as tail
  from json_array_elements($1) asked where json_typeof(asked) = 'array'`;

const FETCH_CONDITION = "AND start_after < now()";
const NOT_IGNORED = ["job", "caller", "skill", "lane"].map((group) => `AND data->>'${group}' <> all($3)`).join(" ");

/** pg-boss 10 cannot leave groups out of a fetch, so this adds the condition to its statement. */
function ignoringGroups(statement: string): string {
  if (!statement.includes(FETCH_CONDITION)) throw new Error("This version of pg-boss is not supported.");
  return statement.replace(FETCH_CONDITION, () => `${FETCH_CONDITION} ${NOT_IGNORED}`);
}

const inside = (transaction: Database, text: string, values: unknown[]) =>
  transaction.executeQuery(CompiledQuery.raw(prepared(text), values));

const ignore = () => {};

const queueOf = (manifest: string) => `jobs-${digest(manifest)}`;

/** Delivers and delays the messages of queued jobs. Each manifest has a queue, and a process fetches from its own. */
export class PostgresBroker {
  readonly #boss: PgBoss;
  readonly #queue: string;
  readonly #spent: string[] = [];

  constructor(
    private readonly pool: PostgresPool,
    private readonly manifest: string,
  ) {
    this.#queue = queueOf(manifest);
    this.#boss = new PgBoss({
      db: { executeSql: pool.query },
      schema: "skills_queue",
      schedule: false,
      maintenanceIntervalSeconds: 2,
      archiveCompletedAfterSeconds: 60,
      deleteAfterMinutes: 1,
    });
    this.#boss.on("error", ignore);
  }

  /** The caller must hold the lock on migrations. */
  async start(): Promise<void> {
    await this.#boss.start();
    if (await this.#boss.getQueue(RETIRED_QUEUE)) {
      await this.#boss.clearStorage();
      await this.#boss.deleteQueue(RETIRED_QUEUE);
    }
    await this.#boss.createQueue(this.#queue);
    for (const { partition_name } of (await this.pool.query(UNTUNED, [this.#queue])).rows)
      await this.pool.query(tune(partition_name));
  }

  stop(): Promise<void> {
    return this.#boss.stop({ graceful: false, close: false });
  }

  /** For each message, where its queue begins and where its caller's part of it ends. */
  async ends(transaction: Database, messages: Omit<Message, "priority">[], blocked: string[]): Promise<Ends[]> {
    const asked = messages.map(({ manifest, groups, delayMs, isBlocked }) => [
      queueOf(manifest),
      groups.caller,
      delayMs / 1000,
      isBlocked,
    ]);
    const { rows } = await inside(transaction, ENDS, [JSON.stringify(asked), blocked]);
    return rows as Ends[];
  }

  /** A message for a manifest that no process has served yet is dropped. */
  async send(transaction: Database, messages: Message[]): Promise<void> {
    const executeSql = (text: string, values: unknown[]) => inside(transaction, text, values);
    const inserts = messages.map(({ manifest, groups, priority, delayMs }) => ({
      name: queueOf(manifest),
      data: groups,
      priority: Math.max(priority, -MAX_INTEGER),
      // In seconds from now, since the database's clock may differ from ours.
      startAfter: `${delayMs / 1000}`,
      keepUntil: new Date(Date.now() + delayMs + YEAR_MS),
      expireInSeconds: SETTLE_SECONDS,
      retryLimit: MAX_INTEGER,
    }));
    await this.#boss.insert(inserts, { db: { executeSql } });
  }

  /** The messages of highest priority that are due and in no `ignored` group. Each must be released or removed. */
  async fetch(batchSize: number, ignored: string[]): Promise<Delivery[]> {
    const run = async (text: string, values: unknown[]) =>
      ignored.length > 0
        ? this.pool.query(ignoringGroups(text), [...values, ignored])
        : this.pool.query(prepared(text), values);
    let result: ReturnType<typeof run> | undefined;
    const executeSql = (text: string, values: unknown[]) => (result = run(text, values));
    const messages = await this.#boss.fetch<Groups>(this.#queue, { batchSize, db: { executeSql } });
    // pg-boss takes a failure for an empty queue.
    await result;
    return messages.map(({ id, data }) => ({ id, job: data.job }));
  }

  /** Puts messages back where they were. */
  async release(ids: string[]): Promise<void> {
    if (ids.length > 0) await this.#boss.fail(this.#queue, ids);
  }

  /** Messages are removed a little later, many in one statement. One that stays is stale, and harmless. */
  remove(ids: string[]): void {
    if (ids.length === 0) return;
    if (this.#spent.length === 0)
      setTimeout(() => this.#boss.deleteJob(this.#queue, this.#spent.splice(0)).catch(ignore), REMOVE_AFTER_MS).unref();
    for (const id of ids) this.#spent.push(id);
  }

  /** The ids of queued jobs that have no message, and those of messages whose jobs are not queued. */
  async mismatches(db: Database): Promise<{ jobs: string[]; messages: string[] }> {
    // Grouped and not joined: a queue's statistics are always stale, and a join may be planned as a nested loop.
    const { rows } = await sql<{ job: string; messages: string[] | null }>`
      select job, array_agg(message) filter (where message is not null) as messages
      from (
        select id as job, null as message from skills_jobs where state = 'queued' and manifest = ${this.manifest}
        union all
        select data->>'job', id::text from skills_queue.job where name = ${this.#queue}) both_sides
      group by job having count(message) in (0, count(*))`.execute(db);
    return {
      jobs: rows.filter(({ messages }) => !messages).map(({ job }) => job),
      messages: rows.flatMap(({ messages }) => messages ?? []),
    };
  }
}
