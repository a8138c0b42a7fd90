import { existsSync, readdirSync, renameSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { says, scriptedModel } from "../support/endpoints.ts";
import { startPostgres } from "../support/postgres.ts";
import { cli, open } from "../support/project.ts";
import { KEYS, statePlace } from "./suite.ts";

const postgres = await startPostgres();
afterAll(() => postgres.remove());

test("jobs, keys, threads and known requests move to a PostgreSQL that is already in use", async () => {
  const place = statePlace();
  const env = { ...KEYS, ...(await scriptedModel(says("你好"))).env };
  const onPostgres = { ...env, ...(await postgres.newDatabase()) };
  const move = (given = onPostgres) => cli(["state", "move"], { cwd: place.root, env: given });

  const { skills: old } = await open(place, { ...env, SKILLS_JOB_CONCURRENCY: "0" });
  const keyed = await old.call("send", { tag: "keyed" }, { idempotencyKey: "k" });
  const tags = Array.from({ length: 120 }, (_, index) => `${index}`);
  const queued = await Promise.all(tags.map((tag) => old.call("send", { tag }, { async: true })));
  const waiting = await old.call("pay", { tag: "付款" });
  const { threadId } = await old.chat("hi");
  await old.feedback.add([{ request: "寄出", skill: "send" }]);
  expect((await move()).stderr).toContain("A running process uses the SQLite file");
  await old.close();

  const { skills, logs } = await open(place, onPostgres);
  expect(logs.join()).toContain("has 121 unfinished jobs");
  expect((await move({ SKILLS_DATABASE_URL: "postgres://127.0.0.1:1/none" })).code).toBe(1);
  expect((await move()).stderr).toContain("jobs: 121 moved");
  expect(existsSync(place.path(".data/state.db"))).toBe(false);
  const kept = readdirSync(place.path(".data")).find((name) => name.includes(".moved-"));
  renameSync(place.path(`.data/${kept}`), place.path(".data/state.db"));
  const { skills: onOldFile } = await open(place, env);
  expect((await onOldFile.jobs.get(queued[0].job.id)).state).toBe("cancelled");

  await skills.jobs.approve(waiting.job.id);
  for (const { job } of [waiting, ...queued])
    expect((await skills.jobs.get(job.id, { waitMs: 10_000 })).state).toBe("succeeded");
  expect(await skills.call("send", { tag: "keyed" }, { idempotencyKey: "k" })).toEqual(keyed);
  expect(place.effects().sort()).toEqual(["keyed", "付款", ...tags].sort());
  expect((await skills.threads.get(threadId)).messages.at(-1).content).toBe("你好");
  expect(await skills.feedback.list()).toMatchObject([{ request: "寄出" }]);
});

test("check --connect reaches a new database without migrating it", async () => {
  const env = { ...KEYS, ...(await postgres.newDatabase()) };
  expect((await cli(["check", "--connect"], { cwd: statePlace().root, env })).code).toBe(0);
  expect(
    await postgres.query(env.SKILLS_DATABASE_URL, "select 1 from pg_tables where tablename like 'skills%'"),
  ).toEqual([]);
});
