import { existsSync } from "node:fs";
import { basename } from "node:path";
import { expect, test } from "vitest";
import { object, open, project, skill } from "../support/project.ts";
import { query } from "./shop.ts";

async function problemsOf(text, sql = "postgres://db.example.com/shop") {
  const { skills } = await open(project({ connections: { db: { sql } }, skills: [query("it", text)] }));
  return (await skills.check()).map(({ message }) => message).join();
}

test.each([
  ["select 1 from t where a = '{{args.a}}'", "inside quotes"],
  ["select 1 from t where a like 'it''s %{{args.a}}%'", "inside quotes"],
  ['select "{{args.a}}" from t', "inside quotes"],
  ["select $x$ {{args.a}} $x$", "inside quotes"],
  ["select 1 -- {{args.a}}", "inside quotes"],
  ["select * from {{args.a}}", "cannot stand for"],
  ["select * from orders_{{args.a}}", "cannot stand for"],
  ["select t.{{args.a}} from t", "cannot stand for"],
  ["update t set {{args.a}} = 1", "cannot stand for"],
  ["select * from t order by {{args.a}}", "cannot stand for"],
  ["select * from t order by a, {{args.a}} desc", "cannot stand for"],
  ["select * from t order by a {{args.a}}", "cannot stand for"],
  ["select * from t order by ({{args.a}})", "cannot stand for"],
  ["select 1; select 2", "several statements"],
  ["create table a (x int); create table b (x int)", "several statements"],
  ["create table event (begin date); select 1", "several statements"],
  ["select * from t where a = $1", "as a placeholder"],
  ["delete from t \0 where a = 1", "a NUL character"],
  ["begin", "a transaction already"],
])("check reports %s", async (text, words) => {
  expect(await problemsOf(text)).toContain(words);
});

test.each([
  "select extract(year from {{args.a}}::date), {{args.b}} as b;",
  "select 1 from t where a is distinct from {{args.a}} /* it's; fine */",
  "select 1 from t order by case when {{args.a}} = 'x' then x end, v <-> {{args.v}} limit {{args.n}} offset {{args.m}}",
  "create function f() returns int begin atomic select 1; select case when true then 2 end; end;",
  "create rule r as on insert to t do also (select 1; select 2)",
  "update t set a = {{args.a}}, b = doc ? 'key' where c = E'\\'' and d = {{args.d}}",
])("check accepts %s", async (text) => {
  expect(await problemsOf(text)).toBe("");
});

test.each([
  [
    "sqlite:a.db",
    "create trigger a after insert on t begin select 1; end; create table b (x int)",
    /several statements/,
  ],
  ["mysql://h/db", "create trigger a before insert on t for each row if new.a < 0 then set new.a = 0; end if;", /^$/],
  ["mysql://h/db", "DELIMITER //\ncreate procedure p() begin select 1; end//", /DELIMITER is a command/],
])("check reads the routine of %s: %j", async (url, text, problems) => {
  expect(await problemsOf(text, url)).toMatch(problems);
});

test("a backslash ends a text in PostgreSQL, and not in MySQL", async () => {
  const text = String.raw`select 'a\', {{args.a}}, 'b'`;
  expect(await problemsOf(text)).toBe("");
  expect(await problemsOf(text, "mysql://db.example.com/shop")).toContain("inside quotes");
});

test.each([
  [{ dbb: { sql: "sqlite:a.db" } }, 'There is no sql connection "db". Did you mean "dbb"'],
  [{ db: { http: { baseUrl: "https://example.com" } } }, 'There is no sql connection "db"'],
  [{ db: { sql: "oracle://example.com" } }, "begins postgres://"],
  [{ db: { sql: "sqlite:{{args.file}}" } }, "Only {{env.NAME}}"],
])("the connections %j are refused", async (connections, words) => {
  await expect(open(project({ connections, skills: [query("it", "select 1")] }))).rejects.toThrow(words);
});

test("a skill is left out until its connection's variable is set", async () => {
  const unset = await problemsOf("select 1", "{{env.SHOP_URL}}");
  expect(unset).toContain("Left out until you set SHOP_URL");
  expect(unset).not.toContain("cannot be used");
});

test("a SQLite path starts from the root of the manifest that has the connection, and follows .env", async () => {
  const included = { connections: { db: { sql: "sqlite:{{env.FILE}}" } }, skills: [] };
  const manifest = { include: ["数据/more.json"], skills: [query("make", "create table t (a)")] };
  const { skills, read, write } = await open(project(manifest, { "数据/more.json": included, ".env": "FILE=a.db" }));
  await skills.call("make");
  write(".env", "FILE=b.db");
  await skills.reload();
  await skills.call("make");
  for (const name of ["a", "b"]) expect(read(`数据/${name}.db`)).toMatch(/^SQLite format/);
});

