import { expect, test } from "vitest";
import { mockServer } from "../support/endpoints.ts";
import { cli, eventually, object, skill } from "../support/project.ts";
import { echo, ended, serveTeam, teamProject } from "./team.ts";

const HELD = { id: "held", skill: "hold", undo: { skill: "hold" } };
const APPROVAL = { id: "ok", approval: true };

const withSteps = (steps, more = []) =>
  serveTeam(
    teamProject(
      { skills: [echo("hold"), skill("fail", { command: { argv: ["false"] } }), skill("order", { steps }), ...more] },
      { files: { "start.mjs": 'export const run = (_, ctx) => ctx.call("order");' } },
    ),
  );

test("a workflow that fails and is undone counts once", async () => {
  const { acme, finalStats } = await withSteps([HELD, { id: "failed", skill: "fail" }]);
  expect((await acme.call("order")).error.code).toBe("SKILL_ERROR");
  expect((await finalStats()).order).toEqual([1, 1]);
});

test.each([
  ["nothing to undo", [APPROVAL]],
  ["a step to undo", [HELD, APPROVAL]],
])("a workflow with %s that is denied or cancelled counts once, and as no failure", async (_, steps) => {
  const { acme, globex, root, finalStats } = await withSteps(steps);
  const [ours, theirs] = [(await acme.call("order")).job, (await globex.call("order")).job];
  await root.post(`/jobs/${ours.id}/deny`);
  await globex.post(`/jobs/${theirs.id}/cancel`);
  await Promise.all([ended(acme, ours), ended(globex, theirs)]);
  expect((await finalStats()).order).toEqual([2, 0]);
});

test.each(["pages", "read"])("a job of %s that waits for an account and then succeeds counts once", async (name) => {
  const api = await mockServer(() => []);
  const place = teamProject({
    connections: { wiki: { http: { baseUrl: api.url, personalToken: true } } },
    skills: [
      skill("pages", { http: { connection: "wiki", url: "/pages" } }),
      skill("read", { steps: [{ id: "found", skill: "pages" }] }),
    ],
  });
  const { acme, finalStats } = await serveTeam(place);
  const { job } = await acme.call(name, {}, { prefer: "respond-async" });
  await eventually(async () =>
    expect((await acme.get(`/jobs/${job.id}`)).body.job.state).toBe("awaiting_authorization"),
  );
  await acme.request("PUT", "/accounts/wiki", { token: "a-token-from-the-wiki" });
  expect((await ended(acme, job)).state).toBe("succeeded");
  expect(await finalStats()).toMatchObject({ pages: [1, 0], [name]: [1, 0] });
});

test("a handler that fails because its workflow has to wait is counted", async () => {
  const start = skill("start", { entry: "start.mjs", uses: ["order"] });
  const { acme, finalStats } = await withSteps([{ id: "paid", wait: { signal: "paid" } }], [start]);
  expect((await acme.call("start")).error.code).toBe("WAITING");
  expect((await finalStats()).start).toEqual([1, 1]);
});

test("a repeat of a job's idempotency key is not counted", async () => {
  const { acme, root, finalStats } = await withSteps([APPROVAL]);
  const call = () => acme.call("order", {}, { "idempotency-key": "once" });
  const { job } = await call();
  expect((await call()).job.id).toBe(job.id);
  await root.post(`/jobs/${job.id}/approve`);
  await ended(acme, job);
  expect((await finalStats()).order).toEqual([1, 0]);
});

test("a job's repairs count once, however often a model repeats the waiting call", async () => {
  const parameters = object({ n: { type: "integer" } });
  const place = teamProject({ skills: [echo("pay", { approval: true, parameters })] });
  const { acme, root, finalStats } = await serveTeam(place);
  const call = async () => (await acme.post("/skills/pay?repair=true", { n: "5" })).body.job;
  const job = await call();
  expect((await call()).id).toBe(job.id);
  await root.post(`/jobs/${job.id}/approve`);
  await ended(acme, job);
  expect((await finalStats(["calls", "repairs"])).pay).toEqual([1, 1]);
});

test("lines that name no manifest and no ending are counted by their outcomes", async () => {
  const outcomes = [{ outcome: "accepted" }, { outcome: "cancelled", running: true }, { outcome: "CANCELLED" }];
  const line = (more) =>
    JSON.stringify({ time: "2020-01-01T00:00:00.000Z", id: "x", skill: "hold", durationMs: 1, ...more });
  const files = { ".data/logs/calls-000001.jsonl": `${outcomes.map(line).join("\n")}\n` };
  const { finalStats } = await serveTeam(teamProject({ skills: [echo("hold")] }, { files }));
  expect((await finalStats()).hold).toEqual([1, 1]);
});

test("a skill that only its examples have called is not used", async () => {
  const { root, env } = teamProject({ skills: [echo("hold", { examples: [{ args: {}, result: "hold\n" }] })] });
  expect((await cli(["test"], { cwd: root, env })).code).toBe(0);
  expect((await cli(["stats"], { cwd: root, env })).stdout).toBe("Not used: hold\n");
});
