import { CompiledQuery, Kysely, PostgresDialect, sql } from "kysely";
import pg from "pg";
import PgBoss from "pg-boss";
import { within } from "../util/async.ts";
import type { Backend, Database, Notice, Tables } from "./tables.ts";

const QUEUE = "jobs";
const CHANNEL = "skills_notices";
const RECONNECT_MS = 500;
/** After a restart of the database no process has its lock, and the living need time to take theirs again. */
const ABSENCE_MS = 5000;
/** So that the database notices a machine that has vanished, and frees its lock. */
const KEEP_ALIVE = "set tcp_keepalives_idle = 2; set tcp_keepalives_interval = 1; set tcp_keepalives_count = 3";

const ignore = () => {};

/** A database that replicas share. pg-boss hands out the jobs. */
export class PostgresBackend implements Backend {
  readonly db: Database;
  readonly pool: pg.Pool;
  readonly #config: pg.ClientConfig;
  readonly #boss: PgBoss;
  /** Holds this process's lock, and listens for notices. */
  #session?: pg.Client;
  readonly #absentSince = new Map<string, number>();
  #closed = false;

  constructor(
    url: string,
    private readonly process: string,
  ) {
    this.#config = { connectionString: url, connectionTimeoutMillis: 3000, query_timeout: 10_000, keepAlive: true };
    // A lost connection also fails its query, which is where it is handled.
    this.pool = new pg.Pool(this.#config).on("error", ignore).on("connect", (client) => client.on("error", ignore));
    this.db = new Kysely<Tables>({ dialect: new PostgresDialect({ pool: this.pool }) });
    this.#boss = new PgBoss({
      db: { executeSql: (text, values) => this.pool.query(text, values) },
      schema: "skills_queue",
      schedule: false,
      maintenanceIntervalSeconds: 2,
      archiveCompletedAfterSeconds: 60,
      deleteAfterMinutes: 1,
    });
    this.#boss.on("error", ignore);
  }

  async lockForMigration(transaction: Database): Promise<void> {
    await sql`select pg_advisory_xact_lock(hashtext('skills_migrations'))`.execute(transaction);
  }

  async join(onNotice: (notice: Notice) => void): Promise<void> {
    await this.db.transaction().execute(async (transaction) => {
      await this.lockForMigration(transaction);
      await this.#boss.start();
      await this.#boss.createQueue(QUEUE);
    });
    await this.#connect(onNotice);
  }

  async #connect(onNotice: (notice: Notice) => void): Promise<void> {
    const session = new pg.Client(this.#config).on("error", ignore);
    session.on("notification", ({ payload = "" }) => {
      const { process, ...notice } = JSON.parse(payload);
      if (process !== this.process) onNotice(notice);
    });
    try {
      await session.connect();
      await session.query(`${KEEP_ALIVE}; listen ${CHANNEL}`);
      await session.query("select pg_advisory_lock(hashtextextended($1, 0))", [this.process]);
      if (this.#closed) throw new Error("The database was closed.");
    } catch (error) {
      session.end().catch(ignore);
      throw error;
    }
    const retry = () => this.#closed || setTimeout(() => this.#connect(onNotice).catch(retry), RECONNECT_MS).unref();
    this.#absentSince.clear();
    this.#session = session.once("end", () => {
      this.#session = undefined;
      retry();
    });
  }

  async isAlive(process: string): Promise<boolean> {
    if (process === this.process || !this.#session) return true;
    const query = "select pg_try_advisory_xact_lock_shared(hashtextextended($1, 0)) as free";
    const { rows } = await this.pool.query<{ free: boolean }>(query, [process]);
    const since = this.#absentSince.get(process) ?? performance.now();
    if (rows[0]?.free) this.#absentSince.set(process, since);
    else this.#absentSince.delete(process);
    return !rows[0]?.free || performance.now() - since < ABSENCE_MS;
  }

  async publish(notice: Notice): Promise<void> {
    await this.pool.query("select pg_notify($1, $2)", [CHANNEL, JSON.stringify({ ...notice, process: this.process })]);
  }

  /** A message only says which job to claim. If its taker dies first, it expires and is handed out again. */
  async enqueue(transaction: Database, id: string): Promise<void> {
    const db = {
      executeSql: (text: string, values: unknown[]) => transaction.executeQuery(CompiledQuery.raw(text, values)),
    };
    await this.#boss.send(QUEUE, { id }, { db, expireInSeconds: 5, retryLimit: 1_000_000, retentionDays: 365 });
  }

  async handOut(count: number, take: (id: string) => Promise<boolean>): Promise<void> {
    for (let wanted = count; wanted > 0; ) {
      const messages = await this.#boss.fetch<{ id: string }>(QUEUE, { batchSize: wanted });
      const taken = await Promise.all(messages.map(({ data }) => take(data.id)));
      const done = messages.filter((_, index) => taken[index]).map(({ id }) => id);
      if (done.length > 0) await this.#boss.complete(QUEUE, done);
      wanted = messages.length < wanted ? 0 : wanted - done.length;
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    await within(1000, this.#boss.stop({ graceful: false, close: false }).catch(ignore));
    await within(2000, Promise.allSettled([this.#session?.end(), this.pool.end()]));
  }
}
