// Pieces of SQL that several tables' queries share, and that both databases take.

import type { RawBuilder } from "kysely";
import { bytesOf } from "./batches.ts";
import { kysely } from "./kysely.ts";

/** Whether a column's value starts with one of these. */
export function startsWith(column: string, ...prefixes: string[]): RawBuilder<boolean> {
  const { sql } = kysely();
  const cases = prefixes.map((prefix) => sql`substr(${sql.ref(column)}, 1, ${sql.lit(prefix.length)}) = ${prefix}`);
  return sql<boolean>`(${sql.join([sql`false`, ...cases], sql` or `)})`;
}

/** For a list that is ordered by a time and then by id: the rows older than `row`, or with none, all of them. */
export function isOlderThan<Time extends string>(time: Time, row?: Record<Time, number> & { id: string }) {
  const { sql } = kysely();
  return row ? sql<boolean>`(${sql.ref(time)}, id) < (${row[time]}, ${row.id})` : sql<boolean>`true`;
}

/** A column's value, or null where it is over `maxBytes`, so that a large one never leaves the database. */
export function valueWithin(maxBytes: number, column: string): RawBuilder<string | null> {
  const { sql } = kysely();
  return sql`case when ${bytesOf(column)} <= ${sql.lit(maxBytes)} then ${sql.ref(column)} end`;
}

/** 1 where `valueWithin` leaves out any of these columns, and otherwise 0. */
export function isClipped(maxBytes: number, ...columns: string[]): RawBuilder<number> {
  const { sql } = kysely();
  const fit = columns.map((column) => sql`${bytesOf(column)} <= ${sql.lit(maxBytes)}`);
  return sql`case when ${sql.join(fit, sql` and `)} then 0 else 1 end`;
}
