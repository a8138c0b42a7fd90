import { randomUUID } from "node:crypto";
import { OPEN_STATES } from "../core/job.ts";
import type { Log } from "../core/types.ts";
import { SetupError } from "../util/setup-error.ts";
import { kysely } from "./kysely.ts";
import { migrate } from "./migrations.ts";
import { PostgresBackend } from "./postgres.ts";
import { SqliteBackend } from "./sqlite.ts";
import type { Backend, Database, Tables } from "./tables.ts";

const { sql } = kysely();

const ROWS_AT_ONCE = 50;

/**
 * Each after those that it refers to. The type makes a new table be named here. Notices and the whole of cut results last
 * only minutes, and stay behind.
 */
const TABLES: Record<Exclude<keyof Tables, "skills_migrations" | "skills_notices" | "skills_results">, string> = {
  skills_jobs: "jobs",
  skills_keys: "idempotency keys",
  skills_deliveries: "webhook messages",
  skills_withdrawals: "withdrawn canaries",
  skills_threads: "threads",
  skills_messages: "messages",
  skills_thread_values: "values of threads",
  skills_embeddings: "vectors",
  skills_feedback: "lists of known requests",
};

const MOVED = {
  state: "cancelled",
  error: JSON.stringify({ code: "CANCELLED", message: "The job was moved to PostgreSQL." }),
} as const;

export interface Moved {
  what: string;
  copied: number;
  /** PostgreSQL had a row with the same key, and keeps its own. */
  skipped: number;
}

async function copyTable(table: keyof typeof TABLES, source: Database, target: Database, backend: Backend) {
  const moved: Moved = { what: TABLES[table], copied: 0, skipped: 0 };
  for (let after = 0; ; ) {
    const next = sql<{ place: number }>`
      select rowid as place, * from ${sql.table(table)} where rowid > ${after} order by rowid limit ${ROWS_AT_ONCE}`;
    const { rows } = await next.execute(source);
    if (rows.length === 0) return moved;
    after = rows.at(-1)?.place as number;
    const inserting = target
      .insertInto(table)
      .values(rows.map(({ place: _, ...row }) => row) as never)
      .onConflict((conflict) => conflict.doNothing());
    const { numInsertedOrUpdatedRows } = await inserting.executeTakeFirstOrThrow();
    moved.copied += Number(numInsertedOrUpdatedRows);
    moved.skipped += rows.length - Number(numInsertedOrUpdatedRows);
    const queued = (rows as Partial<Tables["skills_jobs"]>[]).filter(({ state }) => state === "queued");
    if (queued.length > 0)
      await backend.enqueue(
        target,
        queued.map(({ id }) => id as string),
      );
  }
}

/** Copies all of a SQLite file's state, or none. Doing it again copies nothing twice. */
export async function copyToPostgres(file: string, url: string, log: Log): Promise<Moved[]> {
  const process = randomUUID();
  const [sqlite, postgres] = [new SqliteBackend(file, process), new PostgresBackend(url, process, log)];
  const requireUnused = async () => {
    if (await sqlite.hasOtherProcesses())
      throw new SetupError("A running process uses the SQLite file. Stop every serve and mcp of this project first.");
  };
  try {
    await requireUnused();
    await migrate(postgres);
    await postgres.join(() => {});
    await migrate(sqlite);
    // The write lock keeps out a process that starts meanwhile.
    return await sqlite.db.transaction().execute(async (source) => {
      await requireUnused();
      const all = await postgres.db.transaction().execute(async (target) => {
        const moved: Moved[] = [];
        for (const table of Object.keys(TABLES))
          moved.push(await copyTable(table as keyof typeof TABLES, source, target, postgres));
        return moved;
      });
      // A process that starts on this file later must not run them too.
      await source.updateTable("skills_jobs").set(MOVED).where("state", "in", OPEN_STATES).execute();
      return all;
    });
  } finally {
    await Promise.allSettled([sqlite.close(), postgres.close()]);
  }
}
