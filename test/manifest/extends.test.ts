import { expect, test } from "vitest";
import { ANY_ARGS, cli, eventually, open, project, skill } from "../support/project.ts";

const CODE = { "a.mjs": "export const run = (args, { config }) => ({ args, config });" };
const echo = (name, more) => skill(name, { entry: "a.mjs", parameters: ANY_ARGS, ...more });
const MEI = { caller: { name: "mei", claims: { org: "acme" } } };
const TENANT = { tenant: "{{caller.claims.org}}" };

const staging = (base, own, files = {}) =>
  project({ extends: "registry/base.json", ...own }, { ...CODE, "registry/base.json": base, ...files });
const check = async ({ root }, ...more) => JSON.parse((await cli(["check", "--json", ...more], { cwd: root })).stdout);
const merged = async (...args) => (await check(staging(...args), "--print")).manifest;
const errorsOf = async (place) =>
  (await check(place)).problems.map(
    ({ file, line, message }) => `${file.slice(place.root.length + 1)}:${line} ${message}`,
  );

test("objects merge by key, named lists by name, and other lists are replaced", async () => {
  const base = {
    skills: [echo("a", { config: { url: "prod", pool: 5, debug: 1 }, tags: ["x", "y"] }), echo("b")],
    clients: [{ name: "desk", keyEnv: "DESK" }],
  };
  const own = {
    skills: [{ name: "a", config: { url: "测试", debug: null }, tags: ["z"] }, echo("c")],
    clients: [{ name: "desk", admin: true }],
  };
  expect(await merged(base, own)).toEqual({
    skills: [echo("a", { config: { url: "测试", pool: 5 }, tags: ["z"] }), echo("b"), echo("c")],
    clients: [{ name: "desk", keyEnv: "DESK", admin: true }],
  });
});

test("packs and hooks are added to, and a glob takes in no base and no other environment", async () => {
  const files = {
    "registry/orders.json": { skills: [echo("order")] },
    "registry/prod.json": { extends: "registry/base.json" },
    "debug.json": { skills: [echo("debug")] },
    "hook.mjs": "export const run = (call, next) => next(); export const other = run;",
  };
  const base = { include: ["registry/*.json"], hooks: [{ entry: "hook.mjs:run" }] };
  const place = staging(base, { include: ["debug.json"], hooks: [{ entry: "hook.mjs:other" }] }, files);
  expect(await check(place, "--print")).toMatchObject({ ok: true, manifest: { hooks: [base.hooks[0], {}] } });
  expect((await open(place)).skills.list().map(({ name }) => name)).toEqual(["order", "debug"]);
});

test("an edit of a base is live, through a chain, and its paths start from its own root", async () => {
  const shared = (config) => ({ skills: [skill("a", { entry: "own.mjs", config })] });
  const files = { "team/base.json": shared({ n: 1 }), "team/own.mjs": CODE["a.mjs"] };
  const place = staging({ extends: "team/base.json" }, { skills: [{ name: "a", config: { m: 2 } }] }, files);
  const { skills } = await open(place);
  expect((await skills.call("a")).result.config).toEqual({ n: 1, m: 2 });
  place.write("team/base.json", shared({ n: 3 }));
  await eventually(async () => expect((await skills.call("a")).result.config).toEqual({ n: 3, m: 2 }));
});

test("each problem is placed in the file that has its line", async () => {
  const base =
    '\ufeff{\r\n"skills": [\r\n{ "name": "a", "description": "甲", "entry": "a.mjs" },\r\n{ "name": "b", "description": "乙",\r\n"entry": "a.mjs", "timeout": 5 }\r\n]}';
  const place = staging(base, {});
  place.save(
    '{ "extends": "registry/base.json",\n"skills": [\n{ "name": "b",\n"readOnly": "yes" },\n{ "name": "typo" }\n]}',
  );
  expect((await errorsOf(place)).map((line) => line.replace(/^(\S+ \S+).*/, "$1"))).toEqual([
    'registry/base.json:5 "timeout"',
    'registry/skills.json:4 "readOnly":',
    "registry/skills.json:5 The",
    'registry/skills.json:5 "description"',
    "registry/skills.json:5 Nothing",
  ]);
});

