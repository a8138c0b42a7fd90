import { afterAll, expect, test } from "vitest";
import { startPostgres } from "../support/postgres.ts";
import { open, project } from "../support/project.ts";
import { query, sqlSuite } from "./suite.ts";

const postgres = await startPostgres();
afterAll(() => postgres.remove());

const create = async () => (await postgres.newDatabase()).SKILLS_DATABASE_URL;
const RUNNING = "select 1 from pg_stat_activity where state = 'active' and query like 'select pg_sleep%'";

sqlSuite({
  create,
  run: postgres.query,
  bytes: "bytea",
  timestamp: "timestamp",
  slow: "select pg_sleep(60)",
  running: async (url) => (await postgres.query(url, RUNNING)).length,
  warmsUp: true,
  stop: postgres.stop,
  start: postgres.start,
});

async function callOnce(text, args, fields) {
  const manifest = { connections: { db: { sql: await create() } }, skills: [query("it", text, fields)] };
  return (await open(project(manifest))).skills.call("it", args);
}

test("arrays, booleans and times with a zone come as JSON", async () => {
  const text =
    "select {{args.ids}}::int8[] ids, array['a,b', null] texts, true yes, timestamptz '2026-01-02 03:04:05Z' at";
  const { result } = await callOnce(["set local time zone 'Asia/Shanghai'", text], { ids: [1, "9007199254740993"] });
  expect(result.rows).toEqual([
    { ids: [1, "9007199254740993"], texts: ["a,b", null], yes: true, at: "2026-01-02T11:04:05+08:00" },
  ]);
});

test("one huge value is refused while it is read", async () => {
  expect((await callOnce("select repeat('x', 200000000)")).error.message).toContain("sent too much");
});

test("a write whose connection is lost has an unknown outcome", async () => {
  expect((await callOnce("select pg_terminate_backend(pg_backend_pid())")).error.code).toBe("INTERRUPTED");
});
