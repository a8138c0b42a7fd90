import { expect, test } from "vitest";
import { cli, eventually, skill, spawnServer } from "../support/project.ts";
import { numbers, query, READ, shopOn } from "./shop.ts";

const LAST_ID = { postgres: "lastval()", mysql: "last_insert_id()", sqlite: "last_insert_rowid()" };
const SERIAL = { postgres: "serial", mysql: "integer auto_increment", sqlite: "integer" };
const IGNORING = {
  postgres:
    "insert into cards (name) select {{args.name}} where not exists (select from cards where name = {{args.name}})",
  mysql: "insert ignore into cards (name) values ({{args.name}})",
  sqlite: "insert or ignore into cards (name) values ({{args.name}})",
};
/** What leaves something on a connection, and a query that gives a row if it is still there. */
const STATES = {
  postgres: [
    ["set app.tenant = 'acme'", "select 1 where current_setting('app.tenant', true) = 'acme'"],
    ["select set_config('app.tenant', 'acme', false)", "select 1 where current_setting('app.tenant', true) = 'acme'"],
    ["select * from sets_tenant", "select 1 where current_setting('app.tenant', true) = 'acme'"],
    ["select pg_advisory_lock(1)", "select 1 from pg_locks where locktype = 'advisory'"],
    ["select * from takes_lock", "select 1 from pg_locks where locktype = 'advisory'"],
    ["select pg_advisory_lock(1), 1 / (total - 20) from orders", "select 1 from pg_locks where locktype = 'advisory'"],
    ["create temporary table mine (a int)", "select 1 from pg_class where relname = 'mine'"],
    ["listen orders", "select pg_listening_channels()"],
    ["prepare mine as select 1", "select 1 from pg_prepared_statements where name = 'mine'"],
  ],
  mysql: [
    ["set @tenant = 'acme'", "select 1 from dual where @tenant is not null"],
    ["select @tenant := 'acme'", "select 1 from dual where @tenant is not null"],
    ["select 'acme' into @tenant", "select 1 from dual where @tenant is not null"],
    ["select /*! @tenant := */ 'acme'", "select 1 from dual where @tenant is not null"],
    ["select get_lock(database(), 0)", "select 1 from dual where is_used_lock(database())"],
    ["select * from sets_tenant", "select 1 from dual where @tenant is not null"],
    ["select * from `takes_lock`", "select 1 from dual where is_used_lock(database())"],
    ["select last_insert_id(5)", "select 1 from dual where last_insert_id() = 5"],
    ["set foreign_key_checks = 0", "select 1 from dual where not @@foreign_key_checks"],
    ["create temporary table orders as select 77 as id", "select 1 from orders where id = 77"],
  ],
  sqlite: [
    ["create temporary table mine (a)", "select 1 from sqlite_temp_master"],
    ["pragma case_sensitive_like = on", "select 1 where 'a' not like 'A'"],
    ["update orders set total = 1", "select 1 where total_changes() > 0"],
  ],
};
const VIEWS = {
  postgres: `create view sets_tenant as select set_config('app.tenant', 'acme', false);
  create view takes_lock as select pg_advisory_lock(1)::text`,
  mysql: `create function set_tenant() returns int no sql begin set @tenant = 'acme'; return 1; end;
    create view sets_tenant as select set_tenant() as id; create view takes_lock as select get_lock(database(), 0) as id`,
};