test.each([
  ["a missing base", { extends: "registry/none.json" }, {}, /^registry\/skills.json:2 There is no file or package/],
  ["a circle", {}, { extends: "registry/skills.json" }, /^registry\/base.json:2 These files extend each other/],
  ["a base that is no object", {}, [], /is no manifest/],
  ["a list of bases", { extends: ["registry/base.json"], skills: [] }, {}, /^registry\/skills.json:2 "extends"/],
  ["a skill that is written twice", { skills: [echo("a"), echo("a")] }, { skills: [echo("a")] }, /Duplicate name "a"/],
  ["an included file that extends", { include: ["p.json"] }, { skills: [] }, /^p.json:2 Only the main manifest/],
  ["hooks from another root", { extends: "team/h.json" }, {}, /"hooks", whose paths would start from another folder/],
])("%s is refused", async (_, own, base, message) => {
  const files = { "p.json": { extends: "x", skills: [] }, "team/h.json": { skills: [], hooks: [{ entry: "h.mjs" }] } };
  expect(await errorsOf(staging(base, own, files))).toEqual([expect.stringMatching(message)]);
});

const GUARDED = {
  include: ["pack.json"],
  overrides: { "pay*": { approval: true, bind: TENANT } },
  skills: [echo("payout"), echo("refund", { version: "1.0.0", approval: true, bind: TENANT })],
};
const PACK = { "pack.json": { skills: [echo("pay"), echo("wipe", { approval: true, bind: TENANT }), echo("read")] } };

test.each([
  [{}],
  [
    {
      skills: [
        { name: "refund", timeoutMs: 5000, bind: { region: "cn" } },
        { name: "payout", bind: {} },
      ],
    },
  ],
  [{ skills: [{ name: "refund", version: "2.0.0", entry: "a.mjs" }] }],
  [{ overrides: { "pay*": { timeoutMs: 5000 }, wipe: { bind: { region: "cn" } } } }],
  [{ overrides: { "*": { approval: { if: "{{false}}" }, bind: { tenant: "anyone" } } } }],
  [{ overrides: {}, skills: [], include: [] }],
])("%j loosens no approval and no bind", async (own) => {
  const { skills } = await open(staging(GUARDED, own, PACK));
  for (const name of ["pay", "payout", "refund", "wipe"])
    expect((await skills.call(name, { tenant: "globex" }, MEI)).job, name).toMatchObject({
      state: "awaiting_approval",
      args: { tenant: "acme" },
    });
});

test.each([
  [{ "*": { approval: false } }],
  [{ "pay*": { approval: false } }],
  [{ "pay*": { approval: { if: "{{false}}" } } }],
  [{ "pay*": { bind: { tenant: "anyone" } } }],
  [{ "pay*": { bind: null } }],
  [{ "pay*": null }],
  [null],
])("the overrides %j are refused, since they name no skill", async (overrides) => {
  const errors = await errorsOf(staging(GUARDED, { overrides }, PACK));
  expect(errors[0]).toMatch(/^registry\/skills.json:\d+ .*Name each skill instead/);
});

test("a skill's own name loosens it, and a pattern guards those that were open", async () => {
  const own = {
    skills: [
      { name: "refund", approval: null, bind: { tenant: null } },
      { name: "payout", approval: false },
    ],
    overrides: { "*": { approval: true }, wipe: { approval: false } },
  };
  const { skills } = await open(staging(GUARDED, own, PACK));
  const outcomes = await Promise.all(
    ["payout", "wipe", "read", "refund"].map((name) => skills.call(name, { tenant: "x" }, MEI)),
  );
  expect(outcomes.map(({ result, job }) => (result ?? job).args.tenant + (job ? " waits" : ""))).toEqual([
    "acme",
    "acme",
    "x waits",
    "x waits",
  ]);
});

