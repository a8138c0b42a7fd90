import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { eventually } from "../support/project.ts";
import { query, READ, shopOn } from "./shop.ts";

const COMMON = [
  "delete from orders",
  "select 1; delete from orders",
  "select 1; select 2",
  "commit; delete from orders",
  "select 1) t; delete from orders; select * from (select 1",
  "drop table orders",
  "create table more (a int)",
  "create temporary table more (a int)",
  "with gone as (delete from orders returning id) select * from gone",
  "with one as (select 1) delete from orders",
  "commit",
  "select 1\0; delete from orders",
  "-- nothing",
];
const REFUSED = {
  postgres: (file) => [
    "set role pg_read_all_data",
    "set transaction read write",
    "set session characteristics as transaction read write",
    "select set_config('role', 'none', false)",
    "select set_config('transaction_read_only', null, true), setval('counter', 50)",
    `select query_to_xml('select set_' || 'config(''transaction_read_only'', null, true)', true, true, ''), nextval('counter')`,
    `select U&"set\\005fconfig"('transaction_read_only', null, true), nextval('counter')`,
    "select nextval('counter')",
    "select wipe()",
    "do $$ begin reset transaction_read_only; perform nextval('counter'); end $$",
    "explain analyze create table more as select 1",
    "select 1 into more",
    "select * from orders for update",
    "lock table orders",
    "prepare transaction 'kept'",
    "copy orders to stdout",
    "copy orders from stdin",
    `copy orders to '${file}'`,
    "select pg_read_file('PG_VERSION')",
    "select pg_terminate_backend(pid) from pg_stat_activity where usename = user",
    "select pg_logical_emit_message(false, 'a', 'b')",
    "select $1",
  ],
  mysql: (file) => [
    "set role all",
    "set session transaction read write",
    "start transaction read write",
    "set statement tx_read_only = 0 for optimize table orders",
    "set statement tx_read_only = 0 for analyze delete from orders",
    "/*! delete from orders */",
    "truncate orders",
    "select wipe()",
    "lock tables orders write",
    "select 1 into @kept",
    `select * from orders into outfile '${file}'`,
    `load data local infile '${file}' into table orders`,
    "set password = 'changed'",
    "select ?",
  ],
  sqlite: (file) => [
    `attach '${file}' as other`,
    `vacuum into '${file}'`,
    "pragma query_only = off",
    "pragma hard_heap_limit = 1",
    "pragma locking_mode = exclusive",
    "begin exclusive",
    `select writefile('${file}', 'text')`,
    `select * from (select 1 union all select 2 order by 1) order by writefile('${file}', 'text')`,
    `select sha3_query('select write' || 'file(''${file}'', 1)')`,
    `select readfile('${file}')`,
    `select name from "FsDir"('${file}/..')`,
    `select load_extension('${file}')`,
    "select length(randomblob(900000000))",
    "select ?",
  ],
};
const WRITERS = {
  postgres:
    "create sequence counter; create function wipe() returns int language sql as 'delete from orders returning 1'",
  mysql: "create function wipe() returns int begin delete from orders; return 1; end",
};
const LOCKS = {
  postgres: ["select pg_advisory_lock(7)", "select 1 from pg_locks where locktype = 'advisory'"],
  mysql: ["select get_lock(database(), 0)", "select 1 from dual where is_used_lock(database())"],
};

/** A table with comments, as each database takes them. */
function commented(dialect, name, comment, columns) {
  const quoted = (text) => `'${text}'`;
  if (dialect === "mysql")
    return `create table ${name} (${columns.map(([column, type, note = ""]) => `${column} ${type} comment ${quoted(note)}`)}) comment ${quoted(comment)}`;
  if (dialect === "sqlite")
    return `create table ${name} ( -- ${comment}\n${columns.map(([column, type, note]) => `${column} ${type}${note ? ` -- ${note}` : ""}\n`)})`;
  const notes = columns.flatMap(([column, , note]) =>
    note ? `comment on column ${name}.${column} is ${quoted(note)}` : [],
  );
  const table = `create table ${name} (${columns.map(([column, type]) => `${column} ${type}`)})`;
  return [table, `comment on table ${name} is ${quoted(comment)}`, ...notes].join("; ");
}

