import { SqlError } from "../driver.ts";
import type { Ask, Catalog, Details, Table, TableColumn } from "../explore/catalog.ts";
import { type KeyPart, keysFrom } from "../explore/keys.ts";
import { quoting } from "../explore/names.ts";

const quote = quoting('"');
/** SQLite keeps no estimate, and counts by reading. */
const MAX_COUNTED_ROWS = 100_000;

const TABLES = `
  select name as id, type = 'view' as isView, sql from sqlite_master
  where type in ('table', 'view') and name not glob 'sqlite_*' order by name`;

const WORDS = "select name as id, sql as words from sqlite_master where type in ('table', 'view')";

const COLUMNS = `
  select t.value as id, c.name, lower(c.type) as type, c."notnull" as isRequired
  from json_each(?) t, pragma_table_xinfo(t.value) c where c.hidden <> 1 order by t.key, c.cid`;

const KEYS = `
  with t as (select value as id from json_each(?))
  select id, 0 as key, 'PRIMARY KEY' as kind, c.name as "column", null as target, null as targetColumn, 1 as rank, c.pk as place
    from t, pragma_table_info(t.id) c where c.pk
  union all select t.id, i.name, 'UNIQUE', coalesce(c.name, '?'), null, null, 2, c.seqno
    from t, pragma_index_list(t.id) i, pragma_index_info(i.name) c where i."unique" and i.origin <> 'pk' and not i.partial
  union all select t.id, f.id, 'FOREIGN KEY', f."from", f."table", f."to", 3, f.seq
    from t, pragma_foreign_key_list(t.id) f
  order by rank, place`;

/** SQLite has no comments but those in the statement that made a table. They are given with their lines. */
const commentsIn = (sql: string) =>
  sql
    .split("\n")
    .filter((line) => /--|\/\*/.test(line))
    .map((line) => line.trim())
    .join("\n");

async function detailsOf(ask: Ask, tables: Table[]): Promise<Details> {
  const ids = [tables.map(({ id }) => id)];
  const stored = tables.filter(({ isView }) => !isView).map(({ id }) => `${id}`);
  const counts = stored.map(
    (id) =>
      `select ? as id, count(*) as count from (select 1 from "${id.replaceAll('"', '""')}" limit ${MAX_COUNTED_ROWS})`,
  );
  const counted = stored.length > 0 ? await ask<{ id: string; count: number }>(counts.join(" union all "), stored) : [];
  const keys = (await ask<KeyPart>(KEYS, ids)).map((part) => ({ ...part, target: part.target && quote(part.target) }));
  return {
    columns: (await ask<TableColumn>(COLUMNS, ids)).map((column) => ({ ...column, name: quote(column.name) })),
    keys: keysFrom(keys, quote),
    sizes: counted.map(({ id, count }) =>
      count < MAX_COUNTED_ROWS ? { id, estimatedRows: count } : { id, minimumRows: count },
    ),
  };
}

/** A view of a table that is gone fails the query that looks at it, and is then given with no columns. */
async function detailsOfSound(ask: Ask, tables: Table[]): Promise<Details> {
  try {
    return await detailsOf(ask, tables);
  } catch (error) {
    if (!(error instanceof SqlError && error.refusal.kind === "query")) throw error;
  }
  if (tables.length === 1) return { columns: [], keys: [], sizes: [] };
  const first = await detailsOfSound(ask, tables.slice(0, tables.length / 2));
  const { columns, keys, sizes } = await detailsOfSound(ask, tables.slice(tables.length / 2));
  return { columns: [...first.columns, ...columns], keys: [...first.keys, ...keys], sizes: [...first.sizes, ...sizes] };
}

export const sqliteCatalog: Catalog = {
  product: async (ask) =>
    `SQLite ${(await ask<{ version: string }>("select sqlite_version() as version"))[0]?.version}`,
  // It has no roles. Its connection keeps each query to the file instead.
  unfitRole: async () => undefined,
  async tables(ask) {
    const tables = await ask<{ id: string; isView: number; sql: string }>(TABLES);
    return tables.map(({ id, isView, sql }) => ({ id, name: quote(id), isView, comment: commentsIn(sql) }));
  },
  words: (ask) => ask(WORDS),
  details: detailsOfSound,
};