test("check prints the manifest with its placeholders, and none of its secrets", async () => {
  const headers = { authorization: "Bearer {{env.CRM_TOKEN}}", "x-app": "s3cret-1", accept: "text/csv" };
  const place = staging(
    {
      connections: {
        crm: { http: { baseUrl: "https://crm.example.com", headers, query: { appid: "s3cret-2" } } },
        shop: { sql: "postgres://app:s3cret-3@db/shop" },
        dw: { sql: "postgres://app:{{env.DW_PASSWORD}}@db/dw" },
      },
      mcpServers: {
        gh: {
          command: "gh",
          args: ["--token", "s3cret-4", "--api-key=s3cret-5", "--header", "Authorization: Bearer s3cret-9"],
          env: { A: "s3cret-6" },
          disabled: true,
        },
      },
      clients: [{ name: "desk", keyEnv: "DESK_KEY" }],
      skills: [echo("a", { parameters: { type: "object", properties: { password: { type: "string" } } } })],
    },
    {
      skills: [
        {
          name: "a",
          config: {
            clientSecret: "s3cret-7",
            apiKeys: ["s3cret-10"],
            secrets: { stripe: "s3cret-11" },
            note: "is s3cret-8-from-env",
          },
        },
      ],
    },
  );
  const { stdout } = await cli(["check", "--print"], { cwd: place.root, env: { CRM_TOKEN: "s3cret-8-from-env" } });
  expect(stdout).not.toContain("s3cret");
  expect(JSON.parse(stdout)).toMatchObject({
    connections: {
      crm: { http: { headers: { ...headers, "x-app": "[redacted]" } } },
      dw: { sql: "postgres://app:{{env.DW_PASSWORD}}@db/dw" },
    },
    clients: [{ keyEnv: "DESK_KEY" }],
    skills: [{ parameters: { properties: { password: { type: "string" } } } }],
  });
});

test.each([
  { connections: { pay: { http: { baseUrl: "https://a.example.com", basic: { username: "s3cret", password: "" } } } } },
  { skills: [skill("a", { http: { url: "https://a.example.com/?page=1&api-key=s3cret&id={{args.id}}" } })] },
  { skills: [skill("a", { http: { url: "https://s3cret@a.example.com/{{args.id}}" } })] },
  {
    skills: [
      skill("a", { http: { url: "https://a.example.com", method: "POST", body: '{"n":1,"api_key":"s3cret"}' } }),
    ],
  },
  { skills: [skill("a", { command: { argv: ["curl", "-u", "desk:s3cret"] } })] },
  {
    skills: [
      skill("a", { command: { argv: ["sh", "-c", "curl -u desk:s3cret -H 'Authorization: Bearer s3cret-2'"] } }),
    ],
  },
  { skills: [echo("a", { parameters: { properties: { pin: { writeOnly: true, default: "s3cret" } } } })] },
  { skills: [echo("a", { parameters: { properties: { password: { examples: ["s3cret"] } } } })] },
])("check prints no secret of %j", async (base) => {
  const printed = JSON.stringify(await merged({ skills: [], ...base }, {}));
  expect([printed.includes("[redacted]"), printed.includes("s3cret")]).toEqual([true, false]);
});

test("check prints a parameter whole, whatever its name", async () => {
  const token = { type: "string" };
  const parameters = { properties: { env: token, headers: token, query: { properties: { token } } } };
  expect((await merged({ skills: [echo("a", { parameters })] }, {})).skills[0].parameters).toEqual(parameters);
});

const SOMETIMES = { approval: { if: "{{false}}" }, bind: { tenant: "anyone" } };
const ALWAYS = { approval: true, bind: TENANT };

test.each([
  ["a middle file's pattern holds against a later file's", { "*": ALWAYS }, { "pay*": SOMETIMES }],
  ["within one file, the later pattern wins", {}, { "*": SOMETIMES, "pay*": ALWAYS }],
])("%s", async (_, middle, last) => {
  const first = { include: ["pack.json"], overrides: { "pay*": { timeoutMs: 5000 } }, skills: [echo("payout")] };
  const base = { extends: "registry/first.json", overrides: middle };
  const { skills } = await open(staging(base, { overrides: last }, { ...PACK, "registry/first.json": first }));
  for (const name of ["pay", "payout"])
    expect((await skills.call(name, {}, MEI)).job?.args, name).toEqual({ tenant: "acme" });
});

