import { expect, test } from "vitest";
import { open, project } from "../support/project.ts";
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
  ["create trigger a after insert on t begin select 1; end; create table b (x int)", "several statements"],
  ["select * from t where a = $1", "as a placeholder"],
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
  expect(await problemsOf("select 1", "{{env.SHOP_URL}}")).toContain("Left out until you set SHOP_URL");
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
