import { expect, test } from "vitest";
import { mockServer } from "../support/endpoints.ts";
import { eventually, open, project, spawnServer } from "../support/project.ts";
import { as, effectsIn, FILES, handler } from "./support.ts";

/** `database(place)` gives the settings for a new one, a way to query it, and `backUp`, which returns a restore function. */
export function strictStateSuite(database) {
  test("after a restore, a job that was queued waits for an admin, once", async () => {
    const place = project(
      [
        handler("pay"),
        handler("read", { entry: "a.mjs:echo", readOnly: true }),
        handler("set", { entry: "a.mjs:echo", idempotent: true }),
      ],
      FILES,
    );
    const { env, backUp } = await database(place);
    const start = async (settings) => open(place, { ...env, ...settings });
    const { skills: intake } = await start({ SKILLS_JOB_CONCURRENCY: "0" });
    const queue = async (name) => (await intake.call(name, {}, { async: true })).job.id;
    const [pay, read, set] = [await queue("pay"), await queue("read"), await queue("set")];
    const restore = await backUp();
    await intake.close();
    const { skills: since } = await start();
    expect((await since.jobs.get(pay, { waitMs: 10_000 })).state).toBe("succeeded");
    await since.close();

    const restored = await restore();
    const { skills, logs } = await start(restored);
    expect((await skills.jobs.get(read, { waitMs: 10_000 })).state).toBe("succeeded");
    expect(await skills.jobs.get(pay)).toMatchObject({
      state: "awaiting_approval",
      progress: { message: expect.stringContaining("may have run since") },
    });
    expect((await skills.jobs.get(set)).state).toBe("awaiting_approval");
    expect(logs.join()).toContain("2 queued jobs may have run since");
    expect(effectsIn(place)).toHaveLength(1);
    await skills.close();
    const { skills: admin } = await start({ ...restored, SKILLS_JOB_CONCURRENCY: "0" });
    await admin.jobs.approve(pay);
    const ended = await (await start(restored)).skills.jobs.get(pay, { waitMs: 10_000 });
    expect([ended.state, ended.progress]).toEqual(["succeeded", undefined]);
  });

  test("pending messages go to a webhook's corrected URL, and those of a removed one to nobody", async () => {
    const { url, requests } = await mockServer((request, response) =>
      request.url.includes("old") ? response.writeHead(404).end() : {},
    );
    const hook = (path, secretEnv = "SECRET") => ({ url: url + path, secretEnv });
    const manifest = (...webhooks) => ({ skills: [handler("pay", { approval: true })], webhooks });
    const place = project(manifest(hook("/old-removed", "OTHER"), hook("/kept"), hook("/old")), FILES);
    const { env, query } = await database(place);
    const { skills } = await open(place, { ...env, SECRET: "a secret", OTHER: "another secret", THIRD: "a third" });
    const { job } = await skills.call("pay");
    await eventually(() => expect(requests).toHaveLength(3));
    await eventually(async () => expect(await query("select id from skills_deliveries")).toHaveLength(2));
    await query("update skills_deliveries set due_at = 9e15");
    place.save(manifest(hook("/unrelated", "THIRD"), hook("/kept"), hook("/new")));
    await skills.reload();
    const sentTo = (path) => requests.filter((request) => request.url === path).map(({ body }) => body.data.id);
    await eventually(() => expect(sentTo("/new")).toEqual([job.id]));
    await skills.close();
    expect(["/new", "/kept", "/unrelated"].map(sentTo)).toEqual([[job.id], [job.id], []]);
  });

  test("an approver's list evaluates each waiting job once, and follows new and decided ones from any process", async () => {
    const by = "{{approver.claims.org = caller.claims.org}}";
    const place = project([handler("pay", { approval: { by } })], FILES);
    const { env, query } = await database(place);
    const [one, two] = [(await open(place, env)).skills, (await open(place, env)).skills];
    const pay = async (org) => (await one.call("pay", {}, as({ org }))).job.id;
    const lan = as({ org: "acme" }, "lan");
    const listed = async (filter) => (await two.jobs.list({ ...filter, ...lan })).map(({ id }) => id).sort();
    await Promise.all(Array.from({ length: 250 }, () => pay("other")));
    expect(await listed()).toEqual([]);
    // Evaluating these again would throw.
    await query("update skills_jobs set approval_facts = 'unreadable'");
    expect(await listed()).toEqual([]);
    const ids = [await pay("acme"), await pay("acme"), await pay("acme")];
    expect(await listed()).toEqual(ids.toSorted());
    await one.jobs.deny(ids.pop());
    expect(await listed()).toEqual(ids.toSorted());
    expect(await listed({ limit: 1 })).toHaveLength(1);
  });

  test("a crash gives each job that it interrupted a line in the call log, and an idempotent one runs again", async () => {
    const source = `import { existsSync } from "node:fs";
      export const run = (_, { paths }) => existsSync(paths.root + "/again") || new Promise(() => {});`;
    const records = [handler("pay", { entry: "b.mjs" }), handler("put", { entry: "b.mjs", idempotent: true })];
    const place = project(records, { "b.mjs": source });
    const { env } = await database(place);
    const served = await spawnServer(place, env);
    const ids = [];
    for (const { name } of records) ids.push((await served.call(name, {}, { prefer: "respond-async" })).job.id);
    await eventually(async () => expect((await served.get("/jobs?state=running")).body.jobs).toHaveLength(2));
    served.child.kill("SIGKILL");
    await served.exited;
    place.write("again", "");
    const { skills } = await open(place, env);
    const jobs = await Promise.all(ids.map((id) => skills.jobs.get(id, { waitMs: 20_000 })));
    expect(jobs.map(({ state }) => state)).toEqual(["interrupted", "succeeded"]);
    await skills.close();
    const cutOff = place.callLog().filter(({ outcome }) => outcome === "INTERRUPTED");
    expect(Object.fromEntries(cutOff.map(({ skill, ended }) => [skill, ended]))).toEqual({
      pay: true,
      put: false,
    });
  });
}