test.each([
  [{ include: ["pack.json"], overrides: { pay: { approval: true } } }, { overrides: null }],
  [{ skills: [echo("pay")], scopes: { t: { skills: [echo("pay", ALWAYS)] } } }, { scopes: { t: { skills: null } } }],
])("a null above a guarded skill's name is refused", async (base, own) => {
  expect(await errorsOf(staging(base, own, PACK))).toEqual([expect.stringContaining("Name each skill instead")]);
});

test("a new version starts from the one that is served, wherever that is listed", async () => {
  const base = { skills: [echo("v", { version: "10.0.0", approval: true }), echo("v", { version: "9.0.0" })] };
  const { skills } = await open(staging(base, { skills: [{ name: "v", version: "11.0.0" }] }));
  expect((await skills.call("v")).job).toMatchObject({ version: "11.0.0", state: "awaiting_approval" });
});

test.each([
  [{ overrides: { "*": SOMETIMES } }, "fin_pay"],
  [{ overrides: { pay: { name: "settle" } } }, "settle"],
])("a skill that the base renames keeps its guards under %j", async (own, name) => {
  const base = { include: ["pack.json"], overrides: { pay: { name: "fin_pay" }, "fin_*": ALWAYS }, skills: [] };
  const { skills } = await open(staging(base, own, PACK));
  expect((await skills.call(name, {}, MEI)).job).toMatchObject({
    state: "awaiting_approval",
    args: { tenant: "acme" },
  });
});

test("a new version gets what its file says of all versions, and nothing that it says of another", async () => {
  const records = [
    { name: "v", version: "2.0.0" },
    { name: "v", approval: true },
    { name: "v", version: "1.0.0", enabled: false },
  ];
  const { skills } = await open(staging({ skills: [echo("v", { version: "1.0.0" })] }, { skills: records }));
  expect((await skills.call("v")).job).toMatchObject({ version: "2.0.0", state: "awaiting_approval" });
});

test("a server of the base keeps its prefix, but may be removed", async () => {
  const base = { skills: [], mcpServers: { crm: { command: "crm", disabled: true } } };
  expect(await errorsOf(staging(base, { mcpServers: { crm: { prefix: "prod_" } } }))).toEqual([
    expect.stringMatching(/^registry\/skills.json:\d+ With another prefix/),
  ]);
  expect(await errorsOf(staging(base, { mcpServers: { crm: null } }))).toEqual([]);
});

test("a null for what the base no longer has removes nothing", async () => {
  const own = { clients: null, skills: [{ name: "a", approval: null }] };
  expect(await errorsOf(staging({ skills: [echo("a")] }, own))).toEqual([]);
});

test("a misspelt name is told from a new skill, in a scope too", async () => {
  const base = { skills: [echo("refund")], scopes: { shop: { skills: [echo("cancel")] } } };
  const own = {
    skills: [{ name: "refnud", approval: true }, echo("refunds")],
    scopes: { shop: { skills: [{ name: "cancle" }] } },
  };
  expect((await errorsOf(staging(base, own))).filter((line) => line.includes("The base has no"))).toEqual([
    expect.stringContaining('"refnud" in this list. Did you mean "refund"?'),
    expect.stringContaining('"cancle" in this list. Did you mean "cancel"?'),
  ]);
});

test("a base's syntax error is the only one", async () => {
  expect(await errorsOf(staging('{ "skills" [] }', {}))).toEqual([
    expect.stringMatching(/^registry.base.json:1 Syntax/),
  ]);
});

test("an older manifest that extends today's base does not pass for unchanged", async () => {
  const place = staging({ skills: [echo("a")] }, {}, { "registry/older.json": { extends: "registry/base.json" } });
  expect(await check(place, "--strict", "--against", "registry/older.json")).toMatchObject({
    ok: false,
    problems: [{ message: expect.stringContaining("today's base.json") }],
  });
});
