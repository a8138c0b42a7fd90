// What is done to the SQLite file as it stands, with no migration.
import { closeSync, fsyncSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import Sqlite from "libsql";
import { OPEN_STATES } from "../core/call/job.ts";

const LOCK_WAIT_MS = 10_000;

function withFile<T>(file: string, work: (sqlite: Sqlite.Database) => T): T {
  const sqlite = new Sqlite(file, { timeout: LOCK_WAIT_MS });
  try {
    return work(sqlite);
  } finally {
    sqlite.close();
  }
}

export function countOpenJobs(file: string): number {
  const query = `select count(*) as count from skills_jobs where state in (${OPEN_STATES.map(() => "?")})`;
  return withFile(file, (sqlite) => (sqlite.prepare(query).get([...OPEN_STATES]) as { count: number }).count);
}

/** One moment's state, while other processes go on writing. `target` appears only once it is whole. */
export function backUp(file: string, target: string): void {
  const partial = `${target}.partial`;
  try {
    // It has waiting jobs' arguments.
    writeFileSync(partial, "", { mode: 0o600 });
    withFile(file, (sqlite) => sqlite.prepare("vacuum into ?").run([partial]));
    const written = openSync(partial, "r+");
    fsyncSync(written);
    closeSync(written);
    renameSync(partial, target);
  } finally {
    rmSync(partial, { force: true });
  }
}

/** Gives the file another name, with all that its write-ahead log held. */
export function setAside(file: string, target: string): void {
  withFile(file, (sqlite) => sqlite.exec("pragma wal_checkpoint(truncate)"));
  renameSync(file, target);
  for (const ending of ["-wal", "-shm"]) rmSync(file + ending, { force: true });
}
