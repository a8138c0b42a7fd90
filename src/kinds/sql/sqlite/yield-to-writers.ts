// Unless a file has a write-ahead log, no write to it can be committed while a query reads it.

import { realpathSync, statSync } from "node:fs";
import { SqlError } from "../driver.ts";

const POLL_MS = 250;
/** Well below a writer's busy timeout. */
const MAX_WRITER_WAIT_MS = 1000;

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
export async function yieldToWriters<Result>(
  query: Promise<Result>,
  file: string,
  stop: () => unknown,
): Promise<Result> {
  const since = Date.now() - MAX_WRITER_WAIT_MS;
  let waitedMs = 0;
  const timer = setInterval(() => {
    waitedMs = isWrittenSince(file, since) ? waitedMs + POLL_MS : 0;
    if (waitedMs < MAX_WRITER_WAIT_MS) return;
    clearInterval(timer);
    stop();
  }, POLL_MS);
  try {
    return await query;
  } catch (error) {
    if (waitedMs < MAX_WRITER_WAIT_MS) throw error;
    throw new SqlError("a write was waiting for this query, which was stopped", { kind: "busy" });
  } finally {
    clearInterval(timer);
  }
}
