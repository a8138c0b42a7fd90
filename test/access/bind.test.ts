import { expect, test } from "vitest";
import { calls, mockServer, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { ANY_ARGS, cli, object, open, project, serve, skill } from "../support/project.ts";

const files = {
  "a.mjs": "export const run = (args) => args; export const nested = (_, ctx) => ctx.call('orders', { tenant: '乙' })",
};
const bind = { tenant: "{{caller.claims.org}}" };
const parameters = {
  ...object({ tenant: { type: "string" }, status: { type: "string" } }, ["tenant"]),
  additionalProperties: false,
};
const record = (name, fields) => skill(name, { entry: "a.mjs", parameters, bind, ...fields });
const asOrg = (org, more) => ({ caller: { name: "mei", claims: { org } }, ...more });

test("a caller cannot override a bound argument, in any kind of skill or on any surface", async () => {
  const { url } = await mockServer(({ body }) => body);
  const noCode = (name, fields) => skill(name, { parameters, bind, ...fields });
  const loose = { parameters: ANY_ARGS };
  const records = [
    record("orders", { version: "1.0.0", aliases: ["alias"] }),
    record("orders", { version: "2.0.0", canary: { percent: 100 } }),
    record("worker", { isolation: "worker" }),
    record("undeclared", { parameters: undefined }),
    noCode("http", { http: { url, body: "{{args}}" } }),
    noCode("command", { command: { argv: ["cat"], stdin: { tenant: "{{args.tenant}}" }, output: "json" } }),
    noCode("steps", { steps: [{ id: "a", skill: "orders" }], result: "{{args}}" }),
    skill("by_step", { ...loose, steps: [{ id: "a", skill: "orders", args: { tenant: "乙" } }] }),
    skill("by_handler", { ...loose, entry: "a.mjs:nested", uses: ["orders"] }),
  ];
  const { skills } = await open(project(records, files));
  for (const name of ["alias", "orders@1.0.0", ...records.map((each) => each.name)])
    expect((await skills.call(name, { tenant: "乙" }, asOrg("甲"))).result, name).toEqual({ tenant: "甲" });
});

test("nothing that is published, and nothing that a model reads, names a bound argument", async () => {
  const model = await scriptedModel(
    calls(toolCall("orders", { tenat: "乙" })),
    calls(toolCall("orders", {})),
    says(""),
  );
  const inBranch = { allOf: [{ $ref: "#/$defs/own" }], $defs: { own: parameters } };
  const records = [
    record("orders", { examples: [{ args: { tenant: "甲" } }] }),
    record("other", { parameters: inBranch }),
  ];
  const clients = [{ name: "desk", keyEnv: "DESK", claims: { org: "甲" } }];
  const desk = (await serve(project({ skills: records, clients }, files), { DESK: "key", ...model.env })).as("key");
  for (const path of ["/skills", "/tools", "/tools?format=mcp", "/tools?format=gemini", "/openapi.json"]) {
    const { text } = await desk.get(path);
    expect(text, path).toContain("status");
    expect(text, path).not.toContain("tenant");
  }
  expect((await desk.post("/route", { message: "Orders", execute: false })).body.calls[0].args).toEqual({});
  expect(model.requests.map(({ text }) => text).join()).not.toContain("tenant");
});

test.each([
  ["no claims", bind, undefined],
  ["a null claim", bind, { org: null }],
  ["an empty list", { teams: "{{caller.claims.teams}}" }, { teams: [] }],
  ["a claim that is not JSON", bind, { org: new Set() }],
  ["an empty claim", bind, { org: "" }],
  ["a claim of the wrong type", bind, { org: 7 }],
  ["a claim missing from a longer text", { tenant: "t_{{caller.claims.org}}" }, {}],
  ["a claim missing from an object", { filter: { org: "{{caller.claims.org}}" } }, {}],
])("a caller with %s is FORBIDDEN", async (_, binding, claims) => {
  const { skills } = await open(project([record("orders", { bind: binding })], files));
  const { error } = await skills.call("orders", { tenant: "乙" }, { caller: { name: "mei", claims }, repair: true });
  expect(error.code).toBe("FORBIDDEN");
});

test("an idempotency key compares bound values, and ignores what the caller sent for them", async () => {
  const { skills } = await open(project([record("orders")], files));
  const call = (org, args) => skills.call("orders", args, asOrg(org, { idempotencyKey: "k" }));
  const first = await call("甲", {});
  expect(await call("甲", { tenant: "乙" })).toEqual(first);
  expect((await call("乙", {})).error.code).toBe("CONFLICT");
  expect((await call(undefined, { tenant: "甲" })).error.code).toBe("FORBIDDEN");
});

test("a hook sees the bound values", async () => {
  const { skills } = await open(project([record("orders")], files));
  skills.use(({ args }) => ({ ok: true, result: args.tenant }));
  expect((await skills.call("orders", {}, asOrg("甲"))).result).toBe("甲");
});

test("a queued job gets a binding that was added before it ran", async () => {
  const place = project([record("orders", { bind: undefined })], files);
  const intake = await open(place, { SKILLS_JOB_CONCURRENCY: "0" }, { watch: false });
  const { job } = await intake.skills.call("orders", { tenant: "乙" }, asOrg("甲", { async: true }));
  place.save([record("orders")]);
  const { skills } = await open(place);
  expect((await skills.jobs.get(job.id, { waitMs: 10_000 })).result).toEqual({ tenant: "甲" });
});

test("an override binds an included skill, and test runs its examples as a caller", async () => {
  const included = {
    skills: [record("orders", { bind: undefined, examples: [{ args: {}, result: { tenant: "甲" } }] })],
  };
  const manifest = { include: ["more.json"], overrides: { orders: { bind } }, skills: [] };
  const { root } = project(manifest, { ...files, "more.json": included });
  expect((await cli(["check"], { cwd: root })).stdout).toBe("");
  expect((await cli(["test", "--claims", '{"org":"甲"}'], { cwd: root })).stdout).toBe("ok   orders #1\n");
  expect((await cli(["test"], { cwd: root })).stdout).toContain("FORBIDDEN");
});

test.each([
  [{ tenant: "{{caller.claims.}}" }, "is not JSONata"],
  [{ tenant: "{{caller.claim.org}}" }, 'Did you mean "claims"'],
  [{ tenant: "caller.claims.org" }, "Put it in {{ }}"],
  [{ tenant: "{{args.status}}" }, 'there is no "args" here'],
  [{ tennant: "{{caller.claims.org}}" }, 'Did you mean "tenant"'],
])("check reports the binding %j, and the skill does not run", async (binding, words) => {
  const { skills } = await open(project([record("orders", { bind: binding })], files));
  expect((await skills.check())[0]).toMatchObject({ severity: "error", message: expect.stringContaining(words) });
  expect((await skills.call("orders", { tenant: "乙" }, asOrg("甲"))).error.code).toBe("SKILL_UNAVAILABLE");
});

test("versions that bind differently are refused", async () => {
  const versions = [record("orders", { version: "1.0.0" }), record("orders", { version: "2.0.0", bind: undefined })];
  await expect(open(project(versions, files))).rejects.toThrow('the same "bind"');
  const { skills } = await open(project(versions.slice(0, 1), files));
  expect(() => skills.register(skill("orders", { version: "2.0.0", run() {} }))).toThrow('the same "bind"');
});

test("one person's calls for two tenants stay apart where only a step binds", async () => {
  const flow = (name, approval) => skill(name, { approval, steps: [{ id: "a", skill: "orders" }] });
  const { skills } = await open(project([record("orders"), flow("report"), flow("guarded", true)], files));
  await skills.call("report", {}, asOrg("甲", { idempotencyKey: "daily" }));
  expect((await skills.call("report", {}, asOrg("乙", { idempotencyKey: "daily" }))).error.code).toBe("CONFLICT");
  const jobFor = async (org) => (await skills.call("guarded", {}, asOrg(org, { repair: true }))).job.id;
  expect(await jobFor("甲")).toBe(await jobFor("甲"));
  expect(await jobFor("乙")).not.toBe(await jobFor("甲"));
});
