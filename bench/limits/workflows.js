import assert from "node:assert/strict";
import { databaseOf } from "./shared.js";
import { reportsOnSaving, savesUntilListed, skill, times } from "./subject.js";

const DAY_SECONDS = 86_400;
const flow = (...steps) => ({ skills: [skill("echo"), skill("text"), skill("flow", { steps })] });
const savesFlow = (subject, ...steps) => savesUntilListed(subject, flow(...steps), "flow");
const undoable = (id, fields) => ({ id, skill: "text", undo: { skill: "echo" }, ...fields });
const waitForSignal = { id: "signal", wait: { signal: "{{args.name}}" } };
/** As JSON, with its quotes, it has this many bytes. */
const textOf = (bytes) => JSON.stringify("x".repeat(bytes - 2));

export const WORKFLOW_LIMITS = {
  "Items in an `each`": {
    prepare: (subject) => savesFlow(subject, { id: "items", skill: "echo", each: "{{args.items}}" }),
    async check({ gives, result }) {
      assert.equal((await result("flow", { items: times(10_000, Number) })).length, 10_000);
      await gives("flow", { items: times(10_001, Number) }, "SKILL_ERROR");
    },
  },
  "A job's journal of steps": {
    prepare: (subject) =>
      savesFlow(subject, undoable("items", { each: "{{args.items}}", args: { length: 1e6 } }), {
        id: "last",
        skill: "echo",
      }),
    async check({ gives }) {
      await gives("flow", { items: times(16, Number) }, "ok");
      const { error, job } = await gives("flow", { items: times(1000, Number) }, "SKILL_ERROR");
      assert.equal(job.state, "failed");
      assert.match(error.message, /Undone: items\[16\], .* items\[0\]\.$/);
    },
  },
  "A signal": {
    prepare: (subject) => savesFlow(subject, waitForSignal),
    async check({ gives, result }) {
      const name = "x".repeat(200);
      await gives(`/signals/${name}`, textOf(256 * 1024), "ok");
      assert.equal(JSON.stringify(await result("flow", { name })), textOf(256 * 1024));
      await gives(`/signals/${name}`, textOf(256 * 1024 + 1), "TOO_LARGE");
      await gives(`/signals/${name}x`, {}, "INVALID_REQUEST");
      await gives("flow", { name: `${name}x` }, "SKILL_ERROR");
    },
  },
  "Signals that no job waits for yet": {
    hasClients: true,
    prepare: (subject) => savesFlow(subject, waitForSignal),
    async check(subject) {
      const { gives, bystander } = subject;
      const send = async (from) => {
        for (let index = from; index < 10_000; index += 20) await gives(`/signals/s${index}`, {}, "ok");
      };
      await Promise.all(times(20, send));
      await gives("/signals/more", {}, "OVERLOADED");
      await gives("/signals/other", {}, "ok", bystander);
      await gives("flow", { name: "awaited" }, "WAITING");
      assert.equal((await gives("/signals/awaited", {}, "ok")).signal.delivered, 1);

      const query = await databaseOf(subject);
      const age = (seconds) => query(`update skills_signals set updated_at = ${Date.now() - seconds * 1000}`);
      await age(DAY_SECONDS - 60);
      await gives("flow", { name: "s0" }, "ok");
      await age(DAY_SECONDS + 1);
      await gives("flow", { name: "s1" }, "WAITING");
      for (const name of ["more", "still-more"]) await gives(`/signals/${name}`, {}, "ok");
    },
  },
  "A step's `retry`": {
    async check(subject) {
      const { mock, mockUrl, gives } = subject;
      const retrying = (retry) => ({
        skills: [
          skill("echo"),
          skill("flaky", { http: { url: mockUrl }, readOnly: true }),
          skill("flow", { steps: [{ id: "a", skill: "flaky", retry }] }),
        ],
      });
      await reportsOnSaving(subject, retrying(21), "20");
      await savesUntilListed(subject, retrying(20), "flow");
      mock.answer = (response) => (mock.requests.length > 3 ? {} : response.writeHead(500).end());
      await gives("flow", {}, "ok");
    },
  },
  "A wait's `seconds`": {
    async check(subject) {
      const waiting = (seconds) => ({ id: "nap", wait: { seconds } });
      const most = 366 * DAY_SECONDS;
      await reportsOnSaving(subject, flow(waiting(most + 1)), `${most}`);
      await savesFlow(subject, waiting("{{args.seconds}}"));
      await subject.gives("flow", { seconds: most }, "WAITING");
      await subject.gives("flow", { seconds: most + 1 }, "SKILL_ERROR");
    },
  },
  "A step's arguments or result in `GET /jobs/:id`": {
    prepare: (subject) =>
      savesFlow(subject, ...[0, 1].map((more) => undoable(`s${more}`, { args: { length: 64 * 1024 - 2 + more } }))),
    async check({ gives, get }) {
      const { job } = await get(`/jobs/${(await gives("flow", {}, "ok")).callId}`);
      const [fits, clipped] = job.steps;
      assert.deepEqual([JSON.stringify(fits.result), fits.clipped], [textOf(64 * 1024), undefined]);
      assert.deepEqual([clipped.result, clipped.clipped], [undefined, true]);
      assert.equal(JSON.stringify(job.result), textOf(64 * 1024 + 1));
    },
  },
};
