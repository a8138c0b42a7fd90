import { expect, test } from "vitest";
import { calls, mockServer, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { cli, open, project, skill } from "../support/project.ts";

const FROM = "@acme/pack/skills.json";
const get = (name, connection, more) => skill(name, { http: { connection, url: `/${name}` }, ...more });

async function withPack(main, env = {}) {
  const api = await mockServer(({ url }) => ({ url }));
  const at = (path) => ({ http: { baseUrl: api.url + path } });
  const pack = {
    connections: { db: at("/theirs"), rates: at("/rates") },
    skills: [
      get("find", "db", { aliases: ["lookup"] }),
      get("rate", "rates"),
      skill("report", {
        steps: [{ id: "a", skill: "lookup" }],
        examples: [{ args: {}, mocks: { skills: { find: { result: 7 } } }, result: 7 }],
      }),
      skill("coded", { entry: "code.mjs", uses: ["find", "audit"] }),
      skill("desk", { agent: { instructions: "Help.", skills: ["f*"] } }),
    ],
  };
  const files = {
    "node_modules/@acme/pack/package.json": { name: "@acme/pack" },
    "node_modules/@acme/pack/skills.json": pack,
    "node_modules/@acme/pack/code.mjs":
      'export const run = async (_, ctx) => [await ctx.call("lookup"), await ctx.call("audit")];',
  };
  const connections = { shop: at("/shop"), eu: at("/eu"), rates: at("/our-rates") };
  const place = project({ connections, skills: [get("find", "rates"), get("audit", "shop")], ...main }, files);
  return { ...place, start: () => open(place, env) };
}

test("a pack comes in under two prefixes, each on our connection, with its own references", async () => {
  const model = await scriptedModel(calls(toolCall("eu_find", {})), says("Done"));
  const include = [
    { from: FROM, prefix: "acme_", connections: { db: "shop" } },
    { from: FROM, prefix: "eu_", connections: { db: "eu" } },
  ];
  const { start, root } = await withPack({ include, overrides: { acme_rate: { approval: true } } }, model.env);
  const { skills } = await start();
  const resultOf = async (name) => (await skills.call(name)).result;
  expect(await skills.check()).toEqual([]);
  expect(await Promise.all(["find", "acme_lookup", "eu_report", "eu_rate"].map(resultOf))).toEqual(
    ["/our-rates/find", "/shop/find", "/eu/find", "/rates/rate"].map((url) => ({ url })),
  );
  expect(await resultOf("acme_coded")).toEqual([{ url: "/shop/find" }, { url: "/shop/audit" }]);
  expect((await skills.call("acme_rate")).error.code).toBe("APPROVAL_REQUIRED");
  await skills.call("eu_desk", { message: "Find it" });
  expect(model.requests[0].body.tools.map((tool) => tool.function.name)).toEqual(["eu_find"]);
  expect(await cli(["test", "eu_report"], { cwd: root })).toMatchObject({ code: 0 });
});

test.each([
  [{ prefix: "acme_", connections: { bd: "shop" } }, 'The pack has no connection "bd".'],
  [{ prefix: "acme_", connections: { db: "shpo" } }, 'There is no http connection "shpo".'],
  [{ prefix: "x".repeat(60) }, "has over 64 characters"],
  [{ prefix: "阿克米_" }, '"prefix"'],
  [{ prefx: "acme_" }, 'Did you mean "prefix"?'],
])("%j is refused", async (fields, message) => {
  const { start } = await withPack({ include: [{ from: FROM, ...fields }] });
  await expect(start()).rejects.toThrow(message);
});

test("a misspelt connection of ours is reported once, where we wrote it", async () => {
  const { start, path } = await withPack({
    include: [{ from: FROM, prefix: "acme_", connections: { rates: "shpo" } }],
  });
  const { problems } = await start().catch((error) => error);
  expect(problems).toMatchObject([
    { file: path("registry/skills.json"), message: expect.stringContaining('Did you mean "shop"?') },
  ]);
});

test("a pack cannot have our database explored", async () => {
  const files = {
    "pack.json": {
      connections: { db: { sql: "sqlite:theirs.db", explore: true } },
      skills: [skill("one", { sql: { connection: "db", query: "select 1 as n" } })],
    },
    "shop.db": "",
  };
  const include = [{ from: "pack.json", prefix: "p_", connections: { db: "shop" } }];
  const { skills } = await open(project({ connections: { shop: { sql: "sqlite:shop.db" } }, include }, files));
  expect(skills.list().map(({ name }) => name)).toEqual(["p_one"]);
  expect((await skills.call("p_one")).result.rows).toEqual([{ n: 1 }]);
});

test("a team's notes are shown to no caller, and an edit of them voids no approval", async () => {
  const api = await mockServer(({ headers }) => ({ sent: headers["x-team"] }));
  const manifest = (owner) => {
    const notes = { "x-owner": owner, $comment: `Ask ${owner} of {{env.OLD_TOKEN}} and {{args.id}} {{` };
    const http = { baseUrl: api.url, headers: { "x-team": "kept" } };
    return {
      ...notes,
      connections: { crm: { ...notes, http } },
      triggers: [{ ...notes, name: "nightly", cron: "0 2 * * *", skill: "inner" }],
      skills: [
        get("inner", "crm", notes),
        skill("pay", { ...notes, approval: true, steps: [{ ...notes, id: "a", skill: "inner" }] }),
      ],
    };
  };
  const { skills, save } = await open(project(manifest("billing")));
  const { job } = await skills.call("pay");
  save(manifest("财务"));
  await skills.reload();
  expect([await skills.check(), JSON.stringify(skills.list()).includes("财务")]).toEqual([[], false]);
  await skills.jobs.approve(job.id);
  expect((await skills.jobs.get(job.id, { waitMs: 9000 })).result).toEqual({ sent: "kept" });
});

test("a pack's step explores our database, if we allow that", async () => {
  const connections = (sql) => ({ sql, explore: true });
  const steps = [{ id: "a", skill: "db_tables" }];
  const files = {
    "pack.json": { connections: { db: connections("sqlite:theirs.db") }, skills: [skill("look", { steps })] },
    "shop.db": "",
  };
  const include = [{ from: "pack.json", prefix: "p_", connections: { db: "shop" } }];
  const { skills } = await open(project({ connections: { shop: connections("sqlite:shop.db") }, include }, files));
  expect((await skills.call("p_look")).result).toEqual((await skills.call("shop_tables")).result);
});
