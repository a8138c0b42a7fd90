import pg from "pg";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { startPostgres } from "../support/postgres.ts";
import { cli, eventually, open, project } from "../support/project.ts";
import { relayTo } from "../support/relay.ts";
import { onPostgres } from "./on-postgres.ts";
import { query, READ, shopOn, taking } from "./shop.ts";
import { sqlSuite } from "./suite.ts";

const postgres = await startPostgres();
afterAll(() => postgres.remove());

const database = await onPostgres(postgres);
const shop = shopOn(database);
sqlSuite({ ...database, session: "pg_backend_pid()", warmsUp: true, stop: postgres.stop, start: postgres.start });

const callOnce = async (text, args, fields) => (await shop([query("it", text, fields)])).call("it", args);

test("arrays, booleans and times with a zone come as JSON", async () => {
  const text =
    "select {{args.ids}}::int8[] ids, array['a,b', null] texts, true yes, timestamptz '2026-01-02 03:04:05Z' at";
  const { result } = await callOnce(["set local time zone 'Asia/Shanghai'", text], { ids: [1, "9007199254740993"] });
  expect(result.rows).toEqual([
    { ids: [1, "9007199254740993"], texts: ["a,b", null], yes: true, at: "2026-01-02T11:04:05+08:00" },
  ]);
});

test.each([
  ["to_jsonb({{args.text}})", "a"],
  ["to_jsonb({{args.list}})", [1, "a"]],
  ["{{args.n}} + {{args.n}}", 4],
  ["concat({{args.text}}, {{args.n}}, {{args.yes}})", "a2t"],
  ["jsonb_build_array({{args.list}}, {{args.yes}}, {{args.n}})", [[1, "a"], true, 2]],
  ["substr('abc', {{args.n}})", "bc"],
  ["(select count(*) from generate_series({{args.n}}, {{args.n}} + {{args.n}}))", 3],
  ["(select count(*) from orders where status = {{args.n}})", 0],
])("%s needs no cast", async (expression, value) => {
  const args = { text: "a", n: 2, yes: true, list: [1, "a"] };
  expect(await callOnce(`select ${expression} as value`, args)).toMatchObject({ result: { rows: [{ value }] } });
});

test("a statement's types are found after those before it have run", async () => {
  const statements = ["create temporary table mine (doc jsonb)", "insert into mine values ({{args.v}}) returning doc"];
  expect((await callOnce(statements, { v: [1] })).result.rows).toEqual([{ doc: [1] }]);
});

test("a fraction is not rounded into a column of integers", async () => {
  const fields = taking({ v: { type: "number" } });
  expect((await callOnce("update orders set total = {{args.v}}", { v: 1.5 }, fields)).error.code).toBe("SKILL_ERROR");
});

test("an exclusion violation names the constraint, and quotes no value", async () => {
  const setUp = `create table stays (days daterange, constraint no_overlap exclude using gist (days with &&));
    insert into stays values ('[2030-01-01,2030-03-17)')`;
  const { rows } = await shop([query("book", "insert into stays values ('[2030-01-05,2030-01-06)')")], { setUp });
  const { message } = await rows("book");
  expect(message).toContain("no_overlap");
  expect(message).not.toContain("2030");
});

test("a write with one huge value is refused while it is read, and rolled back", async () => {
  const skills = [
    query("it", "delete from orders returning repeat('x', 100000000)"),
    query("all", "select id from orders"),
  ];
  const { ids } = await shop(skills);
  expect((await ids("it")).message).toMatch(/sent too much.*Nothing was changed/);
  expect(await ids("all")).toHaveLength(3);
});

test("a write whose connection is lost has an unknown outcome", async () => {
  expect((await callOnce("select pg_terminate_backend(pg_backend_pid())")).error.code).toBe("INTERRUPTED");
});

test("writes follow an address that moves, once the old primary takes none", async () => {
  const next = await startPostgres();
  onTestFinished(() => next.remove());
  const [relay, url] = [await relayTo(postgres.port), await database.create()];
  const name = new URL(url).pathname.slice(1);
  const nextUrl = url.replace(`:${postgres.port}/`, `:${next.port}/`);
  await next.query(nextUrl.replace(name, "postgres"), `create database ${name}`);
  for (const each of [url, nextUrl]) await postgres.query(each, "create table t (id int)");
  const sql = url.replace(`:${postgres.port}/`, `:${relay.port}/`);
  const { skills } = await open(
    project({ connections: { db: { sql } }, skills: [query("add", "insert into t values (1)")] }),
  );
  const burst = async () =>
    (await Promise.all([1, 2, 3, 4, 5].map(() => skills.call("add")))).map(({ error }) => error?.code);
  await burst();
  const configure = async (text) => {
    for (const each of [`alter system ${text}`, "select pg_reload_conf()"]) await postgres.query(url, each);
  };
  await configure("set default_transaction_read_only = on");
  onTestFinished(() => configure("reset all"));
  await eventually(async () =>
    expect(await postgres.query(url, "show transaction_read_only")).toEqual([{ transaction_read_only: "on" }]),
  );
  relay.target = next.port;
  expect(await burst()).toEqual(Array(5).fill(undefined));
  expect(await next.query(nextUrl, "select count(*)::int from t")).toEqual([{ count: 5 }]);
});

