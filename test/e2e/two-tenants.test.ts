// One process through the features that teams combine: an environment, a prefixed pack, secrets from files, a trigger,
// a workflow with approval and undo, personal accounts, files and usage figures.
import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { mockServer } from "../support/endpoints.ts";
import { eventually, object, project, serve, skill } from "../support/project.ts";

const TEXT = { type: "string" };
const HOOK_SECRET = "the-secret-of-the-bank's-webhook";
const forTenant = (name, more) =>
  skill(name, {
    internal: true,
    parameters: object({ org: TEXT }),
    bind: { org: "{{caller.claims.org}}" },
    http: { connection: "api", method: "POST", url: `/{{args.org}}/${name}`, ...more },
  });

const pack = {
  connections: { api: { http: { baseUrl: "https://theirs.invalid" } } },
  skills: [
    forTenant("hold"),
    forTenant("release"),
    forTenant("receipt", { as: "file", filename: "收据.json" }),
    skill("order", {
      parameters: object({ id: TEXT, size: { enum: ["small", "large"] } }),
      steps: [
        { id: "held", skill: "hold", undo: { skill: "release" } },
        { id: "ok", approval: { by: "{{approver.claims.org = caller.claims.org}}" } },
        { id: "paid", wait: { signal: "paid-{{args.id}}" } },
        { id: "receipt", skill: "receipt" },
      ],
    }),
  ],
};

const PEOPLE = { mei: "acme", lan: "acme", kai: "globex", yun: "globex" };

async function production() {
  const api = await mockServer(({ url, headers }) => ({ url, token: headers.authorization }));
  const base = {
    include: [{ from: "vendor/pack.json", prefix: "erp_", connections: { api: "erp" } }],
    connections: { erp: { http: { baseUrl: "https://staging.invalid", personalToken: true } } },
    clients: [
      ...Object.entries(PEOPLE).map(([name, org]) => ({ name, keyEnv: name.toUpperCase(), claims: { org } })),
      { name: "root", keyEnv: "ROOT", admin: true },
    ],
    triggers: [{ name: "bank", webhook: { secretEnv: "HOOK", header: "x-sign" }, signal: "paid-{{body.id}}", to: "*" }],
    skills: [],
  };
  const names = [...Object.keys(PEOPLE), "root"];
  const secrets = {
    HOOK: HOOK_SECRET,
    ...Object.fromEntries(names.map((name) => [name.toUpperCase(), `${name}-key`])),
  };
  const place = project(
    { extends: "registry/base.json", connections: { erp: { http: { baseUrl: api.url } } } },
    {
      "registry/base.json": base,
      "vendor/pack.json": pack,
      ...Object.fromEntries(Object.entries(secrets).map(([name, value]) => [`secrets/${name}`, `${value}\n`])),
    },
  );
  const served = await serve(
    place,
    Object.fromEntries(Object.keys(secrets).map((name) => [`${name}_FILE`, `secrets/${name}`])),
  );
  const send = (path, body, headers, method = "POST") =>
    fetch(served.url + path, { method, body, headers: { "content-type": "application/json", ...headers } });
  for (const name of ["mei", "kai"])
    await send("/accounts/erp", `{"token":"the-erp-token-of-${name}"}`, { authorization: `Bearer ${name}-key` }, "PUT");
  const pay = (body) =>
    send("/triggers/bank", body, { "x-sign": createHmac("sha256", HOOK_SECRET).update(body).digest("hex") });
  return { api, pay, ...Object.fromEntries(names.map((name) => [name, served.as(`${name}-key`)])) };
}

test("two tenants run another team's workflow in production, and neither sees the other's", async () => {
  const { api, pay, mei, lan, kai, yun, root } = await production();
  const reach = (user, { id }, state) =>
    eventually(async () => {
      const { job } = (await user.get(`/jobs/${id}`)).body;
      expect(job.state).toBe(state);
      return job;
    });
  const ours = (await mei.post("/skills/erp_order?repair=true", { id: "1", size: "LARGE" })).body.job;
  const theirs = (await kai.call("erp_order", { id: "2" })).job;
  expect((await yun.post(`/jobs/${ours.id}/approve`)).status).toBe(404);
  await lan.post(`/jobs/${ours.id}/approve`);
  await yun.post(`/jobs/${theirs.id}/deny`);
  await reach(mei, ours, "waiting");
  await kai.post("/signals/paid-1", {});
  await reach(kai, theirs, "denied");
  await reach(mei, ours, "waiting");
  expect((await pay('{"id":"1"}')).status).toBe(202);
  const { result: receipt } = await reach(mei, ours, "succeeded");

  expect(api.requests.map(({ url, headers }) => `${url} ${headers.authorization.slice(-3)}`)).toEqual([
    "/acme/hold mei",
    "/globex/hold kai",
    "/globex/release kai",
    "/acme/receipt mei",
  ]);
  expect(await (await fetch(receipt.url)).text()).toMatch(/^{"url":"\/acme\/receipt","token":"(Bearer )?\*+"}$/);
  expect((await kai.get(`/files/${receipt.fileId}/reference`)).status).toBe(404);
  const decidedBy = async (user) => (await user.get("/jobs/decisions")).body.decisions.map(({ job }) => job.id);
  expect([await decidedBy(lan), await decidedBy(yun)]).toEqual([[ours.id], [theirs.id]]);
  expect((await mei.get("/calls/stats")).status).toBe(403);
  const { skills } = (await root.get("/calls/stats")).body;
  expect(skills.map(({ skill, calls, failures, repairs }) => [skill, calls, failures, repairs]).sort()).toEqual([
    ["erp_hold", 2, 0, 0],
    ["erp_order", 2, 0, 1],
    ["erp_receipt", 1, 0, 0],
    ["erp_release", 1, 0, 0],
  ]);
});
