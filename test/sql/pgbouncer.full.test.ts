import { afterAll, expect, onTestFinished, test } from "vitest";
import { startPgBouncer } from "../support/pgbouncer.ts";
import { startPostgres } from "../support/postgres.ts";
import { cli, eventually, open, project } from "../support/project.ts";
import { onPostgres } from "./on-postgres.ts";
import { query, READ, shopOn } from "./shop.ts";
import { sqlSuite } from "./suite.ts";

const postgres = await startPostgres();
const pooler = await startPgBouncer(postgres);
afterAll(() => pooler.remove().then(postgres.remove));

const database = await onPostgres(postgres, pooler.through);
sqlSuite(database);

test("concurrent reads, writes and failures each get their own answer, and no other's setting", async () => {
  const tenant = "select {{args.id}}::int as id, nullif(current_setting('app.tenant', true), '') as tenant";
  const { rows } = await shopOn(database)([
    query("lookup", "select id, null as tenant from (values (1), (2), (3)) t(id) where id = {{args.id}}"),
    query("read", tenant, READ),
    query("write", ["set app.tenant = 'acme'", "select {{args.id}}::int as id, null as tenant"]),
    query("fail", ["set app.tenant = 'acme'", "select 1 / 0"]),
  ]);
  const calls = Array.from({ length: 400 }, (_, index) => [
    ["lookup", "read", "write", "fail"][index % 4],
    1 + (index % 3),
  ]);
  const answers = await Promise.all(calls.map(([name, id]) => rows(name, { id })));
  const refusal = { code: "SKILL_ERROR", message: expect.stringContaining("zero") };
  expect(answers).toEqual(calls.map(([name, id]) => (name === "fail" ? refusal : [{ id, tenant: null }])));
});

const ECHO = [query("echo", "select 1 as id")];
const withStore = (url) => [project({ connections: { db: { sql: url } }, skills: ECHO }), { SKILLS_DATABASE_URL: url }];

test("the service's own state is refused behind it, and leaves no setting there", async () => {
  const url = await database.create();
  const [place, env] = withStore(url);
  const { error } = await (await open(place, env)).skills.call("echo", {}, { async: true });
  expect(error).toMatchObject({ code: "STORE_UNAVAILABLE", message: expect.stringContaining("transaction mode") });
  expect((await cli(["check", "--connect"], { cwd: place.root, env })).stdout).toContain("transaction mode");
  const settings = await Promise.all(
    [1, 2, 3, 4].map(() => postgres.query(url, "select current_setting('enable_seqscan') as is_, pg_sleep(0.1)")),
  );
  expect(settings.map(([{ is_ }]) => is_)).toEqual(["on", "on", "on", "on"]);
  expect(await postgres.query(url, "select 1 from pg_tables where tablename like 'skills%'")).toEqual([]);
});

test("the service's own state works behind a pooler in session mode", async () => {
  const sessions = await startPgBouncer(postgres, { mode: "session", size: 20 });
  onTestFinished(() => sessions.remove());
  const { skills } = await open(...withStore(sessions.through((await postgres.newDatabase()).SKILLS_DATABASE_URL)));
  const { job } = await skills.call("echo", {}, { async: true });
  await eventually(async () => expect((await skills.jobs.get(job.id)).state).toBe("succeeded"));
});
