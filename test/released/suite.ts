import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ASYNC, ended, KEYS, keyed, withClients } from "../jobs/suite.ts";
import { mockServer, says, scriptedModel } from "../support/endpoints.ts";
import { cli, eventually, project, serve } from "../support/project.ts";

const RELEASES = readdirSync(import.meta.dirname).filter((name) => /^[\da-f]{7}$/.test(name));

/** What each release wrote, by record.js. None of it is ever edited. `restore` gives the settings for a copy, and
 * `joinAsOlder` marks a process as alive as those releases did, and returns the undo. `databaseOf` reads the copy. */
export function releasedSuite(database, restore, joinAsOlder, databaseOf) {
  describe.each(RELEASES)(`what %s stored in ${database}`, (release) => {
    const folder = join(import.meta.dirname, release);
    const then = JSON.parse(readFileSync(join(folder, `${database}-answers.json`), "utf8"));

    async function upgraded(settings, beforeStart = async () => {}) {
      const place = project();
      cpSync(folder, place.root, { recursive: true });
      const model = await scriptedModel(says("Paid"));
      const hook = await mockServer(() => ({}));
      const env = {
        ...KEYS,
        CLERK: "clerk-key",
        BOSS: "boss-key",
        HOOK_URL: hook.url,
        ...model.env,
        ...(await restore(place)),
        SKILLS_RETENTION_SECONDS: "2147483647",
        ...settings,
      };
      await beforeStart(place, env);
      return { ...withClients(await serve({ ...place, registry: place.path("skills.json") }, env)), env, model, hook };
    }

    test("opens with nothing lost", async () => {
      const { desk, skills } = await upgraded({ SKILLS_JOB_CONCURRENCY: "0" });
      expect(await skills.check()).toEqual([]);
      expect(await desk.names()).toEqual(then.skills);
      expect(Object.keys(then.jobs)).toHaveLength(10);
      for (const state of Object.keys(then.jobs)) {
        expect(then.jobs[state].state).toBe(state);
        if (state !== "running")
          expect((await desk.get(`/jobs/${then.jobs[state].id}`)).body.job).toEqual({
            ...then.jobs[state],
            ...(state === "awaiting_approval" && { mayApprove: false }),
          });
      }
      expect((await desk.get(`/threads/${then.thread.id}`)).body.thread).toEqual(then.thread);
    });

    test("has its earlier decisions in their maker's history", async () => {
      const { admin } = await upgraded({ SKILLS_JOB_CONCURRENCY: "0" });
      const { decisions } = (await admin.get("/jobs/decisions")).body;
      const { id, decision } = then.jobs.denied;
      expect(decisions.filter(({ job }) => job.id === id)).toMatchObject([{ ...decision, job: { state: "denied" } }]);
    });

    test("is not migrated while an older process is alive", async () => {
      let leave;
      const { desk } = await upgraded({}, async (place, env) => {
        leave = await joinAsOlder(place, env);
      });
      const read = async () => (await desk.get(`/jobs/${then.jobs.succeeded.id}`)).body;
      expect((await read()).error).toEqual({ code: "STORE_UNAVAILABLE", message: expect.stringContaining("older release") });
      expect((await desk.get("/readyz")).status).toBe(database === "postgres" ? 503 : 200);
      await leave();
      await eventually(async () => expect((await read()).job).toEqual(then.jobs.succeeded));
    });

    test("cancels the open jobs of a client that is removed afterwards", async () => {
      const { admin, skills, read, write } = await upgraded();
      const stateOf = async () => (await admin.get(`/jobs/${then.jobs.awaiting_approval.id}`)).body.job.state;
      expect(await stateOf()).toBe("awaiting_approval");
      const manifest = JSON.parse(read("skills.json"));
      write("skills.json", { ...manifest, clients: manifest.clients.filter(({ name }) => name !== "desk") });
      await skills.reload();
      await eventually(async () => expect(await stateOf()).toBe("cancelled"));
    });

    test("keeps its idempotency keys", async () => {
      const { desk } = await upgraded();
      expect(await desk.call("send", { tag: "keyed" }, keyed("call"))).toEqual(then.keyed);
      const { job } = await desk.call("pay", { tag: "waiting", pin: "1234" }, { ...ASYNC, ...keyed("job") });
      expect(job.id).toBe(then.jobs.awaiting_approval.id);
    });

    test("has its writeOnly values encrypted by a rotation, and goes on", async () => {
      const { desk, admin, env, root } = await upgraded();
      const { id } = then.jobs.awaiting_approval;
      const rotation = await cli(["state", "rotate-key", "--registry", "skills.json"], { cwd: root, env });
      expect(rotation).toMatchObject({ code: 0, stderr: expect.stringMatching(/Encrypted [1-9]/) });
      const { query } = databaseOf({ path: (name) => join(root, name) }, env);
      expect(await query(`select input from skills_jobs where id = '${id}'`)).toEqual([{ input: expect.stringMatching(/^enc1:/) }]);
      const repeat = await desk.call("pay", { tag: "waiting", pin: "1234" }, { ...ASYNC, ...keyed("job") });
      expect(repeat.job.id).toBe(id);
      await admin.post(`/jobs/${id}/approve`);
      expect((await ended(desk, { id })).result).toMatchObject({ pinLength: 4 });
    });

    test("resumes its open jobs, with no encryption key", async () => {
      const { desk, admin } = await upgraded({ SKILLS_ENCRYPTION_KEY: "" });
      const { awaiting_approval, awaiting_input, queued, running } = then.jobs;
      await admin.post(`/jobs/${awaiting_approval.id}/approve`);
      await desk.post(`/jobs/${awaiting_input.id}/answer`, { answer: "这个" });
      expect((await ended(desk, awaiting_approval)).result).toMatchObject({ tag: "waiting", pinLength: 4 });
      expect((await ended(desk, awaiting_input)).result).toEqual({ answer: "这个" });
      expect((await ended(desk, queued)).result).toMatchObject({ tag: "after step" });
      expect(await ended(desk, running)).toMatchObject({ state: "interrupted", progress: running.progress });
    });

    // Format 2 has no digest of a call to find it by.
    test.runIf(then.tenant)("gives a model that repeats its call the job that was waiting before the upgrade", async () => {
      const { desk } = await upgraded();
      const { id } = then.jobs.awaiting_approval;
      const { body } = await desk.post("/skills/pay?repair=true", { tag: "waiting", pin: "1234" });
      expect(body.job.id).toBe(id);
    });

    test.runIf(then.tenant)("keeps a tenant's key, its jobs and their approvers", async () => {
      const { admin } = await upgraded();
      const [clerk, boss] = [admin.as("clerk-key"), admin.as("boss-key")];
      const { refund, bash } = then.tenant;
      expect(await clerk.call("refund", { amount: 5 }, keyed("call"))).toEqual(then.tenant.keyed);
      expect((await boss.get("/jobs")).body.jobs).toMatchObject([{ id: refund }]);
      await boss.post(`/jobs/${refund}/approve`);
      await admin.post(`/jobs/${bash}/approve`);
      expect((await ended(clerk, { id: refund })).result.tag).toBe("acme");
      expect((await ended(clerk, { id: bash })).result.stdout).toBe("你好\n");
    });

    test.runIf(then.tenant)("sends the webhook messages that were pending", async () => {
      const { hook } = await upgraded();
      await eventually(() => expect(hook.requests.map(({ body }) => body.data.id)).toContain(then.tenant.refund));
    });

    test("resumes a paused thread", async () => {
      const { desk, admin, model } = await upgraded();
      await admin.post(`/jobs/${then.thread.messages[1].calls[0].job.id}/approve`);
      const { body } = await desk.post("/chat", { threadId: then.thread.id });
      expect(body).toMatchObject({ text: "Paid", stopReason: "done", calls: [{ result: { tag: "chat" } }] });
      expect(model.requests[0].body.messages[0].content).toBe("请付款");
    });
  });
}
