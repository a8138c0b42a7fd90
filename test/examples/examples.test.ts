import { existsSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { createTestDispatcher } from "../../dist/testing.js";
import { mockServer } from "../support/endpoints.ts";
import { BASE_ENV, cli, object, open, project, skill } from "../support/project.ts";

const parameters = object({ id: { type: "integer" } });
const files = {
  "mail.mjs":
    'import { writeFileSync } from "node:fs"; writeFileSync(new URL("loaded", import.meta.url), ""); export const run = () => "real";',
  "relay.mjs": 'export const run = (args, ctx) => ctx.call("mail", args).catch((error) => error.code);',
  "later.mjs":
    'export const run = (args, ctx) => args.id ? ctx.call("mail") : ctx.jobs.start({ id: 1 }).then(() => null);',
  "who.mjs": "export const run = (_, { caller }) => ({ caller, list: [1, 2] });",
  "fetches.mjs": 'export const run = async () => (await fetch(process.env.API + "/rates?of=元")).json();',
};
const shop = (examples = {}) =>
  project(
    {
      connections: { shop: { sql: "sqlite:shop.db" } },
      clients: [{ name: "desk", keyEnv: "DESK", claims: { org: "甲" } }],
      skills: [
        skill("mail", { entry: "mail.mjs", parameters, requires: { env: ["MAIL_KEY"] } }),
        skill("relay", { entry: "relay.mjs", parameters, uses: ["mail"], isolation: "worker" }),
        skill("later", { entry: "later.mjs", parameters, uses: ["mail"] }),
        skill("who", { entry: "who.mjs", parameters }),
        skill("fetches", { entry: "fetches.mjs" }),
        skill("order", {
          parameters,
          sql: { connection: "shop", query: "select * from orders where id = {{args.id}}", result: "{{rows[0]}}" },
        }),
        skill("pay", {
          parameters,
          approval: true,
          requires: { env: ["API"] },
          http: { url: "{{env.API}}/refunds", body: { order: "{{args.id}}" } },
        }),
        skill("refund", {
          parameters,
          steps: ["order", "pay", "mail"].map((name) => ({ id: name, skill: name, args: { id: "{{args.id}}" } })),
          result: "{{steps}}",
        }),
      ].map((record) => ({ ...record, examples: examples[record.name] })),
    },
    files,
  );
const MOCKS = {
  sql: [{ query: "FROM orders", values: [7], rows: [{ total: 5 }] }],
  http: [{ method: "POST", url: "/refunds", requestBody: { order: 7 }, body: { state: "paid" } }],
  skills: { mail: { args: { id: 7 }, result: "mocked" } },
};
const REFUND = {
  args: { id: 7 },
  approved: true,
  mocks: MOCKS,
  result: { order: { total: 5 }, pay: { state: "paid" }, mail: "mocked" },
};

async function tested(examples, args = []) {
  const api = await mockServer(() => ({ body: {} }));
  const place = shop(examples);
  return { ...place, api, ...(await cli(["test", ...args], { cwd: place.root, env: { API: api.url } })) };
}

test("mocks replace steps, ctx.call and fetch, and nothing real is loaded or reached", async () => {
  const { stdout, code, api, path } = await tested({
    refund: [REFUND],
    relay: [
      { args: {}, mocks: { skills: { mail: { error: { code: "TIMEOUT", message: "Slow" } } } }, result: "TIMEOUT" },
    ],
    fetches: [{ args: {}, mocks: { http: [{ url: "http://*/rates?of=元", body: [7] }] }, result: [7] }],
  });
  expect({ code, stdout }).toEqual({ code: 0, stdout: "ok   relay #1\nok   fetches #1\nok   refund #1\n" });
  expect(api.requests).toEqual([]);
  expect(existsSync(path("loaded"))).toBe(false);
});

test.each([
  ["a request that no mock matches", { ...MOCKS, http: [] }, /No mock matches POST .*\/refunds with \{"order":7\}/],
  ["a mock that is never used", { ...MOCKS, sql: [...MOCKS.sql, { query: "delete" }] }, /"delete" was never used/],
  ["a mock of no skill", { ...MOCKS, skills: { mial: {} } }, /no skill "mial" to mock. Did you mean "mail"/],
])("%s fails the example", async (_, mocks, message) => {
  const { stdout, code, api } = await tested({ refund: [{ ...REFUND, mocks }] });
  expect(stdout).toMatch(message);
  expect(code).toBe(1);
  expect(api.requests).toEqual([]);
});

test("an example gives its caller, matches a part, or expects an error, and callers see none of that", async () => {
  const who = [
    { args: {}, caller: "desk", match: { caller: { claims: { org: "甲" } } } },
    { args: {}, caller: { name: "mei", admin: true }, match: { caller: { name: "mei", admin: true } } },
    { args: { id: "x" }, error: { code: "INVALID_ARGS", message: "/id" } },
  ];
  const place = await tested({ who, pay: [{ args: {}, error: "APPROVAL_REQUIRED" }] });
  expect(place.stderr).toContain("4 examples, 0 failed.");
  expect((await open(place)).skills.get("who").examples).toEqual([{ args: {} }, { args: {} }]);
});

test("a difference is shown by its paths, and in JUnit XML", async () => {
  const who = [
    { args: {}, result: { caller: { name: "<梅>" }, list: [1] } },
    { args: {}, error: "DENIED" },
  ];
  const { stdout, read } = await tested({ who, mail: [{ args: {} }] }, ["--junit", "out/junit.xml"]);
  expect(stdout).toBe(`FAIL who #1:
       /caller/name: expected "<梅>", got "local"
       /caller/admin: expected nothing, got true
       /list: expected 1 item, got 2
FAIL who #2: expected DENIED, but it succeeded
skip mail #1: Left out until you set MAIL_KEY.
`);
  expect(read("out/junit.xml")).toContain('tests="3" failures="2" skipped="1"');
  expect(read("out/junit.xml")).toContain("&#60;梅&#62;");
});

test.each([{}, { mail: [{ args: {} }] }])("test fails when it ran nothing", async (examples) => {
  expect((await tested(examples)).code).toBe(1);
});

test("the testing entry gives the same results, and keeps its state out of the project and its database", async () => {
  const place = shop({ refund: [REFUND] });
  place.write(".env", "SKILLS_DATABASE_URL=postgres://127.0.0.1:1/none\n");
  const skills = await createTestDispatcher({
    registry: place.registry,
    env: { ...BASE_ENV, API: "http://127.0.0.1:1" },
  });
  onTestFinished(() => skills.close());
  const [example] = skills.examples();
  expect(example.name).toBe("refund #1");
  await example.run();
  await expect(skills.test("who", { args: {}, match: { list: [1, 3] } })).rejects.toThrow("/list/1: expected 3, got 2");
  await expect(skills.test("who", { args: {}, reslt: 1 })).rejects.toThrow('Did you mean "result"');
  await expect(skills.test("pay", { args: {} })).rejects.toThrow('"approved": true');

  const mocks = skills.mock(MOCKS);
  const { job } = await skills.call("refund", { id: 7 });
  expect(() => mocks.verify()).toThrow("never used");
  await skills.jobs.approve(job.id);
  expect((await skills.jobs.get(job.id, { waitMs: 10_000 })).result).toEqual(REFUND.result);
  expect(mocks.calls.skills).toEqual([{ skill: "mail", args: { id: 7 } }]);
  mocks.verify();
  mocks.restore();
  expect((await skills.call("mail")).error.message).toContain("set MAIL_KEY");
  expect(existsSync(place.path(".data"))).toBe(false);
});

test("a job that an example starts runs under its mocks", async () => {
  const { stdout, path } = await tested({ later: [{ args: {}, mocks: { skills: { mail: {} } } }] });
  expect(stdout).toBe("ok   later #1\n");
  expect(existsSync(path(".data/state.db"))).toBe(false);
});
