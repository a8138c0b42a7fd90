import { afterAll } from "vitest";
import { startMariaDb } from "../support/mariadb.ts";
import { sqlSuite } from "./suite.ts";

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
