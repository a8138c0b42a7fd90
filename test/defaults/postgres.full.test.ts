import { execFileSync } from "node:child_process";
import { afterAll, expect, test } from "vitest";
import { startPostgres } from "../support/postgres.ts";
import { cli, open, project } from "../support/project.ts";
import { outlastsOutage } from "./outage-case.ts";
import { strictStateSuite } from "./state-suite.ts";
import { FILES, handler } from "./support.ts";

const postgres = await startPostgres();
afterAll(() => postgres.remove());

strictStateSuite(async () => {
  const env = await postgres.newDatabase();
  const backUp = () => {
    const input = execFileSync(`${postgres.bin}pg_dump`, [env.SKILLS_DATABASE_URL]);
    return async () => {
      const restored = await postgres.newDatabase();
      execFileSync(`${postgres.bin}psql`, ["-v", "ON_ERROR_STOP=1", restored.SKILLS_DATABASE_URL], { input });
      return restored;
    };
  };
  return { env, backUp, query: (text) => postgres.query(env.SKILLS_DATABASE_URL, text) };
});

test("a restore is detected even if the tables keep their ids, and a vacuum is not mistaken for one", async () => {
  const place = project([handler("pay")], FILES);
  const env = { ...(await postgres.newDatabase()), SKILLS_JOB_CONCURRENCY: "0" };
  const url = env.SKILLS_DATABASE_URL;
  async function withSkills(work) {
    const { skills } = await open(place, env);
    return work(skills).finally(() => skills.close());
  }
  const { job } = await withSkills((skills) => skills.call("pay", {}, { async: true }));
  const state = async () => (await withSkills((skills) => skills.jobs.get(job.id))).state;
  await postgres.query(url, "vacuum (full, freeze)");
  expect(await state()).toBe("queued");
  const input = execFileSync(`${postgres.bin}pg_dump`, ["--data-only", "--table=skills_identity", url]);
  await postgres.query(url, "truncate skills_identity");
  execFileSync(`${postgres.bin}psql`, ["-v", "ON_ERROR_STOP=1", url], { input });
  expect(await state()).toBe("awaiting_approval");
});

test("state move copies 50 jobs of 3 MB under a heap of 256 MB", async () => {
  const place = project([handler("pay", { approval: true })], FILES);
  const { skills } = await open(place);
  for (let count = 0; count < 50; count++) await skills.call("pay", { text: `${count}`.padEnd(3e6, "x") });
  await skills.close();
  const env = { ...(await postgres.newDatabase()), NODE_OPTIONS: "--max-old-space-size=256" };
  expect((await cli(["state", "move"], { cwd: place.root, env })).stderr).toContain("jobs: 50 moved");
  const whole = "select id from skills_jobs where length(input) > 3e6";
  expect(await postgres.query(env.SKILLS_DATABASE_URL, whole)).toHaveLength(50);
}, 90_000);

test("a keyed call, a job and an approved job each run once after their database is back", async () => {
  const { SKILLS_DATABASE_URL: sql } = await postgres.newDatabase();
  await postgres.query(sql, "create table t (a int)");
  postgres.stop();
  const insert = { sql: { connection: "db", query: "insert into t values (1)" } };
  await outlastsOutage({ connections: { db: { sql } } }, insert, postgres.start);
  expect(await postgres.query(sql, "select * from t")).toHaveLength(3);
});
