// Unless a file has a write-ahead log, no write to it can be committed while a query reads it.

import { realpathSync, statSync } from "node:fs";
import { SqlError } from "../driver.ts";

const LOOK_MS = 250;
/** Well within the time for which a writer waits. */
const PATIENCE_MS = 1000;

/** A writer fills its journal before it waits. Some modes keep an old journal, so only a fresh one counts. */
function isWrittenSince(file: string, time: number): boolean {
  try {
    const { size, mtimeMs } = statSync(`${realpathSync(file)}-journal`);
    return size > 0 && mtimeMs >= time;
  } catch {
    return false;
  }
}

/** The query's outcome, unless it keeps a writer waiting. It is then stopped. */
export async function givingWay<Result>(query: Promise<Result>, file: string, stop: () => unknown): Promise<Result> {
  const since = Date.now() - PATIENCE_MS;
  let waitedMs = 0;
  const timer = setInterval(() => {
    waitedMs = isWrittenSince(file, since) ? waitedMs + LOOK_MS : 0;
    if (waitedMs < PATIENCE_MS) return;
    clearInterval(timer);
    stop();
  }, LOOK_MS);
  try {
    return await query;
  } catch (error) {
    if (waitedMs < PATIENCE_MS) throw error;
    throw new SqlError("a write was waiting for this query, which was stopped", { kind: "busy" });
  } finally {
    clearInterval(timer);
  }
}
