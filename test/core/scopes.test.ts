import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { mockServer } from "../support/endpoints.ts";
import { ANY_ARGS, cli, object, open, project, serve, skill } from "../support/project.ts";

const giving = (name, value, fields) => skill(name, { run: () => value, ...fields });
const names = (scope) => scope.list().map(({ name }) => name);

test("filters intersect, deny wins, own skills shadow, and each change can be undone on its own", async () => {
  const { skills, logs } = await open(project([]));
  for (const name of ["text_a", "text_b", "other"]) skills.register(giving(name, "global"));
  expect(() => skills.register(giving("new", 1, { aliases: ["other"] }))).toThrow('"other" is already registered');
  expect(() => skills.register(giving("bad name", 1))).toThrow("Illegal name");
  const agent = skills.scope();
  const lift = agent.restrict({ allow: ["text_*", "othre"] });
  agent.restrict({ allow: ["*"], deny: ["text_b"] });
  expect(names(agent)).toEqual(["text_a"]);
  expect(logs.join()).toContain('"othre" names no known skill. Did you mean "other"?');
  const remove = agent.register(giving("text_b", "own"));
  expect((await agent.call("text_b")).result).toBe("own");
  expect((await skills.call("text_b")).result).toBe("global");
  remove();
  agent.register(giving("text_b", "second"));
  remove();
  lift();
  expect(names(agent)).toEqual(["text_a", "other", "text_b"]);
  expect((await agent.scope().call("text_b")).result).toBe("second");
  expect(agent.schemas()[0]).toEqual({
    name: "text_a",
    description: "The text_a skill",
    parameters: expect.any(Object),
  });
});

test("a listener is notified only of what its scope sees", async () => {
  const { skills } = await open(project([]));
  const agent = skills.scope();
  agent.restrict({ deny: ["secret"] });
  const heard = [];
  const stop = agent.on("tools/change", ({ added }) => heard.push(...added));
  for (const name of ["secret", "open"]) skills.register(giving(name, 1));
  stop();
  skills.register(giving("late", 1));
  expect(heard).toEqual(["open"]);
});

test("the highest stable version is the default, and a canary gets its sticky share", async () => {
  const { skills, call, get } = await serve(project([]));
  for (const version of ["1.10.0", "1.9.0"]) skills.register(giving("v", version, { version, parameters: ANY_ARGS }));
  skills.register(
    giving("v", "2.0.0", { version: "2.0.0", canary: { percent: 30 }, parameters: object({ n: { type: "number" } }) }),
  );
  expect((await get("/skills")).body.skills).toMatchObject([{ version: "1.10.0" }]);
  expect(await call("v@1.9.0")).toMatchObject({ version: "1.9.0", result: "1.9.0" });
  expect((await call("v@3.0.0")).error.code).toBe("UNKNOWN_TOOL");
  const draw = (args) =>
    Promise.all(
      Array.from({ length: 200 }, async (_, key) => (await call("v", args, { "x-routing-key": `${key}` })).version),
    );
  const versions = await draw({});
  expect(versions.filter((version) => version === "2.0.0").length).toBeCloseTo(60, -1.5);
  expect(await draw({})).toEqual(versions);
  expect(new Set(await draw({ n: "refused by the canary" }))).toEqual(new Set(["1.10.0"]));
  const byClient = await Promise.all(
    Array.from({ length: 30 }, () => skills.call("v", {}, { caller: { name: "one" } })),
  );
  expect(new Set(byClient.map(({ version }) => version)).size).toBe(1);
});

test("a failing canary is rolled back, and stays so across restarts until its record changes", async () => {
  const source = `export const run = () => "stable";
    export function canary({ mistake }) { throw Object.assign(new Error("no"), mistake && { name: "SkillError" }) }`;
  const records = (minCalls) => [
    skill("v", { version: "1.0.0", entry: "v.mjs", parameters: ANY_ARGS }),
    skill("v", {
      version: "2.0.0",
      entry: "v.mjs:canary",
      parameters: ANY_ARGS,
      canary: { percent: 100, maxErrorRate: 0.5, minCalls },
    }),
  ];
  const place = project(records(2), { "v.mjs": source });
  const { call, get, skills } = await serve(place);
  const outcomes = [];
  for (const args of [{ mistake: 1 }, { mistake: 1 }, {}, {}, {}]) outcomes.push(await call("v", args));
  expect(outcomes.map(({ result, error }) => result ?? error.code)).toEqual([
    "SKILL_ERROR",
    "SKILL_ERROR",
    "SKILL_FAILED",
    "SKILL_FAILED",
    "stable",
  ]);
  await skills.reload();
  expect((await get("/status")).body.canaries).toEqual([
    { skill: "v", version: "2.0.0", percent: 100, calls: 2, errors: 2, withdrawn: true },
  ]);
  await skills.close();
  expect(JSON.parse((await cli(["call", "v"], { cwd: place.root })).stdout).result).toBe("stable");
  const restarted = await open(place);
  expect((await restarted.skills.call("v", {})).result).toBe("stable");
  place.save(records(3));
  await restarted.skills.reload();
  expect((await restarted.skills.call("v", {})).version).toBe("2.0.0");
});

test.each([
  ["an http skill", (url) => ({ http: { url } })],
  ["steps", () => ({ steps: [{ id: "a", skill: "inner" }] })],
])("a canary of %s is withdrawn for an upstream's 500, and not for its 404", async (_, kindFor) => {
  const statuses = [404, 404];
  const { url } = await mockServer((_, response) => response.writeHead(statuses.shift() ?? 500).end());
  const records = [
    skill("inner", { http: { url } }),
    skill("v", { version: "1.0.0", entry: "v.mjs" }),
    skill("v", { version: "2.0.0", ...kindFor(url), canary: { percent: 100, maxErrorRate: 0.5, minCalls: 2 } }),
  ];
  const { skills } = await open(project(records, { "v.mjs": "export const run = () => 1;" }));
  const versions = [];
  for (let count = 0; count < 5; count++) versions.push((await skills.call("v")).version);
  expect(versions).toEqual(["2.0.0", "2.0.0", "2.0.0", "2.0.0", "1.0.0"]);
});

test("commands that only inspect or test a canary leave the database alone", async () => {
  const canary = { percent: 100, maxErrorRate: 0.5, minCalls: 1 };
  const place = project(
    [
      skill("v", { version: "1.0.0", entry: "v.mjs" }),
      skill("v", { version: "2.0.0", entry: "v.mjs", canary, examples: [{ args: {} }] }),
    ],
    { "v.mjs": 'export function run() { if (process.env.BREAK) throw new Error("no") }' },
  );
  expect((await cli(["test"], { cwd: place.root, env: { BREAK: "1" } })).code).toBe(1);
  expect(JSON.parse((await cli(["call", "v"], { cwd: place.root })).stdout).version).toBe("2.0.0");

  let connections = 0;
  const database = createServer((socket) => {
    connections++;
    socket.destroy();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => database.close());
  await once(database, "listening");
  const env = { SKILLS_DATABASE_URL: `postgres://127.0.0.1:${database.address().port}/skills` };
  for (const command of ["list", "check", "types", "test"]) {
    expect((await cli([command], { cwd: place.root, env })).code, command).toBe(0);
    expect(connections, command).toBe(0);
  }
  await cli(["call", "v"], { cwd: place.root, env });
  expect(connections).toBeGreaterThan(0);
});
