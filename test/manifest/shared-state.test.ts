import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { describe, expect, test } from "vitest";
import { ANY_ARGS, cli, eventually, open, project, skill, spawnServer } from "../support/project.ts";

const helper = (name) => `import { appendFileSync } from "node:fs";
const note = (event) => appendFileSync(new URL("./events", import.meta.url), event + " ${name}\\n");
note("open");
export const pool = { name: "${name}", isOpen: true };
export function dispose() { pool.isOpen = false; note("close") }`;

const handler = (tag) => `import { existsSync, writeFileSync } from "node:fs";
import { pool } from "./db.ts";
export { dispose } from "./db.ts";
export async function run({ hold }, { paths }) {
  if (hold) writeFileSync(paths.root + "/held", "");
  while (hold && !existsSync(paths.root + "/release")) await new Promise((done) => setTimeout(done, 10));
  return { tag: "${tag}", ...pool };
}`;

const record = (name, fields) => skill(name, { entry: `${name}.ts`, parameters: ANY_ARGS, ...fields });

async function withPool(records = [record("a"), record("b")]) {
  const opened = await open(project(records, { "db.ts": helper("one"), "a.ts": handler("a"), "b.ts": handler("b") }));
  for (const { name } of records) await opened.skills.call(name);
  const edit = (file, text) => {
    opened.write(file, text);
    return opened.skills.reload();
  };
  return { ...opened, edit, events: () => opened.read("events").trim().split("\n") };
}

test("editing the handlers that share a pool leaves it open, and shutdown closes it once", async () => {
  const { skills, edit, events } = await withPool();
  await edit("a.ts", handler("a2"));
  await edit("b.ts", handler("b2"));
  expect((await skills.call("a")).result).toEqual({ tag: "a2", name: "one", isOpen: true });
  await skills.close();
  expect(events()).toEqual(["open one", "close one"]);
});

test("editing the helper closes the old pool once, after its last user's last call", async () => {
  const { skills, edit, events, write, path } = await withPool();
  const running = skills.call("b", { hold: true });
  await eventually(() => expect(existsSync(path("held"))).toBe(true));
  await edit("db.ts", helper("two"));
  expect((await skills.call("a")).result.name).toBe("two");
  write("release", "");
  expect((await running).result).toMatchObject({ name: "one", isOpen: true });
  await eventually(() => expect(events()).toEqual(["open one", "open two", "close one"]));
});

test("a pool closes with its last user, and opens anew for the next", async () => {
  const { skills, edit, events } = await withPool();
  await edit("registry/skills.json", { skills: [] });
  await eventually(() => expect(events()).toEqual(["open one", "close one"]));
  await edit("registry/skills.json", { skills: [record("a")] });
  expect((await skills.call("a")).result.isOpen).toBe(true);
});

test("a broken edit of the helper leaves the old pool open", async () => {
  const { skills, edit } = await withPool();
  await edit("db.ts", "export const pool = (");
  expect((await skills.call("a")).result).toMatchObject({ name: "one", isOpen: true });
});

test("a worker closes its own pool", async () => {
  const { skills, events } = await withPool([record("a", { isolation: "worker" })]);
  await skills.close();
  expect(events()).toEqual(["open one", "close one"]);
});

