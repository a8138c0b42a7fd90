import { copyFileSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { cli, open, project, skill, spawnServer } from "../support/project.ts";

const newPlace = () =>
  project([skill("pay", { entry: "a.mjs", approval: true })], { "a.mjs": "export const run = () => 1" });

test("a backup of a busy service has every job that was acknowledged before it, and can be restored", async () => {
  const served = await spawnServer(newPlace());
  const before = await Promise.all(Array.from({ length: 20 }, async () => (await served.call("pay")).job.id));
  let outcome;
  void cli(["state", "backup", "备份/it's.db"], { cwd: served.root }).then((ended) => (outcome = ended));
  while (!outcome) expect((await served.call("pay")).job).toBeDefined();
  expect(outcome.code).toBe(0);
  expect(statSync(served.path("备份/it's.db")).mode & 0o777).toBe(0o600);

  const restored = newPlace();
  mkdirSync(restored.path(".data"));
  copyFileSync(served.path("备份/it's.db"), restored.path(".data/state.db"));
  const { jobs } = (await open(restored)).skills;
  for (const id of before) await jobs.approve(id);
  for (const id of before) expect((await jobs.get(id, { waitMs: 5000 })).result).toBe(1);
});

test("a backup replaces no file, and says when there is nothing to copy", async () => {
  const { root: cwd, write, path } = newPlace();
  const backUp = async (env) => (await cli(["state", "backup", "old.db"], { cwd, env })).stderr;
  expect(await backUp()).toContain("There is no SQLite database");
  await cli(["call", "pay"], { cwd });
  write("old.db", "kept");
  expect(await backUp()).toContain("exists already");
  expect(readFileSync(path("old.db"), "utf8")).toBe("kept");
  expect(await backUp({ SKILLS_DATABASE_URL: "postgres://127.0.0.1:1/none" })).toContain("pg_dump");
});