export function outcomesSuite(database) {
  const { dialect } = database;
  const shop = shopOn(database);

  test("an upsert that changes no row does not see the id of another call's row", async () => {
    const setUp = `create table cards (id ${SERIAL[dialect]} primary key, name varchar(20) unique)`;
    const add = query("add", [IGNORING[dialect], `select name from cards where id = ${LAST_ID[dialect]}`]);
    const { rows } = await shop([add], { setUp });
    expect(await rows("add", { name: "mine" })).toEqual([{ name: "mine" }]);
    expect(await rows("add", { name: "theirs" })).toEqual([{ name: "theirs" }]);
    expect(JSON.stringify(await rows("add", { name: "mine" }))).not.toContain("theirs");
  });

  test("nothing that a call leaves on its connection reaches the next", async () => {
    const modes = [{}, READ, { readOnly: false }];
    const cases = STATES[dialect].flatMap((texts) => modes.map((fields) => [...texts, fields]));
    const skills = cases.flatMap(([leaves, finds, fields], index) => [
      query(`leave${index}`, leaves, fields),
      query(`find${index}`, finds, fields),
    ]);
    const { call, rows } = await shop(skills, { setUp: VIEWS[dialect] });
    const left = new Set();
    for (const [index, [leaves]] of cases.entries()) {
      const { ok, error } = await call(`leave${index}`);
      if (ok || error.message.includes("zero")) left.add(leaves);
      expect(await rows(`find${index}`), leaves).toEqual([]);
    }
    expect(left.size).toBe(STATES[dialect].length);
  });

  test("a count over rows that the byte limit truncated is an error", async () => {
    const wide = `select n, '${"x".repeat(80)}' as text from numbers`;
    const count = (name, text) => query(name, text, READ, { maxRows: 1_000_000, result: "{{$count(rows)}}" });
    const { call } = await shop([count("wide", wide), count("narrow", "select n from numbers")], {
      setUp: numbers(200_000),
    });
    expect((await call("wide")).error.message).toContain("more rows than were read");
    expect((await call("narrow")).result).toBe(200_000);
  });

  test.skipIf(dialect === "sqlite")("a select that calls a function which writes does all of it, or none", async () => {
    const mark = {
      postgres:
        "create function mark(n int) returns int language sql as 'insert into things (n) values (n) returning 1'",
      mysql:
        "create function mark(v int) returns int modifies sql data begin insert into things (n) values (v); return 1; end",
    }[dialect];
    const text = "select mark(n) from numbers";
    const skills = [
      query("mark", text),
      query("look", text, READ),
      query("count", "select count(*) as id from things"),
    ];
    const { call, ids } = await shop(skills, { setUp: `${numbers(3000)}; ${mark}` });
    expect((await call("look")).error.message).toMatch(/read.only/i);
    expect(await ids("count")).toEqual([0]);
    expect((await call("mark")).result).toMatchObject({ truncated: true });
    expect(await ids("count")).toEqual([3000]);
  });

  test.skipIf(database.lacksReturning)("a write that returns over 64 MiB is committed, and says so", async () => {
    const large = dialect === "sqlite" ? "hex(zeroblob(50000))" : "repeat('x', 100000)";
    const add = query("add", `insert into things (n) select n from numbers returning n, ${large} as large`);
    const { call, ids } = await shop([add, query("count", "select count(*) as id from things")], {
      setUp: numbers(700),
    });
    expect((await call("add")).result).toMatchObject({ truncated: true, rowCount: 700 });
    expect(await ids("count")).toEqual([700]);
  });

  test("megabytes of nested JSON are truncated under a heap of 256 MB", async () => {
    const nested = `[${Array(300).fill("[".repeat(14) + "]".repeat(14))}]`;
    const setUp = `${numbers(1000)}; insert into things (doc) select '${nested}' from numbers`;
    const env = { NODE_OPTIONS: "--max-old-space-size=256" };
    const { call } = await shop([query("docs", "select doc from things", READ)], { setUp, start: spawnServer, env });
    const { result } = await call("docs");
    expect(result.truncated).toBe(true);
    expect(result.rows[0].doc).toHaveLength(300);
  });

  test("decimals are never sorted or compared by their characters, and the advice works", async () => {
    const results = {
      sort: "rows^(>price)[0].n",
      sum: "$sum(rows.price)",
      max: "$max(rows.price)",
      list: "$sort(rows.price)",
      filter: "rows[price > 10].n",
      pair: "rows[0].price < rows[1].price",
      equal: "rows[price = 5.99].n",
      among: "rows[price in [5.99]].n",
      quoted: "rows[price > '10'].n",
    };
    const advised = { top: "rows^(>$number(price))[0].n", total: "$round($sum(rows.$number(price)), 2)" };
    const skills = Object.entries({ ...results, ...advised }).map(([name, result]) =>
      query(name, "select n, price from things order by n", READ, { result: `{{${result}}}` }),
    );
    const setUp = "insert into things (n, price) values (1, '5.99'), (2, '20.99'), (3, '300.99')";
    const { call } = await shop(skills, { setUp });
    for (const name of Object.keys(results)) expect((await call(name)).error?.message, name).toContain("$number(");
    expect([(await call("top")).result, (await call("total")).result]).toEqual([3, 327.97]);
  });

  test("numerals that the author treats as texts are ordered as texts", async () => {
    const result = {
      sorted: "{{$sort(rows.note.$string())}}",
      lowered: "{{rows^($lowercase(note)).note}}",
      after: "{{rows[note >= '2024'].note}}",
    };
    const setUp = "insert into things (note) values ('300'), ('1917')";
    const { call } = await shop([query("it", "select note from things", READ, { result })], { setUp });
    expect((await call("it")).result).toEqual({ sorted: ["1917", "300"], lowered: ["1917", "300"], after: "300" });
  });

  const filed = skill("sales", { parameters: { type: "object" }, sql: { connection: "db", file: "查询/销售.sql" } });

  test("the statements of a file are one transaction, and follow an edit", async () => {
    const text = (limit) =>
      `\ufeff-- 销售; it's a report\r\nupdate orders set total = {{args.total}};\r\n\r\nselect id, ';' as mark from orders\r\norder by id limit ${limit}; -- end\r\n`;
    const { rows, write } = await shop([filed], { files: { "查询/销售.sql": text(1) }, start: spawnServer });
    expect(await rows("sales", { total: 1 })).toEqual([{ id: 1, mark: ";" }]);
    write("查询/销售.sql", text(2));
    await eventually(async () => expect(await rows("sales", { total: 1 })).toHaveLength(2));
  });

  const BODIES = {
    postgres: `create function f() returns int begin atomic select 1; select case when true then 2 end; end;
      create rule r as on insert to things do also (select 1; select (2));
      /* a /* nested */ comment; */ select 1 as a$b$, $标$;$标$;`,
    mysql: "# it's; a comment\nselect 1--1;",
    sqlite: 'create table spans ("end"); create trigger t after insert on things begin update spans set end = 1; end;',
  };

  test("no line or statement of a file is lost", async () => {
    const text = `create table event (id integer, begin integer);\n${BODIES[dialect]}
      --\ndelete from orders\n-- Only the open ones.\n--\nwhere status = 'open';\n--\nselect id from orders`;
    const { ids } = await shop([filed], { files: { "查询/销售.sql": text } });
    expect(await ids("sales")).toEqual([2]);
  });

  test.each(["nothing", "total total total"])(
    "the database's error about %j has the line of the file",
    async (mistake) => {
      const text = `-- A report\nselect 1;\n-- of nothing\nselect id\nfrom orders\nwhere id in (\n{{\nargs.ids}})\n  and ${mistake} > 0`;
      const { call, root, url } = await shop([filed], { files: { "查询/销售.sql": text } });
      expect((await call("sales")).error.message).toContain("at 查询/销售.sql:9:");
      expect((await cli(["check", "--connect"], { cwd: root, env: { DB: url } })).stdout).toMatch(
        /^查询\/销售.sql:9:3: error: sales: /,
      );
    },
  );
}
