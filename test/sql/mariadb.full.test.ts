import { afterAll, expect, test } from "vitest";
import { startMariaDb } from "../support/mariadb.ts";
import { open, project } from "../support/project.ts";
import { query, sqlSuite } from "./suite.ts";

const mariadb = await startMariaDb();
afterAll(() => mariadb.remove());

const RUNNING = "select 1 from information_schema.processlist where info like 'select benchmark%'";

sqlSuite({
  create: mariadb.newDatabase,
  run: mariadb.query,
  // Unlike sleep(), it does not notice that its client has left.
  slow: "select benchmark(10000000000, md5('a'))",
  running: async (url) => (await mariadb.query(url, RUNNING)).length,
  warmsUp: true,
  stop: mariadb.stop,
  start: mariadb.start,
});

test("a procedure that fails half-way changes nothing", async () => {
  const url = await mariadb.newDatabase();
  await mariadb.query(
    url,
    "create table t (id int primary key); create procedure p() begin insert into t values (1); insert into t values (1); end",
  );
  const { skills } = await open(project({ connections: { db: { sql: url } }, skills: [query("it", "call p()")] }));
  expect((await skills.call("it")).error.message).toContain("Nothing was changed");
  expect(await mariadb.query(url, "select * from t")).toEqual([]);
});
