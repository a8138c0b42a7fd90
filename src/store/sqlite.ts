import { chmodSync, existsSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import Sqlite from "libsql";
import type { Backend, Notice } from "./backend.ts";
import { batched } from "./batched.ts";
import { kysely } from "./kysely.ts";
import { isLocked, RESTORED, SqliteDriver } from "./sqlite-driver.ts";
import type { Database, Tables } from "./tables.ts";

const { Kysely, SqliteAdapter, SqliteIntrospector, SqliteQueryCompiler, sql } = kysely();

const NOTICE_POLL_MS = 200;
const NOTICE_LIFE_MS = 60_000;
/** Commits are slower while an emptied write-ahead log grows again, so under load it is emptied less often. */
const [QUIET_MS, LONGEST_UNTIDY_MS] = [100, 10_000];

/** A process holds a lock on a file of its own. The system frees it at death, and not for a pause or a busy thread. */
function lock(file: string): Sqlite.Database | undefined {
  const connection = new Sqlite(file);
  try {
    connection.exec("pragma journal_mode = off; begin exclusive");
    return connection;
  } catch (error) {
    connection.close();
    if (!isLocked(error)) throw error;
    return undefined;
  }
}

function unlock(connection: Sqlite.Database, file: string): void {
  connection.close();
  rmSync(file, { force: true });
}

/** One file that the processes of one machine may share. */
export class SqliteBackend implements Backend {
  readonly db: Database;
  readonly holdsLivenessLock = true;
  readonly #locks: string;
  readonly #driver: SqliteDriver;
  /** When the first and the last change since the last tidying were made. */
  #changes?: { first: number; last: number };
  #ownLock?: Sqlite.Database;
  #poll?: NodeJS.Timeout;
  readonly #write = batched(
    (works: ((db: Database) => Promise<unknown>)[]) =>
      this.db.transaction().execute(async (transaction) => {
        const results: unknown[] = [];
        for (const work of works) results.push(await work(transaction));
        return results;
      }),
    { isNested: true },
  );

  constructor(
    private readonly file: string,
    private readonly process: string,
  ) {
    this.#locks = join(dirname(file), "processes");
    mkdirSync(this.#locks, { recursive: true, mode: 0o700 });
    this.#driver = new SqliteDriver(new Sqlite(file, { timeout: 0 }));
    chmodSync(file, 0o600);
    this.db = new Kysely<Tables>({
      dialect: {
        createDriver: () => this.#driver,
        createAdapter: () => new SqliteAdapter(),
        createQueryCompiler: () => new SqliteQueryCompiler(),
        createIntrospector: (db) => new SqliteIntrospector(db),
      },
    });
  }

  /** Every transaction has the write lock. */
  async lock(): Promise<void> {}

  /** A commit holds the thread until the disk has it, so there should be few. */
  write<T>(work: (db: Database) => Promise<T>): Promise<T> {
    return this.#write(work) as Promise<T>;
  }

  async wasRestored(transaction: Database): Promise<boolean> {
    const { rows } = await sql<{ user_version: number }>`select * from pragma_user_version`.execute(transaction);
    if (rows[0]?.user_version !== RESTORED) return false;
    await sql`pragma user_version = 0`.execute(transaction);
    return true;
  }

  async join(onNotice: (notice: Notice) => void): Promise<void> {
    // Under the write lock, so that no process clears away another's file before that one has locked it.
    await this.db.transaction().execute(async () => {
      await this.hasOtherProcesses();
      this.#ownLock = lock(join(this.#locks, this.process));
    });

    const notices = this.db.selectFrom("skills_notices").selectAll();
    let seen = (await notices.orderBy("position", "desc").limit(1).executeTakeFirst())?.position ?? 0;
    const poll = async () => {
      const fresh = await notices.where("position", ">", seen).orderBy("position").execute();
      for (const { position, process, notice } of fresh) {
        if (position > seen && process !== this.process) onNotice(JSON.parse(notice));
        seen = Math.max(seen, position);
      }
    };
    this.#poll = setInterval(() => poll().catch(() => {}), NOTICE_POLL_MS).unref();
  }

  /** It also clears away the files of the dead. */
  async hasOtherProcesses(): Promise<boolean> {
    const others = readdirSync(this.#locks).filter((process) => process !== this.process);
    return (await Promise.all(others.map((process) => this.isAlive(process)))).includes(true);
  }

  async isAlive(process: string): Promise<boolean> {
    const file = join(this.#locks, process);
    if (process === this.process) return true;
    if (!existsSync(file)) return false;
    const taken = lock(file);
    if (taken) unlock(taken, file);
    return !taken;
  }

  async publish(notices: Notice[]): Promise<void> {
    this.#changes = { first: this.#changes?.first ?? performance.now(), last: performance.now() };
    if (readdirSync(this.#locks).length < 2) return;
    const rows = notices.map((notice) => sql`(${this.process}, ${JSON.stringify(notice)}, ${Date.now()})`);
    await sql`insert into skills_notices (process, notice, updated_at) values ${sql.join(rows)}`.execute(this.db);
  }

  async tidy(): Promise<void> {
    const now = performance.now();
    const { first = now, last = now } = this.#changes ?? {};
    if (now - last > QUIET_MS || now - first > LONGEST_UNTIDY_MS) await this.#tidyNow();
  }

  async #tidyNow(): Promise<void> {
    if (!this.#changes) return;
    // The newest notice stays, or positions would start again from 1.
    const old = sql`updated_at < ${Date.now() - NOTICE_LIFE_MS} and position < (select max(position) from skills_notices)`;
    await sql`delete from skills_notices where ${old}`.execute(this.db);
    // Erased arguments would otherwise live on in the write-ahead log. If another process is busy, the next round does it.
    await this.#driver.exec("pragma wal_checkpoint(truncate)");
    if (statSync(`${this.file}-wal`).size === 0) this.#changes = undefined;
  }

  async close(): Promise<void> {
    clearInterval(this.#poll);
    await this.#tidyNow().catch(() => {});
    await this.db.destroy();
    if (this.#ownLock) unlock(this.#ownLock, join(this.#locks, this.process));
  }
}
