import { afterAll, expect, test } from "vitest";
import { startMySql } from "../support/mysql.ts";
import { open, project } from "../support/project.ts";
import { relayTo } from "../support/relay.ts";
import { query, shopOn, taking } from "./shop.ts";
import { sqlSuite } from "./suite.ts";

const RUNNING =
  "select 1 from information_schema.processlist where info like 'select benchmark%' or info like 'select sleep%'";
const nameIn = (url) => new URL(url).pathname.slice(1);

/** The suite, and the cases that MySQL and MariaDB share. */
export async function mySqlSuite(flavour) {
  const server = await startMySql(flavour);
  afterAll(() => server.remove());

  async function newUser(url, grants = `all on ${nameIn(url)}.*`) {
    const user = `${nameIn(url)}@'127.0.0.1'`;
    await server.query(url, `create user ${user} identified by 'pass word'; grant ${grants} to ${user}`);
    return url.replace("root@", `${nameIn(url)}:pass%20word@`);
  }
  const database = {
    dialect: "mysql",
    create: server.newDatabase,
    run: server.query,
    explorer: newUser,
    // Unlike sleep(), it does not notice that its client has left.
    slow: "select benchmark(10000000000, md5('a'))",
    endless: "select sleep(60)",
    running: async (url) => (await server.query(url, RUNNING)).length,
    session: "connection_id()",
    lacksReturning: flavour === "MySQL",
    warmsUp: true,
    stop: server.stop,
    start: () => server.start(),
  };
  const shop = shopOn(database);
  const all = query("all", "select id from orders order by id");
  sqlSuite(database);

  test.each([
    ["a procedure", "call fails()", [1, 2, 3], "Nothing was changed"],
    ["a procedure that commits", "call commits()", [], "may have been committed"],
    [
      "truncate",
      ["truncate orders", "insert into orders values (7, 'a', 1)", "insert into orders values (7, 'a', 1)"],
      [],
      "may have been committed",
    ],
    [
      "a table that cannot roll back",
      ["insert into plain values (1)", "insert into plain values (1)"],
      [1, 2, 3],
      "may have been committed",
    ],
  ])("a failure after %s tells what may have changed", async (_, text, left, words) => {
    const fail = "insert into orders values (9, null, 1)";
    const setUp = `create table plain (id int primary key) engine = MyISAM;
      create procedure fails() begin delete from orders; ${fail}; end;
      create procedure commits() begin delete from orders; commit; ${fail}; end`;
    const { call, ids } = await shop([all, query("it", text)], { setUp });
    const once = () => call("it", {}, { idempotencyKey: "once" });
    const { error, callId } = await once();
    expect(error.message).toContain(words);
    expect(await ids("all")).toEqual(left);
    // The key is released only if nothing was changed.
    expect((await once()).callId === callId).toBe(words !== "Nothing was changed");
  });

  test("a server that hangs after its commit does not keep the result from the caller", async () => {
    const CHANGE_USER = 0x11;
    const [relay, url] = [await relayTo(server.port), await server.newDatabase()];
    await server.query(url, "create table t (id int)");
    relay.intercept = (bytes) => bytes[3] === 0 && bytes[4] === CHANGE_USER;
    const sql = `${url.replace(`:${server.port}/`, `:${relay.port}/`)}?ssl-mode=DISABLED`;
    const { skills } = await open(
      project({ connections: { db: { sql } }, skills: [query("add", "insert into t values (1)")] }),
    );
    for (const _ of [1, 2]) expect((await skills.call("add")).result.rowCount).toBe(1);
    expect(relay.links.filter(({ sent }) => sent.includes("insert into t"))).toHaveLength(2);
  });

  test.each([[[1.5]], [{ a: 1 }]])("the JSON %j is never taken for a number", async (v) => {
    const { ids } = await shop([query("it", "select id from orders where total * {{args.v}} = 0")]);
    expect((await ids("it", { v })).code).toBe("SKILL_ERROR");
  });

  test("a deadlock has changed nothing, and can be retried", async () => {
    const change = (id) => `update orders set total = total + 1 where id = ${id}`;
    const crossing = (name, a, b) => query(name, [change(a), "select sleep(0.5)", change(b)]);
    const { call } = await shop([crossing("up", 1, 2), crossing("down", 2, 1)]);
    const errors = (await Promise.all([call("up"), call("down")])).flatMap(({ error }) => error ?? []);
    expect(errors).toMatchObject([{ retryAfterSeconds: 1, message: expect.stringContaining("Nothing was changed") }]);
  });

  test("a procedure with two sets of rows is an error, and is rolled back", async () => {
    const setUp = `create procedure one() select 1 as id;
      create procedure two() begin delete from orders; select 1 as id; select 2 as id; end`;
    const { ids } = await shop([all, query("one", "call one()"), query("two", "call two()")], { setUp });
    expect(await ids("one")).toEqual([1]);
    expect((await ids("two")).message).toContain("2 sets of rows");
    expect(await ids("all")).toEqual([1, 2, 3]);
  });

  test.each(["", "collate utf8mb4_unicode_ci"])(
    "a text that a query makes can be compared with a column %s",
    async (collation) => {
      const setUp = `alter database character set utf8mb4 ${collation}; create table tags (id int, tag varchar(9)); insert into tags values (1, '😀')`;
      const list = "json_table({{args.tags}}, '$[*]' columns (tag varchar(9) path '$'))";
      const skills = [
        query("cast", "select id from tags where tag = cast({{args.tags[0]}} as char)"),
        query("joined", `select id from tags join ${list} wanted on wanted.tag = tags.tag`),
      ];
      const { ids } = await shop(skills, { setUp });
      for (const name of ["cast", "joined", "cast"]) expect(await ids(name, { tags: ["😀"] })).toEqual([1]);
    },
  );

  test("a time after 2038 is the same instant too", async () => {
    const fields = taking({ at: { type: "string", format: "date-time" } });
    const statements = [
      "set time_zone = '+08:00'",
      "insert into things (at) values ({{args.at}})",
      "select at from things",
    ];
    const { rows } = await shop([query("add", statements, fields)]);
    expect(await rows("add", { at: "2040-01-01T00:00:00-01:00" })).toEqual([{ at: "2040-01-01T09:00:00" }]);
  });

  test.each(["", "?ssl-mode=DISABLED&get-server-public-key"])(
    "a user can sign in for the first time, with %j",
    async (options) => {
      const url = (await newUser(await server.newDatabase())) + options;
      const { skills } = await open(
        project({ connections: { db: { sql: url } }, skills: [query("it", "select rand() < 2 as id")] }),
      );
      for (const _ of [1, 2]) expect((await skills.call("it")).result.rows).toEqual([{ id: 1 }]);
    },
  );

  test.each(["itself", "a role"])(
    "a user who has FILE by %s is refused, with statements that create a suitable user",
    async (how) => {
      const url = await server.newDatabase();
      const name = nameIn(url);
      const explore = async (sql) => (await open(project({ connections: { db: { sql, explore: true } } }))).skills;
      const unfit = await newUser(url);
      const user = `${name}@'127.0.0.1'`;
      const asRole = `create role r${name}; grant file on *.* to r${name}; grant r${name} to ${user};
      set default role r${name} ${flavour === "MySQL" ? "to" : "for"} ${user}`;
      await server.query(url, `create table t (id int); ${how === "itself" ? `grant file on *.* to ${user}` : asRole}`);
      const { message } = (await (await explore(unfit)).call("db_query", { sql: "select 1" })).error;
      await server.query(
        url,
        message.slice(message.indexOf("create user")).replaceAll("explorer", `fit${name}`).replace("…", "secret"),
      );
      const fit = await explore(url.replace("root@", `fit${name}:secret@`));
      expect((await fit.call("db_tables")).result.tables).toMatchObject([{ name: "t" }]);
    },
  );

  test("a server that has stopped taking writes says that nothing was changed, and then takes them again", async () => {
    const { call, url } = await shop([query("wipe", "delete from orders")], { explore: true });
    await server.query(url, "set global read_only = 1");
    const { error } = await call("wipe").finally(() => server.query(url, "set global read_only = 0"));
    expect(error).toMatchObject({ code: "SKILL_UNAVAILABLE", message: expect.stringContaining("Nothing was changed") });
    expect((await call("wipe")).result.rowCount).toBe(3);
  });
}
