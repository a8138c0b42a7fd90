import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, expect, test } from "vitest";
import { mapParallel } from "../../src/util/parallel.ts";
import { threadSuite } from "../agent/chat-suite.ts";
import { startPostgres } from "../support/postgres.ts";
import { eventually, serve, spawnServer } from "../support/project.ts";
import { ASYNC, ended, KEYS, record, statePlace, stateSuite, withClients } from "./suite.ts";

const postgres = await startPostgres();
afterAll(() => postgres.remove());

stateSuite(async () => {
  const env = await postgres.newDatabase();
  return { env, query: (text) => postgres.query(env.SKILLS_DATABASE_URL, text) };
});

threadSuite(() => postgres.newDatabase());

test("replicas share a rate limit and a canary's withdrawal", async () => {
  const canary = {
    version: "2.0.0",
    returns: { type: "null" },
    canary: { percent: 100, maxErrorRate: 0, minCalls: 1 },
  };
  const [place, env] = [
    statePlace([record("v", { version: "1.0.0" }), record("v", canary)]),
    { ...KEYS, ...(await postgres.newDatabase()) },
  ];
  const [one, two] = [withClients(await serve(place, env)), withClients(await serve(place, env))];
  for (const [{ desk }, ok] of [
    [one, true],
    [two, true],
    [one, false],
  ])
    expect((await desk.call("rated")).ok).toBe(ok);
  expect((await one.desk.call("v")).error.code).toBe("INVALID_OUTPUT");
  await eventually(async () =>
    expect((await two.admin.get("/status")).body.canaries).toMatchObject([{ calls: 0, withdrawn: true }]),
  );
});

test("while the database is down, stateless calls work and the rest get 503, until it is back", async () => {
  const place = statePlace();
  const { desk } = withClients(await serve(place, { ...KEYS, ...(await postgres.newDatabase()) }));
  const { job } = await desk.call("send", { hold: true }, ASYNC);
  await eventually(() => expect(place.effects()).toHaveLength(1));
  postgres.stop();
  place.release();
  const during = [
    await desk.post("/skills/read", {}),
    await desk.post("/skills/send", {}, ASYNC),
    await desk.get("/jobs"),
  ];
  postgres.start();
  expect(during.map(({ status, body }) => [status, body.error?.code])).toEqual([
    [200, undefined],
    [503, "STORE_UNAVAILABLE"],
    [503, "STORE_UNAVAILABLE"],
  ]);
  await eventually(async () => expect((await ended(desk, job)).state).toBe("succeeded"));
});

test("two replicas, 1,000 jobs, repeated SIGKILL and a database restart lose no job and repeat no effect", async () => {
  const slow =
    "import { run as effect } from './a.mjs'; export const run = async (...args) => { await effect(...args); await new Promise((done) => setTimeout(done, 100)) }";
  const place = statePlace([
    record("slow_send", { entry: "slow.mjs" }),
    record("slow_read", { entry: "slow.mjs", readOnly: true }),
  ]);
  place.write("slow.mjs", slow);
  const env = { ...KEYS, ...(await postgres.newDatabase()) };
  const start = async () => withClients(await spawnServer(place, env));
  const replicas = [await start(), await start()];
  const nameOf = (index) => (index % 4 === 0 ? "slow_read" : "slow_send");

  // As a careful client does: the same key until there is an answer. An unacknowledged call that was cut off gets a new one.
  let submitted = 0;
  const submitting = mapParallel([...Array(1000).keys()], 8, async (index) => {
    for (let [tries, key] = [0, 0]; tries < 600; tries++) {
      const headers = { ...ASYNC, "idempotency-key": `${index} ${key}` };
      const { job, error } = await replicas[(index + tries) % 2].desk
        .call(nameOf(index), { tag: `${index}` }, headers)
        .catch(() => ({}));
      if (job) return ++submitted && job.id;
      if (error?.code === "INTERRUPTED") key++;
      await sleep(100);
    }
  });
  for (let round = 1; round <= 6; round++) {
    await eventually(() => expect(submitted).toBeGreaterThan(round * 140), 60_000);
    replicas[round % 2].child.kill("SIGKILL");
    if (round === 3) postgres.stop();
    replicas[round % 2] = await start();
    if (round === 3) postgres.start();
  }
  const ids = await submitting;
  const rows = await eventually(async () => {
    const all = await postgres.query(env.SKILLS_DATABASE_URL, "select id, skill, state from skills_jobs");
    expect(all.filter(({ state }) => ["queued", "running"].includes(state))).toEqual([]);
    return all;
  }, 60_000);

  const states = new Map(rows.map(({ id, state }) => [id, state]));
  const effects = place.effects();
  expect(rows).toHaveLength(1000);
  for (const [index, id] of ids.entries()) {
    const runs = effects.filter((tag) => tag === `${index}`).length;
    if (nameOf(index) === "slow_read") expect([states.get(id), runs > 0]).toEqual(["succeeded", true]);
    else expect(["succeeded 1", "interrupted 1", "interrupted 0"]).toContain(`${states.get(id)} ${runs}`);
  }
  const interrupted = rows.filter(({ state }) => state === "interrupted").length;
  expect(interrupted).toBeGreaterThan(0);
  console.log(`${1000 - interrupted} jobs succeeded and ${interrupted} were interrupted.`);
}, 240_000);
