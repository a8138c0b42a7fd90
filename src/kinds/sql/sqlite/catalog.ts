import { SqlError } from "../driver.ts";
import type { Catalog, Details, RunQuery, Table, TableColumn } from "../explore/catalog.ts";
import { type KeyColumn, keysFrom } from "../explore/keys.ts";
import { identifierQuoter } from "../explore/names.ts";
import { quoteName } from "../sql-text.ts";

const quote = identifierQuoter('"');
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

async function detailsOf(query: RunQuery, tables: Table[]): Promise<Details> {
  const ids = [tables.map(({ id }) => id)];
  const stored = tables.filter(({ isView }) => !isView).map(({ id }) => `${id}`);
  const counts = stored.map(
    (id) => `select ? as id, count(*) as count from (select 1 from ${quoteName(id)} limit ${MAX_COUNTED_ROWS})`,
  );
  const counted =
    stored.length > 0 ? await query<{ id: string; count: number }>(counts.join(" union all "), stored) : [];
  const keys = (await query<KeyColumn>(KEYS, ids)).map((part) => ({
    ...part,
    target: part.target && quote(part.target),
  }));
  return {
    columns: (await query<TableColumn>(COLUMNS, ids)).map((column) => ({ ...column, name: quote(column.name) })),
    keys: keysFrom(keys, quote),
    sizes: counted.map(({ id, count }) =>
      count < MAX_COUNTED_ROWS ? { id, estimatedRows: count } : { id, minimumRows: count },
    ),
  };
}

/** A view of a dropped table fails the whole query, so this bisects to find it and lists it with no columns. */
async function detailsSkippingBroken(query: RunQuery, tables: Table[]): Promise<Details> {
  try {
    return await detailsOf(query, tables);
  } catch (error) {
    if (!(error instanceof SqlError && error.info.kind === "query")) throw error;
  }
  if (tables.length === 1) return { columns: [], keys: [], sizes: [] };
  const first = await detailsSkippingBroken(query, tables.slice(0, tables.length / 2));
  const { columns, keys, sizes } = await detailsSkippingBroken(query, tables.slice(tables.length / 2));
  return { columns: [...first.columns, ...columns], keys: [...first.keys, ...keys], sizes: [...first.sizes, ...sizes] };
}

export const sqliteCatalog: Catalog = {
  product: async (query) =>
    `SQLite ${(await query<{ version: string }>("select sqlite_version() as version"))[0]?.version}`,
  // It has no roles. Its connection keeps each query to the file instead.
  privilegedRole: async () => undefined,
  async tables(query) {
    const tables = await query<{ id: string; isView: number; sql: string }>(TABLES);
    return tables.map(({ id, isView, sql }) => ({ id, name: quote(id), isView, comment: commentsIn(sql) }));
  },
  words: (query) => query(WORDS),
  details: detailsSkippingBroken,
};