test.each(["transaction_read_only", "pg_backend_pid"])(
  "a server that falls silent at %s leaks no pool slot",
  async (words) => {
    const relay = await relayTo(postgres.port);
    relay.intercept = (bytes) => bytes.includes(words);
    const options = "connection_limit=1&connect_timeout=1&target_session_attrs=read-write";
    const sql = `postgres://postgres@127.0.0.1:${relay.port}/postgres?${options}`;
    const { skills } = await open(project({ connections: { db: { sql } }, skills: [query("it", "select 1")] }));
    expect((await skills.call("it")).error).toMatchObject({
      code: "SKILL_UNAVAILABLE",
      message: expect.stringContaining("does not answer"),
    });
    relay.intercept = () => false;
    expect((await skills.call("it")).ok).toBe(true);
  },
);

test("variables fill in what a URL leaves out", async () => {
  const place = project({
    connections: { db: { sql: "postgres://postgres@/postgres" } },
    skills: [query("it", "select user")],
  });
  const env = { PGHOST: "127.0.0.1", PGPORT: `${postgres.port}`, PGUSER: "explorer" };
  const call = async (more) => (await open(place, { ...env, ...more })).skills.call("it");
  expect((await call()).result.rows).toEqual([{ user: "postgres" }]);
  expect((await call({ PGCHANNELBINDING: "require" })).error.message).toContain("channel binding");
});

test("a view that writes can be read by a skill that says it has side effects", async () => {
  const setUp = "create sequence counter; create view tickets as select nextval('counter') as id";
  const text = "select id from tickets";
  const { ids } = await shop([query("unmarked", text), query("marked", text, { readOnly: false })], { setUp });
  expect((await ids("unmarked")).message).toContain("read-only");
  expect(await ids("marked")).toEqual([1]);
});

test("pg_notify from a read-only skill is delivered", async () => {
  const { url, call } = await shop([query("tell", "select pg_notify('news', 'hello')", READ)]);
  const listener = new pg.Client(url);
  await listener.connect();
  await listener.query("listen news");
  const heard = new Promise((resolve) => listener.on("notification", resolve));
  await call("tell");
  expect((await heard).payload).toBe("hello");
  await listener.end();
});

test.each([
  "alter role {role} superuser",
  "alter role {role} replication",
  "grant pg_read_server_files to {role}",
  "grant pg_execute_server_program to {role}",
  "alter role {role} noinherit; grant postgres to {role}",
  "grant execute on function lo_export to {role}",
])("a role is refused after %j, with statements that create a suitable role", async (grant) => {
  const url = await database.create();
  const role = `role_${new URL(url).pathname.slice(1)}`;
  await database.run(
    url,
    `create schema s; create table s.t as select 1 as id; create role ${role} login;
    grant usage on schema s to ${role}; grant select on s.t to ${role}`,
  );
  const explore = (user) =>
    open(project({ connections: { db: { sql: url.replace("postgres@", `${user}@`), explore: true } } }));
  const { skills, root } = await explore(role);
  expect((await skills.call("db_query", { sql: "select 1" })).ok).toBe(true);
  await database.run(url, grant.replaceAll("{role}", role));
  const { message } = (await skills.call("db_query", { sql: "select 1" })).error;
  expect((await skills.call("db_tables")).error.message).toBe(message);
  expect((await cli(["check", "--connect"], { cwd: root })).stdout).toContain(message);
  await database.run(url, message.slice(message.indexOf("create role")).replaceAll("explorer", `fit_${role}`));
  expect((await (await explore(`fit_${role}`)).skills.call("db_query", { sql: "table s.t" })).result.rows).toEqual([
    { id: 1 },
  ]);
});

test("a description has only what the role may read, with names as a query has to write them", async () => {
  const setUp = `create schema sales; create type mood as enum ('好', 'bad');
    create table sales."Order" ("Mood" mood, secret text); create table sales.hidden (id int);
    create table events (at int) partition by range (at); create table events_1 partition of events for values from (0) to (9);
    insert into events values (1), (2); analyze;
    grant usage on schema sales to explorer; grant select ("Mood") on sales."Order" to explorer`;
  const { call } = await shop([], { explore: true, setUp });
  const { tables } = (await call("db_tables")).result;
  expect(tables.map(({ name }) => name)).toEqual(["events", "orders", "things", 'sales."Order"']);
  expect(tables[0].estimatedRows).toBe(2);
  expect(tables[3].columns).toEqual([`"Mood" enum('好','bad')`]);
  expect((await call("db_tables", { search: "secret" })).result.tables).toEqual([]);
});
