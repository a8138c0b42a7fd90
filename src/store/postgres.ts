import type { PostgresDialectConfig } from "kysely";
import type { Log } from "../core/values/types.ts";
import type { PostgresTarget } from "../net/databases/postgres-url.ts";
import type { Env } from "../settings/env.ts";
import type { Settings } from "../settings/settings.ts";
import { within } from "../util/async.ts";
import { type Backend, MIGRATION_LOCK, type Notice } from "./backend.ts";
import { kysely } from "./kysely.ts";
import { PostgresBroker } from "./postgres-broker.ts";
import { storeTarget } from "./postgres-connect.ts";
import { PostgresPool } from "./postgres-pool.ts";
import { CHANNEL, PostgresSession } from "./postgres-session.ts";
import type { Database, Tables } from "./tables.ts";

const { Kysely, PostgresDialect, sql } = kysely();

/** After a restart of the database no process has its lock, and the living need time to take theirs again. */
const ABSENCE_MS = 5000;

const ignore = () => {};

export async function ping(url: string, env: Env): Promise<void> {
  const pool = new PostgresPool(storeTarget(url, env));
  await pool.query("select 1").finally(() => pool.end());
}

/** A database that replicas share. */
export class PostgresBackend implements Backend {
  readonly db: Database;
  readonly pool: PostgresPool;
  readonly broker: PostgresBroker;
  readonly #target: PostgresTarget;
  #session?: PostgresSession;
  readonly #absentSince = new Map<string, number>();

  constructor(
    url: string,
    { env, manifestName }: Settings,
    private readonly process: string,
    private readonly log: Log,
  ) {
    this.#target = storeTarget(url, env);
    this.pool = new PostgresPool(this.#target);
    // Kysely's type also has cursors, which are not used.
    const pool = this.pool as unknown as PostgresDialectConfig["pool"];
    this.db = new Kysely<Tables>({ dialect: new PostgresDialect({ pool }) });
    this.broker = new PostgresBroker(this.pool, manifestName);
  }

  get holdsLivenessLock(): boolean {
    return this.#session?.isUp ?? false;
  }

  async lock(transaction: Database, name: string): Promise<void> {
    await sql`select pg_advisory_xact_lock(hashtext(${name}))`.execute(transaction);
  }

  write<T>(work: (db: Database) => Promise<T>): Promise<T> {
    return work(this.db);
  }

  /** A row that comes from a dump has another table and transaction behind it. A standby and `pg_upgrade` keep both. */
  async wasRestored(transaction: Database): Promise<boolean> {
    const birth = sql<string>`tableoid::text || ':' || xmin::text`;
    const known = await transaction
      .selectFrom("skills_identity")
      .select(["id", birth.as("birth")])
      .executeTakeFirst();
    if (known && known.id === known.birth) return false;
    await transaction.deleteFrom("skills_identity").execute();
    await transaction.insertInto("skills_identity").values({ id: "" }).execute();
    await transaction.updateTable("skills_identity").set({ id: birth }).execute();
    return known !== undefined;
  }

  async join(onNotice: (notice: Notice) => void): Promise<void> {
    await this.db.transaction().execute(async (transaction) => {
      await this.lock(transaction, MIGRATION_LOCK);
      await this.broker.start();
    });
    this.#session = new PostgresSession(this.#target, this.process, {
      onMessage: (payload) => {
        const { process, ...notice } = JSON.parse(payload);
        if (process !== this.process) onNotice(notice);
      },
      onLost: () => {
        this.#absentSince.clear();
        this.log.warn("The session with the database is lost. No job starts here until it is back.");
      },
    });
    await this.#session.open();
  }

  async isAlive(process: string): Promise<boolean> {
    if (process === this.process || !this.holdsLivenessLock) return true;
    const query = "select pg_try_advisory_xact_lock_shared(hashtextextended($1, 0)) as free";
    const isAbsent = (await this.pool.query(query, [process])).rows[0].free && this.holdsLivenessLock;
    const since = this.#absentSince.get(process) ?? performance.now();
    if (isAbsent) this.#absentSince.set(process, since);
    else this.#absentSince.delete(process);
    return !isAbsent || performance.now() - since < ABSENCE_MS;
  }

  /** Other programs may hold such locks too. Ours is known by its session's last statement, or by the jobs that name it. */
  async hasOtherProcesses(transaction: Database): Promise<boolean> {
    const holders = sql`
      select 1 from pg_locks join pg_stat_activity using (pid)
      where locktype = 'advisory' and mode = 'ExclusiveLock' and granted and objsubid = 1 and pid <> pg_backend_pid()
        and datname = current_database()
        and (query = 'select 1' or query ~ ${`${CHANNEL}|pg_advisory_lock.hashtextextended`}
          or (classid::bigint << 32 | objid::bigint) in (select distinct hashtextextended(process, 0) from skills_jobs))`;
    return (await holders.execute(transaction)).rows.length > 0;
  }

  async publish(notices: Notice[]): Promise<void> {
    const payloads = notices.map((notice) => JSON.stringify({ ...notice, process: this.process }));
    await this.pool.query("select pg_notify($1, payload) from unnest($2::text[]) payload", [CHANNEL, payloads]);
  }

  async close(): Promise<void> {
    await within(1000, this.broker.stop().catch(ignore));
    await within(2000, Promise.allSettled([this.#session?.close(), this.pool.end()]));
  }
}
