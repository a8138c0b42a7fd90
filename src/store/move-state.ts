import { randomUUID } from "node:crypto";
import { OPEN_STATES } from "../core/call/job.ts";
import type { Log } from "../core/values/types.ts";
import { HOW_TO_MAKE_KEY, KEY_SETTING } from "../settings/encryption-keys.ts";
import type { Settings } from "../settings/settings.ts";
import { SetupError } from "../util/setup-error.ts";
import { BATCH_BYTES, bytesOf, takeWithinBytes } from "./batches.ts";
import { Cipher } from "./cipher.ts";
import { kysely } from "./kysely.ts";
import { PostgresBackend } from "./postgres.ts";
import { prepareDatabase } from "./prepare-database.ts";
import { rotateKey } from "./rotate-key.ts";
import { SqliteBackend } from "./sqlite.ts";
import { findEncryptedValue } from "./sqlite-file.ts";
import type { Database, Tables } from "./tables.ts";

const { sql } = kysely();

const ROWS_AT_ONCE = 50;

/**
 * Each after those that it refers to. The type makes a new table be named here. Notices, unfinished visits to a provider
 * and the whole of cut results last only minutes, and stay behind.
 */
const TABLES: Record<
  Exclude<
    keyof Tables,
    "skills_migrations" | "skills_identity" | "skills_notices" | "skills_results" | "skills_authorizations"
  >,
  string
> = {
  skills_jobs: "jobs",
  skills_steps: "steps of jobs",
  skills_decisions: "decisions",
  skills_signals: "signals",
  skills_keys: "idempotency keys",
  skills_deliveries: "webhook messages",
  skills_withdrawals: "withdrawn canaries",
  skills_threads: "threads",
  skills_messages: "messages",
  skills_thread_values: "values of threads",
  skills_embeddings: "vectors",
  skills_feedback: "lists of known requests",
  skills_triggers: "triggers",
  skills_accounts: "accounts",
  skills_files: "files",
  skills_file_uses: "uses of files",
  skills_saved: "saved skills",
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

/** One row may hold megabytes, so each batch is measured before it is read. */
async function* batchesOf(table: string, source: Database): AsyncIterable<object[]> {
  const columns = await sql<{ name: string }>`select name from pragma_table_info(${table})`.execute(source);
  const bytes = bytesOf(...columns.rows.map(({ name }) => name));
  for (let after = 0; ; ) {
    const rest = sql`from ${sql.table(table)} where rowid > ${after} order by rowid`;
    const sizes = sql<{
      row_id: number;
      bytes: number;
    }>`select rowid as row_id, ${bytes} as bytes ${rest} limit ${ROWS_AT_ONCE}`;
    const batch = takeWithinBytes((await sizes.execute(source)).rows, BATCH_BYTES);
    if (batch.length === 0) return;
    yield (await sql<object>`select * ${rest} limit ${batch.length}`.execute(source)).rows;
    after = batch.at(-1)?.row_id as number;
  }
}

async function copyTable(table: keyof typeof TABLES, source: Database, target: Database) {
  const moved: Moved = { what: TABLES[table], copied: 0, skipped: 0 };
  for await (const rows of batchesOf(table, source)) {
    const inserting = target
      .insertInto(table)
      .values(rows as never)
      .onConflict((conflict) => conflict.doNothing());
    const { numInsertedOrUpdatedRows } = await inserting.executeTakeFirstOrThrow();
    moved.copied += Number(numInsertedOrUpdatedRows);
    moved.skipped += rows.length - Number(numInsertedOrUpdatedRows);
  }
  return moved;
}

/** Replicas have only the setting, so nothing may go over that needs the key file. */
async function leaveKeyFile(sqlite: SqliteBackend, settings: Settings): Promise<void> {
  if (findEncryptedValue(settings.databaseFile) === undefined) return;
  if (!settings.env[KEY_SETTING])
    throw new SetupError(
      `The database has encrypted values. Set ${KEY_SETTING} to the key that the replicas will have. ${HOW_TO_MAKE_KEY}`,
    );
  const [failure] = (await rotateKey(sqlite, new Cipher({ ...settings, databaseUrl: undefined }))).failures;
  if (failure) throw failure;
}

/** Copies all of a SQLite file's state, or none. Doing it again copies nothing twice. */
export async function copyToPostgres(
  settings: Settings,
  url: string,
  log: Log,
  copyFiles: (source: Database) => Promise<void>,
): Promise<Moved[]> {
  const process = randomUUID();
  const [sqlite, postgres] = [
    new SqliteBackend(settings.databaseFile, process),
    new PostgresBackend(url, settings, process, log),
  ];
  const requireUnused = async () => {
    if (await sqlite.hasOtherProcesses())
      throw new SetupError("A running process uses the SQLite file. Stop every serve and mcp of this project first.");
  };
  try {
    await requireUnused();
    await prepareDatabase(postgres, settings, log);
    await postgres.join(() => {});
    await prepareDatabase(sqlite, settings, log);
    await leaveKeyFile(sqlite, settings);
    // The write lock keeps out a process that starts meanwhile.
    return await sqlite.db.transaction().execute(async (source) => {
      await requireUnused();
      await copyFiles(source);
      const all = await postgres.db.transaction().execute(async (target) => {
        const moved: Moved[] = [];
        for (const table of Object.keys(TABLES))
          moved.push(await copyTable(table as keyof typeof TABLES, source, target));
        return moved;
      });
      // A process that starts on this file later must not run them too.
      await source
        .updateTable("skills_jobs")
        .set(MOVED)
        .where((eb) =>
          eb("state", "in", OPEN_STATES).or(eb("state", "=", "interrupted").and("workflow_phase", "!=", "")),
        )
        .execute();
      return all;
    });
  } finally {
    await Promise.allSettled([sqlite.close(), postgres.close()]);
  }
}
