import type { RawBuilder } from "kysely";
import type { Backend } from "./backend.ts";
import { BATCH_BYTES, bytesOf, takeWithinBytes } from "./batches.ts";
import { type Cipher, CipherError } from "./cipher.ts";
import { contextOf, type EncryptedColumn } from "./encrypted-columns.ts";
import { ENCRYPTED, isEncrypted } from "./encryption-key.ts";
import { startsWith } from "./expressions.ts";
import { kysely } from "./kysely.ts";

const ROWS_AT_ONCE = 50;

type Found = Record<string, unknown> & { bytes: number };

/** The keys of the rows that meet a condition, a batch at a time. */
async function* batchesOf({ db }: Backend, { table, column, key }: EncryptedColumn, condition: RawBuilder<unknown>) {
  const { sql } = kysely();
  const names = sql.join(key.map((name) => sql.ref(name)));
  for (let isLater = sql`true`; ; ) {
    const query = sql<Found>`select ${names}, ${bytesOf(column)} as bytes from ${sql.table(table)}
      where ${isLater} and ${condition} order by ${names} limit ${ROWS_AT_ONCE}`;
    const batch = takeWithinBytes((await query.execute(db)).rows, BATCH_BYTES);
    const last = batch.at(-1);
    if (!last) return;
    yield batch;
    isLater = sql`(${names}) > (${sql.join(key.map((name) => last[name]))})`;
  }
}

/** A value that another process changes in the meantime is left as that process wrote it. */
async function rewrite(backend: Backend, cipher: Cipher, place: EncryptedColumn, row: Found): Promise<void> {
  const { sql } = kysely();
  const [table, column, context] = [sql.table(place.table), sql.ref(place.column), contextOf(place, row)];
  const isRow = sql.join(
    place.key.map((name) => sql`${sql.ref(name)} = ${row[name]}`),
    sql` and `,
  );
  const reading = sql<{ old: string | null }>`select ${column} as old from ${table} where ${isRow}`;
  const old = (await reading.execute(backend.db)).rows[0]?.old;
  if (typeof old !== "string") return;
  const value = await cipher.encrypt(isEncrypted(old) ? await cipher.decrypt(old, context) : old, context);
  await backend.write((db) =>
    sql`update ${table} set ${column} = ${value} where ${isRow} and ${column} = ${old}`.execute(db),
  );
}

export interface Reencrypted {
  count: number;
  /** One for each value that cannot be read, and is left as it is. */
  failures: CipherError[];
}

/** Brings a column under the current key: what another key encrypted, and what is plain and should not be. */
export async function reencrypt(
  backend: Backend,
  cipher: Cipher,
  place: EncryptedColumn,
  among?: RawBuilder<unknown>,
): Promise<Reencrypted> {
  const { sql } = kysely();
  const { column, isDue = "false" } = place;
  const { prefix } = await cipher.currentKey();
  const isStale = sql`${among ?? sql`true`} and not ${startsWith(column, prefix)} and (${startsWith(column, ENCRYPTED)} or (${sql.raw(isDue)}))`;
  const done: Reencrypted = { count: 0, failures: [] };
  const tryRow = async (row: Found) => {
    try {
      await rewrite(backend, cipher, place, row);
      done.count++;
    } catch (error) {
      if (!(error instanceof CipherError)) throw error;
      done.failures.push(error);
    }
  };
  for await (const batch of batchesOf(backend, place, isStale)) await Promise.all(batch.map(tryRow));
  return done;
}
