import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import { calls, mockServer, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { listen } from "../support/events.ts";
import { tokenIssuer } from "../support/issuer.ts";
import { mcpClient } from "../support/mcp.ts";
import { ANY_ARGS, cli, eventually, object, project, serve, skill } from "../support/project.ts";

const refund = skill("refund", {
  entry: "a.mjs",
  parameters: object({ tenant: { type: "string" }, amount: { type: "number" } }),
  bind: { tenant: "{{caller.claims.org}}" },
  approval: { if: "{{args.amount > 50}}", by: "{{approver.claims.org = caller.claims.org}}" },
});
const files = {
  "a.mjs": `export const run = (args, { caller }) => ({ ...args, user: caller.claims.sub });
    export const peek = ({ id }, { jobs }) => jobs.get(id);`,
};
const peek = skill("peek", { entry: "a.mjs:peek", parameters: ANY_ARGS });
const SECRET = `whsec_${Buffer.from("a secret for the tests").toString("base64")}`;

const overMcp = (kind) => async (user, args) => {
  const { _meta, structuredContent } = await (await mcpClient(kind, user)).call("refund", args);
  return { ..._meta["skill-dispatcher/call"], result: structuredContent };
};
const asking = (path) => async (user, args) => (await user.post(path, { message: JSON.stringify(args) })).body.calls[0];

/** Each way to call `refund`. */
const SURFACES = {
  REST: (user, args) => user.call("refund", args),
  batch: async (user, args) => (await user.post("/batch", { calls: [{ skill: "refund", args }] })).body.results[0],
  route: asking("/route"),
  chat: asking("/chat"),
  "MCP 2025": overMcp("1.x"),
  "MCP 2026": overMcp("2026"),
  "MCP stdio": ({ flags }, args) => overMcp("2026")(flags, args),
  CLI: async ({ flags }, args) => JSON.parse((await cli(["call", "refund", JSON.stringify(args), ...flags])).stdout),
  library: ({ skills, caller }, args) => skills.call("refund", args, { caller }),
};

/** Each way to reach another user's job. Each returns the error's code. */
const post = (action) => async (user, id) =>
  (await user.post(`/jobs/${id}/${action}`, action === "answer" ? { answer: "a" } : {})).body.error?.code;
const ATTEMPTS = {
  read: async (user, id) => (await user.get(`/jobs/${id}`)).body.error?.code,
  "page from": async (user, id) => (await user.get(`/jobs?cursor=${id}`)).body.error?.code,
  ...Object.fromEntries(["approve", "deny", "cancel", "answer"].map((action) => [action, post(action)])),
  "read through a skill": async (user, id) =>
    /no job/.test((await user.call("peek", { id })).error?.message) && "NOT_FOUND",
  "approve in the library": ({ skills, caller }, id) => skills.jobs.approve(id, { caller }).catch(({ code }) => code),
};

/** The same cases for each database. `database()` gives the settings for a new one. */
export function tenantsSuite(database) {
  async function tenants({ manifest: more, env: settings } = {}) {
    const issuer = await tokenIssuer();
    const model = await scriptedModel(({ body: { messages } }) =>
      messages.at(-1).role === "tool" ? says("") : calls(toolCall("refund", messages.at(-1).content)),
    );
    const manifest = { skills: [refund, peek], auth: issuer.auth([{ if: "{{claims.org}}" }]), ...more };
    const env = { ...(await database()), ...model.env, SKILLS_API_KEY: "admin-key", HOOK_SECRET: SECRET };
    // For the commands, which run in processes of their own.
    const place = project(manifest, { ...files, ".env": `SKILLS_DATABASE_URL=${env.SKILLS_DATABASE_URL ?? ""}` });
    const served = await serve(place, { ...env, ...settings });
    const user = async (sub, org, claims) => ({
      ...served.as(await issuer.sign({ sub, org, ...claims })),
      skills: served.skills,
      caller: { name: `${issuer.url}#${sub}`, claims: { sub, org } },
      flags: ["--registry", place.registry, "--caller", sub, "--claims", JSON.stringify({ org })],
    });
    const [mei, lan, bo] = [await user("mei", "甲"), await user("lan", "甲"), await user("bo", "乙")];
    const ended = async ({ id }) => (await served.as("admin-key").get(`/jobs/${id}?wait=20`)).body.job;
    return { ...served, issuer, manifest, user, mei, lan, bo, ended, replica: () => serve(place, env) };
  }

  test.each(Object.keys(SURFACES))("a tenant's calls over %s are hidden from other tenants", async (surface) => {
    const { mei, lan, bo, ended } = await tenants();
    const call = SURFACES[surface];
    // Opens the database, so that the service is notified of another process's job.
    await bo.call("refund", { amount: 1 }, { "idempotency-key": "k" });
    const [lans, bos] = [await listen(lan), await listen(bo)];
    expect((await call(bo, { amount: 5, tenant: "甲" })).result).toEqual({ amount: 5, tenant: "乙", user: "bo" });

    const { job } = await call(mei, { amount: 500 });
    for (const [name, attempt] of Object.entries(ATTEMPTS)) expect(await attempt(bo, job.id), name).toBe("NOT_FOUND");
    expect((await bo.get("/jobs")).body.jobs).toEqual([]);
    expect((await bo.post("/jobs/deny", { skill: "refund" })).status).toBe(403);
    expect((await bo.get("/calls")).status).toBe(403);
    expect((await lan.get("/jobs")).body.jobs).toMatchObject([{ id: job.id, args: { amount: 500, tenant: "甲" } }]);

    expect((await mei.post(`/jobs/${job.id}/approve`)).status).toBe(403);
    expect((await lan.post(`/jobs/${job.id}/approve`)).status).toBe(200);
    expect((await ended(job)).result).toEqual({ amount: 500, tenant: "甲", user: "mei" });
    await eventually(() => expect(lans.of("job").at(-1).job.state).toBe("succeeded"));
    expect(bos.events).toEqual([]);
    expect(await ATTEMPTS.read(bo, job.id)).toBe("NOT_FOUND");
  });

  test("another tenant's user can replay no key, join no waiting call and read no thread", async () => {
    const { mei, bo } = await tenants();
    const keyed = (user) => user.call("refund", { amount: 5 }, { "idempotency-key": "same" });
    await keyed(mei);
    expect((await keyed(bo)).result.tenant).toBe("乙");
    const chat = async (user) => (await user.post("/chat", { message: '{"amount":500}' })).body;
    const { threadId, job } = await chat(mei);
    expect((await chat(bo)).job.id).not.toBe(job.id);
    expect((await bo.get(`/threads/${threadId}`)).status).toBe(404);
    expect((await bo.post("/chat", { threadId })).status).toBe(404);
    expect((await bo.get("/threads")).text).not.toContain(threadId);
  });

  test("an approver's list comes in pages, with her own jobs and no other tenant's", async () => {
    const { mei, lan, bo } = await tenants();
    const expected = [];
    for (const user of [mei, bo, lan, mei, bo, mei]) {
      const { job } = await user.call("refund", { amount: 500 });
      if (user !== bo) expected.push(job.id);
    }
    const first = (await lan.get("/jobs?limit=3")).body;
    const second = (await lan.get(`/jobs?limit=3&cursor=${first.nextCursor}`)).body;
    expect([...first.jobs, ...second.jobs].map(({ id }) => id).sort()).toEqual(expected.sort());
  });

  test("an approver's list up to a time has the older jobs, however many newer ones wait", async () => {
    const { mei, lan } = await tenants();
    const refund = async () => (await mei.call("refund", { amount: 500 })).job;
    const older = await refund();
    const until = Date.parse(older.createdAt) + 1;
    await eventually(() => expect(Date.now()).toBeGreaterThanOrEqual(until));
    await Promise.all([refund(), refund()]);
    const { jobs } = (await lan.get(`/jobs?limit=1&until=${new Date(until).toISOString()}`)).body;
    expect(jobs.map(({ id }) => id)).toEqual([older.id]);
  });

  test("a job outlives its token, and runs with its claims on another replica", async () => {
    const { user, lan, ended, replica } = await tenants({ env: { SKILLS_JOB_CONCURRENCY: "0" } });
    const mei = await user("mei", "甲", { exp: Math.floor(Date.now() / 1000) + 2 });
    const { job } = await mei.call("refund", { amount: 500 });
    await eventually(async () => expect((await mei.get("/me")).status).toBe(401));
    await lan.post(`/jobs/${job.id}/approve`);
    await replica();
    expect((await ended(job)).result).toMatchObject({ tenant: "甲", user: "mei" });
  });

  test.each([
    ["admit its user no more", { rules: [{ if: "{{claims.sub = 'lan'}}" }] }],
    ["give its user a scope without the skill", { rules: [{ scope: "none" }] }],
  ])("a job does not run if the current auth rules %s", async (_, change) => {
    const { mei, lan, ended, manifest, save, skills } = await tenants();
    const { job } = await mei.call("refund", { amount: 500 });
    save({ ...manifest, scopes: { none: { allow: [] } }, auth: { ...manifest.auth, ...change } });
    await skills.reload();
    await lan.post(`/jobs/${job.id}/approve`);
    expect(await ended(job)).toMatchObject({ state: "failed", error: { code: "FORBIDDEN" } });
  });

  test("the jobs of many users all run", async () => {
    const { skills, replica } = await tenants({ env: { SKILLS_JOB_CONCURRENCY: "0" } });
    for (let index = 0; index < 120; index++)
      await skills.call(
        "refund",
        { amount: 1 },
        { caller: { name: `${index % 80}`, claims: { org: "甲" } }, async: true },
      );
    await replica();
    await eventually(
      async () => expect(await skills.jobs.list({ state: "succeeded", limit: 200 })).toHaveLength(120),
      20_000,
    );
  });

  test("a webhook is signed, retried, and sent once by one of the replicas", async () => {
    const receiver = await mockServer((_, response, index) => response.writeHead(index === 0 ? 500 : 204).end());
    const silent = await mockServer(() => {});
    const webhooks = [silent, receiver].map(({ url }) => ({ url, secretEnv: "HOOK_SECRET" }));
    const { mei, lan, replica } = await tenants({ manifest: { webhooks } });
    await replica();
    const { job } = await mei.call("refund", { amount: 500 });
    await eventually(() => expect(receiver.requests).toHaveLength(2));
    await lan.post(`/jobs/${job.id}/deny`, { reason: "No" });
    await eventually(() => expect(receiver.requests).toHaveLength(3));
    expect(receiver.requests.map(({ text, headers }) => new Webhook(SECRET).verify(text, headers))).toMatchObject([
      { type: "job.waiting", data: { id: job.id, skill: "refund", state: "awaiting_approval" } },
      { type: "job.waiting" },
      { type: "job.ended", data: { state: "denied", decision: { approved: false } } },
    ]);
    expect(receiver.requests[2].text).not.toContain("reason");
    expect(new Set(receiver.requests.map(({ headers }) => headers["webhook-id"])).size).toBe(2);
  });

  test("a webhook that fails is logged by its host, with no part of its password", async () => {
    const receiver = await mockServer((_, response) => response.writeHead(500).end());
    const webhooks = [{ url: receiver.url.replace("//", "//hooks:first@second@"), secretEnv: "HOOK_SECRET" }];
    const { mei, logs } = await tenants({ manifest: { webhooks } });
    await mei.call("refund", { amount: 500 });
    await eventually(() => expect(logs.join()).toContain("failed (HTTP 500)"));
    expect(logs.join()).toContain(`The webhook at ${new URL(receiver.url).host} failed`);
  });

  test("a webhook fires for a job that a CLI command left behind, and only for the events it subscribes to", async () => {
    const receiver = await mockServer(() => ({}));
    const webhooks = [{ url: receiver.url, secretEnv: "HOOK_SECRET", events: ["job.waiting"] }];
    const { mei, ended } = await tenants({ manifest: { webhooks } });
    await ended((await mei.call("refund", { amount: 1 }, { prefer: "respond-async" })).job);
    const { job } = await SURFACES.CLI(mei, { amount: 500 });
    await eventually(() => expect(receiver.requests.map(({ body }) => body.data.id)).toEqual([job.id]));
  });
}
