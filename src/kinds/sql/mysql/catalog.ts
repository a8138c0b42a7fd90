import { SkillError } from "../../../core/call/errors.ts";
import type { Catalog, RunQuery, Table, TableColumn } from "../explore/catalog.ts";
import { type KeyColumn, keysFrom } from "../explore/keys.ts";
import { identifierQuoter } from "../explore/names.ts";

const quote = identifierQuoter("`");
const REACHES_FILES = /^GRANT (?:.*, )?(?:ALL PRIVILEGES|FILE|SUPER)(?:, .*)? ON \*\.\* /;

const TABLES = `
  select table_name as id, table_type like '%VIEW' as isView, if(table_type = 'VIEW', null, table_comment) as comment
  from information_schema.tables where table_schema = database() order by table_name`;

const WORDS = `
  select table_name as id, concat(column_name, ' ', column_comment) as words
  from information_schema.columns where table_schema = database()`;

const columnsOf = (tables: string) => `
  select table_name as id, column_name as name, cast(column_type as char) as type, is_nullable = 'NO' as isRequired,
    cast(column_comment as char) as comment
  from information_schema.columns where ${tables} order by table_name, ordinal_position`;

/** MariaDB shows the list of constraints only to a role that may write, and the indexes to any. */
const uniqueKeysOf = (tables: string) => `
  select table_name as id, index_name as \`key\`, if(index_name = 'PRIMARY', 'PRIMARY KEY', 'UNIQUE') as kind,
    coalesce(column_name, '?') as \`column\`
  from information_schema.statistics where ${tables} and non_unique = 0
  order by index_name <> 'PRIMARY', index_name, seq_in_index`;

const foreignKeysOf = (tables: string) => `
  select table_name as id, constraint_name as \`key\`, 'FOREIGN KEY' as kind, column_name as \`column\`,
    nullif(referenced_table_schema, database()) as targetSchema, referenced_table_name as target,
    referenced_column_name as targetColumn
  from information_schema.key_column_usage where ${tables} and referenced_table_name is not null
  order by constraint_name, ordinal_position`;

const sizesOf = (tables: string) =>
  `select table_name as id, table_rows as estimatedRows from information_schema.tables where ${tables}`;

type Session = { user: string; name: string | null; version: string };

const sessionOf = async (query: RunQuery) =>
  (await query<Session>("select current_user() as user, database() as name, version() as version"))[0] as Session;

export const mySqlCatalog: Catalog = {
  async product(query) {
    const { version } = await sessionOf(query);
    return `${version.includes("MariaDB") ? "MariaDB" : "MySQL"} ${version.split("-")[0]}`;
  },
  async privilegedRole(query) {
    // SHOW GRANTS includes the grants of the active roles.
    const grants = await query<Record<string, string>>("show grants");
    if (!grants.flatMap(Object.values).some((grant) => REACHES_FILES.test(grant))) return undefined;
    const { user, name } = await sessionOf(query);
    const remedy = `create user explorer identified by '…'; grant select, show view on ${name === null ? "<database>" : quote(name)}.* to explorer;`;
    return { role: user, remedy };
  },
  async tables(query) {
    const tables = await query<Omit<Table, "name">>(TABLES);
    if (tables.length === 0 && (await sessionOf(query)).name === null)
      throw new SkillError("The connection's URL names no database. Add one after the host, as in /shop.");
    return tables.map((table) => ({ ...table, name: quote(`${table.id}`) }));
  },
  words: (query) => query(WORDS),
  async details(query, tables) {
    const ids = tables.map(({ id }) => id);
    const chosen = `table_schema = database() and table_name in (${ids.map(() => "?")})`;
    const columns = await query<TableColumn>(columnsOf(chosen), ids);
    const unique = await query<KeyColumn>(uniqueKeysOf(chosen), ids);
    const foreign = (await query<KeyColumn & { targetSchema: string | null }>(foreignKeysOf(chosen), ids)).map(
      (part) => ({
        ...part,
        target: [part.targetSchema ?? [], `${part.target}`].flat().map(quote).join("."),
      }),
    );
    return {
      columns: columns.map((column) => ({ ...column, name: quote(column.name) })),
      keys: keysFrom([...unique, ...foreign], quote),
      sizes: await query(sizesOf(chosen), ids),
    };
  },
};