test.each([
  ["postgres://u:50%off@h/db", "Encode"],
  ["postgres://u:hunter#two@h/db", "Encode"],
  ["postgres://u:12/hunter@h/db", "Encode"],
  ["postgres://u:12?hunter@h/db", "Encode"],
  ["mysql://u:hunter%@h/db", "Encode"],
  ["mysql://u:hunter#@h/db", "Encode"],
  ["postgres://h/db?sslmod=require", 'Did you mean "sslmode"'],
  ["postgres://h/db?sslmode=required", "Use disable, allow"],
  ["postgres://h/db?sslmode=", "Use disable, allow"],
  ["postgres://h/db?sslmode=prefer&sslrootcert=system", "would check nothing"],
  ["postgres://h/db?gssencmode=require", "not supported"],
  ["postgres://h/db?schema=sales", "search_path"],
  ["postgres://h/db?constructor=1", "not supported"],
  ["postgres://a:5432,b:5432/db", "several hosts"],
  ["mysql://h/db?ssl-mod=REQUIRED", 'Did you mean "ssl-mode"'],
  ["mysql://h/db?multipleStatements=true", "not supported"],
  ['mysql://h/db?ssl={"ca":"x"}', "ssl-ca"],
  ["sqlite:a.db?mode=ro", "no options"],
])("check refuses the URL %s, and quotes no password", async (url, words) => {
  const problems = await problemsOf("select 1", url);
  expect(problems).toContain(words);
  expect(problems).not.toContain("hunter");
});

test.each([
  "postgresql://u.ref:p@w@pooler.example.com:6543/postgres?pgbouncer=true&connection_limit=1&supa=base-pooler.x",
  "postgres://u:p@h/db?sslmode=require&channel_binding=require&options=endpoint%3Dcool&schema=public",
  "postgres:///db?host=/var/run/postgresql",
  "postgres://[::1]:5433/商店?connect_timeout=10&application_name=a@b",
  "mysql://u:p@h:25060/db?ssl-mode=REQUIRED",
  'mysql://u:p@h/db?ssl={"rejectUnauthorized":true}&charset=utf8mb4',
  "mariadb://u@h/db?sslaccept=strict&connectTimeout=2000",
])("check accepts the URL %s", async (url) => {
  expect(await problemsOf("select 1", url)).toBe("");
});

async function problemsOfFile(content, more = {}) {
  const record = skill("it", { parameters: object({ id: {} }), sql: { connection: "db", file: "q.sql", ...more } });
  const place = project(
    { connections: { db: { sql: "sqlite:a.db" } }, skills: [record] },
    content === undefined ? {} : { "q.sql": content },
  );
  const problems = await (await open(place)).skills.check();
  return problems.map(({ file, line, column, message }) => `${basename(file)}:${line}:${column} ${message}`).join();
}

test.each([
  ["select 1;\r\nselect {{args.id}},\r\n  {{args.di}}", /^q.sql:3:3 .*args.di is not declared/],
  ["-- 说明\nselect {{\nargs.id}}, '{{args.id}}'", /^q.sql:3:13 .*inside quotes/],
  ["select 1;\n\n  select {{args.id +}}", /^q.sql:3:10 .*not JSONata/],
  ["select 1,\n{{args.id", /^q.sql:2:1 .*never closed/],
  ["select 1;\ncommit;", /^q.sql:2:1 .*a transaction already/],
  ["-- nothing yet\n", /^q.sql:1:1 .*0 statements/],
  [Buffer.from("\ufeffselect 1", "utf16le"), /^skills.json:.*Save it as UTF-8/],
  [undefined, /^skills.json:.*no file q.sql/],
])("check reports the location of the error in the file %j", async (content, expected) => {
  expect(await problemsOfFile(content)).toMatch(expected);
});

test("a skill has a query or a file, and not both", async () => {
  expect(await problemsOfFile("select 1", { query: "select 1" })).toContain("Write one of them");
  expect(await problemsOfFile("select 1", { file: undefined })).toContain("Write one of them");
});

test("a call that waits for approval is not run with a file that has changed since", async () => {
  const record = skill("it", { approval: true, sql: { connection: "db", file: "q.sql" } });
  const manifest = { connections: { db: { sql: "sqlite:a.db" } }, skills: [record] };
  const { skills, write, path } = await open(project(manifest, { "q.sql": "create table asked (a)" }));
  const { job } = await skills.call("it");
  write("q.sql", "create table other (a)");
  await skills.reload();
  await expect(skills.jobs.approve(job.id)).rejects.toThrow(/changed/);
  expect(existsSync(path("a.db"))).toBe(false);
});
