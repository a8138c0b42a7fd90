import { setImmediate as nextTurn } from "node:timers/promises";
import { kysely } from "./kysely.ts";

/** A statement over many rows would hold SQLite's thread, or outlast PostgreSQL's timeout. */
export const BATCH_ROWS = 200;
export const BATCH_BYTES = 8 * 1024 * 1024;

/** The size of some text columns together, which neither database has to read them for. */
export function bytesOf(...columns: string[]) {
  const { sql } = kysely();
  const sizes = columns.map((column) => sql`coalesce(octet_length(${sql.ref(column)}), 0)`);
  return sql<number>`${sql.join(sizes, sql` + `)}`;
}

/** The first rows that fit in `room` bytes, and at least one. */
export function takeWithinBytes<Row extends { bytes: number }>(rows: Row[], room: number): Row[] {
  let used = 0;
  return rows.filter(({ bytes }, index) => {
    used += bytes;
    return index === 0 || used <= room;
  });
}

/** Works through what `find` gives until it gives nothing, so `work` must take the rows out of its reach. */
export async function inBatches(
  find: () => Promise<{ id: string; bytes: number }[]>,
  work: (ids: string[]) => Promise<unknown>,
): Promise<void> {
  for (let rows = await find(); rows.length > 0; rows = await find()) {
    await work(takeWithinBytes(rows, BATCH_BYTES).map(({ id }) => id));
    await nextTurn();
  }
}
