import { expect, test } from "vitest";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { mcpClient } from "../support/mcp.ts";
import { eventually, object, serve } from "../support/project.ts";
import { ASYNC, clients, ended, KEYS, record, skills, statePlace, withClients } from "./suite.ts";

const edited = (name, fields) => skills.map((other) => (other.name === name ? { ...other, ...fields } : other));
const endedStates = async (who, jobs) =>
  new Set(await Promise.all(jobs.map(async (job) => (await ended(who, job)).state)));
async function repeat(count, make) {
  const made = [];
  for (let index = 0; index < count; index++) made.push(await make(index));
  return made;
}

/** Replicas whose manifests differ, and calls that are made again while they wait. For each database. */
export function deploySuite(database) {
  /** Returns a function that starts a replica that keeps the manifest it is given. */
  async function deployment(settings = {}) {
    const place = statePlace();
    const env = { ...KEYS, ...(await database(place)).env, ...settings };
    const start = async (manifest = {}, more = {}) => {
      place.save({ skills, clients, ...manifest });
      return withClients(await serve(place, { ...env, ...more }, { watch: false }));
    };
    return { ...place, start };
  }

  test("a change of wording voids no approval, on whichever replica approves or runs the job", async () => {
    const { start, effects } = await deployment();
    const old = await start();
    const parameters = object({
      tag: { type: "string", description: "标签" },
      hold: {},
      pin: { writeOnly: true, type: "string" },
    });
    const wording = { description: "Pay now", title: "付款", tags: ["money"], examples: [{ args: {} }], parameters };
    const fresh = await start({ skills: edited("pay", wording) }, { SKILLS_JOB_CONCURRENCY: "0" });
    const jobs = await repeat(5, async (index) => (await fresh.desk.call("pay", { tag: `${index}` })).job);
    for (const { id } of jobs) expect((await old.admin.post(`/jobs/${id}/approve`)).status).toBe(200);
    expect(await endedStates(old.desk, jobs)).toEqual(new Set(["succeeded"]));
    expect(effects()).toHaveLength(5);
  });

  test.each([
    ["a new skill", "fresh", { skills: [...skills, record("fresh", { approval: true })] }],
    ["a skill whose behaviour has changed", "pay", { skills: edited("pay", { config: 2 }) }],
  ])("approved jobs of %s wait for the replica that can run them", async (_, name, manifest) => {
    const { start, effects, release } = await deployment({ SKILLS_REPLICA_WAIT_SECONDS: "3" });
    await start();
    const fresh = await start(manifest, { SKILLS_JOB_CONCURRENCY: "1" });
    const jobs = await repeat(4, async () => (await fresh.desk.call(name, { hold: true })).job);
    for (const { id } of jobs) await fresh.admin.post(`/jobs/${id}/approve`);
    // Longer than the wait, which does not run out while a replica that can run them is merely busy.
    expect((await fresh.desk.get(`/jobs/${jobs[3].id}?wait=6`)).body.job.state).toBe("queued");
    release();
    expect(await endedStates(fresh.desk, jobs)).toEqual(new Set(["succeeded"]));
    expect(effects()).toHaveLength(4);
  });

  test("a job whose arguments only the new replica takes, and a new client's job, wait for that replica", async () => {
    const { start, effects } = await deployment({ NEW: "new-key" });
    const old = await start();
    const manifest = {
      skills: edited("send", { parameters: object({ tag: { type: "number" } }) }),
      clients: [...clients, { name: "new", keyEnv: "NEW" }],
    };
    const front = await start(manifest, { SKILLS_JOB_CONCURRENCY: "0" });
    const jobs = [
      (await front.desk.call("send", { tag: 1 }, ASYNC)).job,
      (await front.as("new-key").call("read", { tag: "2" }, ASYNC)).job,
    ];
    for (const { id } of jobs)
      await eventually(async () => expect((await old.admin.get(`/jobs/${id}`)).body.job).toHaveProperty("expiresAt"));
    await start(manifest);
    expect(await endedStates(old.admin, jobs)).toEqual(new Set(["succeeded"]));
    expect(effects().sort()).toEqual(["1", "2"]);
  });

  const flaky = { skills: [record("flaky", { entry: "flaky.mjs" })] };
  const FLAKY = `import { existsSync } from "node:fs";
if (!existsSync(new URL("up", import.meta.url))) throw new Error("The database is down.");
export { run } from "./a.mjs";`;

  /** A queued job, and a replica on which its module's import fails until the file "up" exists. */
  async function jobOfFlakySkill(settings) {
    const place = await deployment(settings);
    place.write("flaky.mjs", "export const run = () => {}");
    const { desk } = await place.start(flaky, { SKILLS_JOB_CONCURRENCY: "0" });
    const { job } = await desk.call("flaky", {}, ASYNC);
    place.write("flaky.mjs", FLAKY);
    await place.start(flaky);
    return { ...place, desk, job };
  }

  test("a job waits while its skill does not load", async () => {
    const { desk, job, write } = await jobOfFlakySkill();
    await eventually(async () => expect((await desk.get(`/jobs/${job.id}`)).body.job).toHaveProperty("expiresAt"));
    write("up", "");
    expect((await ended(desk, job)).state).toBe("succeeded");
  });

  test("a job whose skill never loads fails once the wait is over", async () => {
    const { desk, job } = await jobOfFlakySkill({ SKILLS_REPLICA_WAIT_SECONDS: "1" });
    expect(await ended(desk, job)).toMatchObject({ state: "failed", error: { code: "SKILL_UNAVAILABLE" } });
  });

  test("a replica with an older record accepts an approval for a job that a newer replica runs", async () => {
    const { start } = await deployment();
    const old = await start();
    const { job } = await (await start({ skills: edited("pay", { config: 2 }) })).desk.call("pay");
    await old.admin.post(`/jobs/${job.id}/approve`);
    expect((await ended(old.desk, job)).state).toBe("succeeded");
  });

  test("a client whose key is gone for a moment keeps its waiting jobs", async () => {
    const { start, write } = await deployment({ DESK: undefined });
    const { admin, desk, skills: dispatcher } = await start();
    const setEnv = (text) => Promise.resolve(write(".env", text)).then(() => dispatcher.reload());
    await setEnv("DESK=desk-key");
    const { job } = await desk.call("pay");
    await setEnv("");
    await admin.post(`/jobs/${job.id}/approve`);
    expect((await admin.get(`/jobs/${job.id}?wait=1`)).body.job.state).toBe("queued");
    await setEnv("DESK=desk-key");
    expect((await ended(desk, job)).state).toBe("succeeded");
  });

  test("jobs that no replica can run fail once the wait is over", async () => {
    const { start, effects } = await deployment({ SKILLS_REPLICA_WAIT_SECONDS: "1" });
    const { desk } = await start({ skills: [record("gone")] }, { SKILLS_JOB_CONCURRENCY: "0" });
    const jobs = await repeat(3, async () => (await desk.call("gone", {}, ASYNC)).job);
    await start();
    for (const job of jobs)
      expect(await ended(desk, job)).toMatchObject({ state: "failed", error: { code: "UNKNOWN_TOOL" } });
    expect(effects()).toEqual([]);
  });

  test("a model that repeats its call gets the job that is waiting, over MCP, /route and /chat", async () => {
    const pay = calls(toolCall("pay", { pin: "1", tag: "refund" }));
    const model = await scriptedModel(({ body }) => (body.messages.at(-1).role === "tool" ? says("") : pay));
    const { start } = await deployment(model.env);
    const [one, two] = [await start(), await start()];
    const mcp = await mcpClient("2026", one.desk);
    const overMcp = async (name, args) => (await mcp.call(name, args))._meta["skill-dispatcher/call"].job;
    const jobs = await Promise.all([
      overMcp("pay", { tag: "refund", pin: "1" }),
      overMcp("transfer", { tag: "refund", pin: "1" }),
      two.desk.post("/route", { message: "Refund" }).then(({ body }) => body.calls[0].job),
      two.desk.post("/chat", { message: "Refund" }).then(({ body }) => body.job),
    ]);
    expect(new Set(jobs.map(({ id }) => id)).size).toBe(1);

    const others = [
      await overMcp("pay", { tag: "refund", pin: "2" }),
      (await one.shop.post("/route", { message: "Refund" })).body.calls[0].job,
      (await one.desk.call("pay", { tag: "refund", pin: "1" })).job,
    ];
    for (const { id } of [jobs[0], others[2]]) await one.admin.post(`/jobs/${id}/deny`);
    others.push(await overMcp("pay", { tag: "refund", pin: "1" }));
    expect(new Set([jobs[0], ...others].map(({ id }) => id)).size).toBe(5);
  });
}
