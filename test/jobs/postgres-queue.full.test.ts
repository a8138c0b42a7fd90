import { afterAll, expect, test } from "vitest";
import { startPostgres } from "../support/postgres.ts";
import { eventually, serve } from "../support/project.ts";
import { ASYNC, clients, ended, KEYS, record, skills, statePlace, withClients } from "./suite.ts";

const postgres = await startPostgres();
afterAll(() => postgres.remove());

const numbered = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}${index}`);

/** A database, with a replica that accepts jobs and runs none, and whose upkeep repairs nothing. */
async function cluster(more = []) {
  const place = statePlace(more);
  const env = { ...KEYS, ...(await postgres.newDatabase()) };
  const query = (text) => postgres.query(env.SKILLS_DATABASE_URL, text);
  async function replica(slots, intervalMs = 50) {
    let rounds = 0;
    const upkeep = { intervalMs, onRound: () => rounds++ };
    const served = await serve(place, { ...env, SKILLS_JOB_CONCURRENCY: `${slots}` }, { watch: false, upkeep });
    async function afterRounds(count) {
      const target = rounds + count;
      await eventually(() => expect(rounds).toBeGreaterThan(target));
    }
    return { ...withClients(served), afterRounds };
  }
  async function submit(who, name, tags, args) {
    const jobs = [];
    for (const tag of tags) jobs.push((await who.call(name, { tag, ...args }, ASYNC)).job);
    return jobs;
  }
  const messages = () => query("select * from skills_queue.job");
  return { ...(await replica(0, 3_600_000)), replica, submit, query, messages };
}

test("a queued job has one message, until it starts or is cancelled", async () => {
  const { desk, submit, replica, messages, effects } = await cluster();
  const [cancelled, ...jobs] = await submit(desk, "send", numbered("", 4));
  await desk.post(`/jobs/${cancelled.id}/cancel`);
  const idle = await replica(0);
  await eventually(async () => expect(await messages()).toHaveLength(3));
  await idle.afterRounds(10);
  expect((await messages()).map(({ data }) => data.job).sort()).toEqual(jobs.map(({ id }) => id).sort());
  await replica(1);
  await eventually(async () => expect(await messages()).toEqual([]));
  await eventually(() => expect(effects()).toEqual(["1", "2", "3"]));
});

test("a caller who comes after another's backlog takes turns with it", async () => {
  const { desk, shop, submit, replica, effects } = await cluster();
  await submit(desk, "send", numbered("d", 30));
  await submit(shop, "send", numbered("s", 3));
  await replica(1);
  await eventually(() => expect(effects()).toHaveLength(33));
  expect(effects().slice(0, 6)).toEqual(["d0", "s0", "d1", "s1", "d2", "s2"]);
  expect(effects().filter((tag) => tag.startsWith("d"))).toEqual(numbered("d", 30));
});

test.each([
  ["its caller's share", "send", 12],
  ["its skill's concurrency", "serial", 1],
  ["a replica that has its skill", "other", 0],
])("a backlog that waits for %s holds up no other job, and is not fetched again and again", async (_, name, runs) => {
  const serial = record("serial", { concurrency: 1 });
  const { desk, shop, submit, replica, messages, save, effects } = await cluster([serial, record("other")]);
  await submit(desk, name, numbered("", 60), { hold: true });
  save({ clients, skills: [...skills, serial] });
  const { afterRounds } = await replica(16);
  const jobs = await submit(shop, "read", numbered("s", 40));
  for (const job of jobs) expect((await ended(shop, job)).state).toBe("succeeded");
  const fetched = async () => (await messages()).map(({ id, started_on }) => `${id} ${started_on?.getTime()}`).sort();
  await eventually(() => expect(effects()).toHaveLength(40 + runs));
  await eventually(async () => expect(await messages()).toHaveLength(60 - runs));
  await afterRounds(1);
  const before = await fetched();
  await afterRounds(12);
  expect(await fetched()).toEqual(before);
  expect(effects()).toHaveLength(40 + runs);
});

test("the jobs of a skill that runs one at a time keep their order, though messages are requeued", async () => {
  const { desk, submit, replica, effects } = await cluster([record("serial", { concurrency: 1 })]);
  await submit(desk, "serial", numbered("", 20));
  const worker = await replica(16);
  await submit(worker.desk, "serial", numbered("late", 20));
  await eventually(() => expect(effects()).toHaveLength(40));
  expect(effects()).toEqual([...numbered("", 20), ...numbered("late", 20)]);
});

test("a job whose message a replica fetched just before it died is delivered again", async () => {
  const { desk, submit, query, replica, effects } = await cluster();
  const [job] = await submit(desk, "send", ["once"]);
  await query("update skills_queue.job set state = 'active', started_on = now()");
  await replica(1);
  expect((await ended(desk, job)).state).toBe("succeeded");
  expect(effects()).toEqual(["once"]);
});

test("jobs that have no message run in their order, and before one that comes later", async () => {
  const { desk, submit, query, replica, effects } = await cluster();
  await submit(desk, "send", numbered("", 5));
  await query("delete from skills_queue.job");
  await submit((await replica(1, 3_600_000)).desk, "send", ["5"]);
  await eventually(() => expect(effects()).toEqual(numbered("", 6)));
});

test("a job with several messages runs once", async () => {
  const { desk, submit, query, replica, messages, effects } = await cluster();
  const [job] = await submit(desk, "send", ["once"]);
  await query(
    "insert into skills_queue.job (name, data) select name, data from skills_queue.job, generate_series(1, 40)",
  );
  await Promise.all([replica(16), replica(16)]);
  await ended(desk, job);
  await eventually(async () => expect(await messages()).toEqual([]));
  expect(effects()).toEqual(["once"]);
});

test("pg-boss delays the message of a job until its time", async () => {
  const { desk, submit, query, replica, messages, effects } = await cluster();
  await submit(desk, "send", ["later"]);
  const runAt = Date.now() + 400 * 86_400_000;
  await query(`update skills_jobs set run_at = ${runAt}; delete from skills_queue.job`);
  await (await replica(1)).afterRounds(2);
  const [message, ...others] = await messages();
  expect(Math.abs(message.start_after - runAt)).toBeLessThan(1000);
  expect(message.keep_until.getTime()).toBeGreaterThan(runAt);
  expect([message.started_on, others, effects()]).toEqual([null, [], []]);
});

test("a caller's blocked backlog does not put its other jobs behind another caller's", async () => {
  const { submit, replica, effects, release } = await cluster([record("serial", { concurrency: 1 })]);
  const { desk, shop, afterRounds } = await replica(2);
  await submit(desk, "serial", numbered("blocked", 30), { hold: true });
  await afterRounds(2);
  await submit(shop, "send", ["gate"], { hold: true });
  await submit(shop, "send", numbered("s", 30));
  await submit(desk, "read", ["quick"]);
  release();
  await eventually(() => expect(effects()).toHaveLength(62));
  expect(effects().indexOf("quick")).toBeLessThan(effects().indexOf("s5"));
});

test("one version's concurrency does not hold up another version", async () => {
  const versions = [record("v", { version: "1.0.0", concurrency: 1 }), record("v", { version: "2.0.0" })];
  const { desk, submit, replica } = await cluster(versions);
  await submit(desk, "v@1.0.0", ["first", "second"], { hold: true });
  await (await replica(16)).afterRounds(3);
  const [job] = await submit(desk, "v@2.0.0", ["other"]);
  expect((await ended(desk, job)).state).toBe("succeeded");
});
