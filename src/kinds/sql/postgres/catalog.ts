import type { Catalog } from "../explore/catalog.ts";

/** A role can become any of which it is a member. One that replicates can copy the server's files. */
const PRIVILEGED_ROLE = `
  select quote_ident(session_user) as role, quote_ident(current_database()) as database
  where exists (
    select from pg_catalog.pg_roles r
    where pg_has_role(session_user, r.oid, 'member') and (
      r.rolsuper or r.rolreplication
      or r.rolname in ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program')
      or exists (
        select from pg_catalog.pg_proc p
        where p.proname in ('pg_read_file', 'pg_read_binary_file', 'pg_ls_dir', 'pg_stat_file', 'lo_import', 'lo_export')
          and has_function_privilege(r.oid, p.oid, 'execute'))))`;

const READABLE = `
  pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace
  where c.relkind in ('r', 'p', 'v', 'm', 'f') and not c.relispartition
    and n.nspname <> 'information_schema' and n.nspname !~ '^pg_'
    and has_schema_privilege(n.oid, 'usage') and has_any_column_privilege(c.oid, 'select')`;

const SCHEMAS = `select distinct quote_ident(n.nspname) as name from ${READABLE} order by name limit 20`;

const TABLES = `
  select c.oid as id, c.oid::regclass::text as name, c.relkind in ('v', 'm') as "isView",
    obj_description(c.oid, 'pg_class') as comment
  from ${READABLE}
  order by not pg_table_is_visible(c.oid), n.nspname, c.relname`;

const COLUMNS_OF = `
  pg_catalog.pg_attribute a
  left join pg_catalog.pg_description d
    on d.objoid = a.attrelid and d.objsubid = a.attnum and d.classoid = 'pg_catalog.pg_class'::regclass
  where a.attnum > 0 and not a.attisdropped and has_column_privilege(a.attrelid, a.attnum, 'select')`;

const WORDS = `
  select c.oid as id, (select string_agg(concat_ws(' ', a.attname, d.description), ' ') from ${COLUMNS_OF} and a.attrelid = c.oid) as words
  from ${READABLE}`;

const COLUMNS = `
  select a.attrelid as id, quote_ident(a.attname) as name, a.attnotnull as "isRequired", d.description as comment,
    coalesce(
      (select 'enum(' || string_agg(quote_literal(enumlabel), ',' order by enumsortorder) || ')'
       from pg_catalog.pg_enum where enumtypid = a.atttypid),
      format_type(a.atttypid, a.atttypmod)) as type
  from ${COLUMNS_OF} and a.attrelid = any($1::oid[])
  order by a.attrelid, a.attnum`;

const KEYS = `
  select conrelid as id, pg_get_constraintdef(oid) as key from pg_catalog.pg_constraint
  where conrelid = any($1::oid[]) and contype in ('p', 'u', 'f') and conparentid = 0
  order by position(contype::text in 'puf'), conname`;

/** A table that has not been analysed has only its count of live rows. */
const SIZES = `
  select id, (
    select sum(case when c.reltuples > 0 then c.reltuples::int8 else pg_stat_get_live_tuples(c.oid) end)::int8
    from pg_catalog.pg_class c
    where c.relkind in ('r', 'm') and c.oid = any(array(select relid::oid from pg_partition_tree(id)) || id)
  ) as "estimatedRows"
  from unnest($1::oid[]) id`;

export const postgresCatalog: Catalog = {
  async product(query) {
    const [found] = await query<{ version: string }>("select current_setting('server_version') as version");
    return `PostgreSQL ${found?.version.split(" ")[0]}`;
  },
  async privilegedRole(query) {
    const [found] = await query<{ role: string; database: string }>(PRIVILEGED_ROLE);
    if (!found) return undefined;
    const schemas = (await query<{ name: string }>(SCHEMAS)).map(({ name }) => name).join(", ") || "public";
    const grants = [
      `connect on database ${found.database}`,
      `usage on schema ${schemas}`,
      `select on all tables in schema ${schemas}`,
    ];
    const granting = grants.map((grant) => `grant ${grant} to explorer;`).join(" ");
    return { role: found.role, remedy: `create role explorer login password '…'; ${granting}` };
  },
  tables: (query) => query(TABLES),
  words: (query) => query(WORDS),
  async details(query, tables) {
    const ids = [tables.map(({ id }) => id)];
    return { columns: await query(COLUMNS, ids), keys: await query(KEYS, ids), sizes: await query(SIZES, ids) };
  },
};