test("check warns of a helper whose dispose nothing re-exports", async () => {
  const place = project([record("a")], { "db.ts": helper("one"), "a.ts": handler("a") });
  expect((await cli(["check"], { cwd: place.root })).stdout).toBe("");
  place.write("a.ts", handler("a").replace(/export \{ dispose.*/, ""));
  expect((await cli(["check"], { cwd: place.root })).stdout).toMatch(/^db.ts:1:1: warning: Its dispose\(\) never runs/);
});

test.each(["inline", "worker"])("a secret rotated in .env reaches a client made at import, %s", async (isolation) => {
  const place = project([record("a", { isolation })], {
    ".env": "CRM_TOKEN=old",
    "client.ts": "export const client = { token: process.env.CRM_TOKEN };",
    "a.ts": 'import { client } from "./client.ts"; export const run = () => client.token;',
  });
  const { call } = await spawnServer(place);
  expect((await call("a")).result).toBe("old");
  place.write(".env", "CRM_TOKEN=new");
  await eventually(async () => expect((await call("a")).result).toBe("new"));
});

test("a module that cannot have read a variable keeps its state when .env changes", async () => {
  const place = project([record("a")], {
    "a.ts": "let count = process.env.START ?? 0; export const run = () => ++count;",
  });
  const { skills, write } = await open(place);
  await skills.call("a");
  write(".env", "CRM_TOKEN=new");
  await skills.reload();
  expect((await skills.call("a")).result).toBe(2);
});

describe.each(["inline", "worker"])("a client's key that is rotated, with a handler that runs %s,", (isolation) => {
  const clients = [{ name: "desk", keyEnv: "DESK_KEY", admin: true }];
  const files = { ".env": "DESK_KEY=old-key", "config.mjs": "export const config = { ...process.env };" };

  async function rotated(code, fields = {}) {
    const skills = [skill("a", { entry: "a.mjs", isolation, ...fields })];
    const source = `import { config } from "./config.mjs"; let calls = 0; export const run = () => ${code};`;
    const served = await spawnServer(project({ clients, skills }, { ...files, "a.mjs": source }));
    expect((await served.as("old-key").call("a")).ok).toBe(true);
    served.write(".env", "DESK_KEY=new-key");
    return { ...served, result: async () => (await served.as("new-key").call("a")).result };
  }

  test.each([
    ["its code", "config.DESK_KEY.slice(0, 3)", {}],
    ["its record", 'config["DESK" + "_KEY"].slice(0, 3)', { requires: { env: ["DESK_KEY"] } }],
  ])("reaches it if %s names the key", async (_, code, fields) => {
    const { result } = await rotated(code, fields);
    await eventually(async () => expect(await result()).toBe("new"));
  });

  test("leaves its state alone otherwise", async () => {
    const { result, as } = await rotated("++calls");
    await eventually(async () => expect((await as("new-key").get("/status")).body.reloads.ok).toBeGreaterThan(0));
    expect(await result()).toBe(2);
  });
});

test("a registered skill's dispose runs after its undo and its last call", async () => {
  const { skills } = await open(project([]));
  const events = [];
  let finish;
  const run = () => new Promise((resolve) => (finish = resolve)).then(() => events.push("ran"));
  const undo = skills.register(skill("it", { run, dispose: () => events.push("disposed") }));
  const running = skills.call("it");
  await eventually(() => expect(finish).toBeDefined());
  undo();
  finish();
  await running;
  await eventually(() => expect(events).toEqual(["ran", "disposed"]));
});

test("a dispose that registered skills share runs once, at shutdown", async () => {
  const { skills } = await open(project([]));
  let count = 0;
  const dispose = () => count++;
  const undo = skills.register(skill("a", { run() {}, dispose }));
  skills.register(skill("b", { run() {}, dispose }));
  undo();
  await skills.call("b");
  expect(count).toBe(0);
  await skills.close();
  expect(count).toBe(1);
});

test("register says why it cannot take a worker", async () => {
  const { skills } = await open(project([]));
  expect(() => skills.register(skill("it", { run() {}, isolation: "worker" }))).toThrow("needs a file");
});

test("a pool that a handler and a registered skill share closes once, after both", async () => {
  const place = project([skill("a", { entry: "a.cjs" })], {
    "db.cjs": "exports.closed = 0; exports.dispose = () => exports.closed++;",
    "a.cjs": 'exports.dispose = require("./db.cjs").dispose; exports.run = () => require("./db.cjs").closed;',
  });
  const { skills } = await open(place);
  await skills.call("a");
  const db = createRequire(import.meta.url)(place.path("db.cjs"));
  skills.register(skill("b", { run() {}, dispose: db.dispose }))();
  await skills.reload();
  expect((await skills.call("a")).result).toBe(0);
  await skills.close();
  expect(db.closed).toBe(1);
});

test("every pool that was opened while its handlers did not load is closed", async () => {
  const { skills, edit, events } = await withPool([record("a")]);
  await edit("a.ts", `${handler("a")}\nthrow new Error("Broken");`);
  for (const name of ["two", "three"]) await edit("db.ts", helper(name));
  await skills.close();
  const named = (event) => events().flatMap((line) => (line.startsWith(event) ? line.split(" ")[1] : []));
  expect(named("close").sort()).toEqual(named("open").sort());
});

test("a registered skill's dispose has its definition as this", async () => {
  const { skills } = await open(project([]));
  let name;
  skills.register(
    skill("it", {
      run() {},
      dispose() {
        ({ name } = this);
      },
    }),
  );
  await skills.close();
  expect(name).toBe("it");
});

test("register names a function that it does not take", async () => {
  const { skills } = await open(project([]));
  expect(() => skills.register(skill("it", { run() {}, disposeCache() {} }))).toThrow(
    '"disposeCache" is not a known key',
  );
});