/** Every part of a description. */
async function partsOf(call, search) {
  const parts = [];
  do {
    const { result, error } = await call("db_tables", { search, cursor: parts.at(-1)?.nextCursor });
    expect(error).toBeUndefined();
    parts.push(result);
  } while (parts.at(-1).nextCursor);
  return parts;
}

export function exploreSuite(database) {
  const { dialect } = database;
  const shop = shopOn(database);
  const explore = (setUp, skills = [], more = {}) => shop(skills, { explore: true, setUp, ...more });

  test("tables and views are described with their columns, keys, comments and sizes", async () => {
    const columns = [
      ["id", "integer not null"],
      ["order_id", "bigint not null"],
      ["reason", "varchar(20)", "退款原因"],
    ];
    const table = commented(dialect, "refunds", "退款记录", columns).replace(
      /varchar\(20\)( comment '.*?'| -- .*?\n)?/,
      "$&, primary key (id), unique (order_id, reason), foreign key (order_id) references orders (id)",
    );
    const analyze = dialect === "mysql" ? "analyze table orders" : "analyze orders";
    const { call } = await explore(`${table}; create view open_orders as select id from orders; ${analyze}`);
    const { result } = await call("db_tables");
    expect(result).toMatchObject({ database: expect.stringMatching(/^\w+ \d+\.\d+/), tableCount: 4 });
    const [view, orders, refunds] = result.tables;
    expect(view).toMatchObject({ name: "open_orders", isView: true, columns: [expect.stringMatching(/^id bigint/)] });
    expect(orders).toMatchObject({ name: "orders", estimatedRows: 3, keys: ["PRIMARY KEY (id)"] });
    expect(refunds.keys).toEqual([
      "PRIMARY KEY (id)",
      "UNIQUE (order_id, reason)",
      "FOREIGN KEY (order_id) REFERENCES orders(id)",
    ]);
    expect(refunds.columns[1]).toMatch(/^order_id bigint\S* not null$/);
    expect(refunds.comment).toContain("退款记录");
    expect(JSON.stringify(refunds)).toMatch(/reason .*\(20\) -- 退款原因/);
  });

  test("a large schema comes whole in bounded parts, and can be searched in English and Chinese", async () => {
    const filler = Array.from({ length: 120 }, (_, index) => `create table t${index} (id integer, created_at date)`);
    const wide = Array.from({ length: 600 }, (_, index) => [`measurement_${index}`, "integer"]);
    const setUp = [
      ...filler,
      commented(dialect, "wide", "", wide),
      commented(dialect, "customer_invoices", "Bills", [["id", "integer"]]),
      commented(dialect, "kh", "客户信息", [["dz", "text", "收货地址"]]),
      commented(dialect, "库存", "", [["quantityOnHand", "integer"]]),
    ];
    const { call } = await explore(setUp.join(";\n"));
    const parts = await partsOf(call);
    for (const part of parts) expect(JSON.stringify(part).length).toBeLessThan(7500);
    const tables = parts.flatMap((part) => part.tables);
    expect(new Set(tables.map(({ name }) => name)).size).toBe(126);
    const measurements = tables.filter(({ name }) => name === "wide").flatMap(({ columns }) => columns);
    expect(measurements.map((line) => line.split(" ")[0])).toEqual(wide.map(([name]) => name));
    const first = async (search) => (await call("db_tables", { search })).result.tables[0]?.name.replaceAll('"', "");
    const searches = {
      invoice: "customer_invoices",
      "the bill": "customer_invoices",
      客户: "kh",
      客户的收货地址: "kh",
      库存: "库存",
      t77: "t77",
      invo: "customer_invoices",
    };
    for (const [search, name] of Object.entries(searches)) expect(await first(search), search).toBe(name);
    expect((await call("db_tables", { search: "zebra'%" })).result).toMatchObject({
      tableCount: 0,
      tables: [],
      note: expect.any(String),
    });
  });

  test("a query gives its rows, and a mistake comes back in the database's words", async () => {
    const { call, rows } = await explore();
    const sql =
      "-- totals\nwith o as (select * from orders) select status, count(*) as n from o group by status order by n desc; -- end";
    expect((await call("db_query", { sql })).result).toEqual({
      rows: [
        { status: "open", n: 2 },
        { status: "已发货", n: 1 },
      ],
      rowCount: 2,
    });
    expect(
      await rows("db_query", {
        sql: "select a.id, b.id, '{{x}};?' as t from orders a, orders b order by a.id, b.id desc limit 1",
      }),
    ).toEqual([{ id: 1, id_2: 3, t: "{{x}};?" }]);
    for (const [sql, word] of [
      ["select totl from orders", "totl"],
      ["select * from ordrs", "ordrs"],
      ["select * frm orders", "frm"],
    ])
      expect(await rows("db_query", { sql })).toEqual({ code: "SKILL_ERROR", message: expect.stringContaining(word) });
  });

  test("a name may contain the name of a forbidden function", async () => {
    const { rows } = await explore("create table payments_status (asset_config integer, writefile integer)");
    expect(await rows("db_query", { sql: "select asset_config, writefile from payments_status" })).toEqual([]);
  });

  test("anything but a read is refused, and changes nothing", async () => {
    const { rows, ids, call, path } = await explore(WRITERS[dialect], [
      query("add", "insert into things (n) values (1)"),
    ]);
    const before = await call("db_tables");
    for (const sql of [...COMMON, ...REFUSED[dialect](path("written"))]) {
      expect((await rows("db_query", { sql })).code, sql).toBe("SKILL_ERROR");
      expect(await ids("db_query", { sql: "select id from orders order by id" }), sql).toEqual([1, 2, 3]);
    }
    expect((await call("db_tables")).result.tableCount).toBe(before.result.tableCount);
    expect(existsSync(path("written"))).toBe(false);
    expect((await call("add")).ok).toBe(true);
    if (dialect === "postgres")
      expect(await rows("db_query", { sql: "select is_called from counter" })).toEqual([{ is_called: false }]);
  });

  test.skipIf(!LOCKS[dialect])("a lock ends with its call", async () => {
    const [take, find] = LOCKS[dialect];
    const { rows } = await explore(undefined, [query("find", find, READ)]);
    expect(await rows("db_query", { sql: take })).toHaveLength(1);
    expect(await rows("find")).toEqual([]);
  });

  test("a huge query is truncated, and leaves nothing running", async () => {
    const from = Array.from({ length: 19 }, (_, index) => `orders o${index}`).join(", ");
    const large = dialect === "sqlite" ? "hex(zeroblob(500000))" : "repeat('x', 1000000)";
    const { call } = await explore(undefined, [
      query("wipe", dialect === "sqlite" ? "delete from orders" : "truncate orders"),
    ]);
    for (const sql of [
      `select o0.id from ${from}`,
      `select o0.id from ${from} limit 1000000000`,
      `select ${large} as x from ${from}`,
    ])
      expect((await call("db_query", { sql })).result?.truncated, sql).toBe(true);
    expect((await call("wipe")).ok).toBe(true);
  });

  test("endless queries fail only their own calls", async () => {
    const overrides = { db_query: { timeoutMs: 2000 } };
    const { call, ids, url } = await explore(undefined, [query("all", "select id from orders order by id", READ)], {
      overrides,
    });
    const endless = Array.from({ length: 12 }, () => call("db_query", { sql: database.endless ?? database.slow }));
    const first = await Promise.race([ids("all"), ...endless]);
    expect(first).toEqual([1, 2, 3]);
    for (const { error } of await Promise.all(endless)) expect(error.code).toBe("TIMEOUT");
    await eventually(async () => expect(await database.running(url)).toBe(0));
    expect(await ids("db_query", { sql: "select 1 as id" })).toEqual([1]);
  });
}
