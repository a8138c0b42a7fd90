import { expect, test } from "vitest";
import { mockServer } from "../support/endpoints.ts";
import { cli, eventually, open, project, serve, skill } from "../support/project.ts";

const tagging = (tag) =>
  `export const run = async ({ config }, next) => ({ ok: true, result: [config ?? "${tag}", (await next()).result] });`;
const SKILLS = [skill("a", { entry: "a.mjs" }), skill("b", { entry: "a.mjs" })];
const placeWith = (hooks, files, skills = SKILLS) =>
  project({ skills, hooks }, { "a.mjs": "export const run = () => 'own'", "hook.ts": tagging("one"), ...files });

test("a hook wraps every kind of skill", async () => {
  const { url } = await mockServer(() => "own");
  const kinds = [
    skill("inline", { entry: "a.mjs" }),
    skill("worker", { entry: "a.mjs", isolation: "worker" }),
    skill("http", { http: { url } }),
    skill("command", { command: { argv: ["printf", "own"] } }),
    skill("steps", { steps: [{ id: "a", skill: "inline" }], result: "{{steps.a[1]}}" }),
  ];
  const { skills } = await open(placeWith([{ entry: "hook.ts:run" }], {}, kinds));
  for (const { name } of kinds) expect((await skills.call(name)).result, name).toEqual(["one", "own"]);
});

test("the manifest's hooks come in order, and outside a program's", async () => {
  const { skills } = await open(placeWith(["outer", "inner"].map((config) => ({ entry: "hook.ts", config }))));
  skills.use(() => ({ ok: true, result: "used" }));
  expect((await skills.call("a")).result).toEqual(["outer", ["inner", "used"]]);
});

test("a saved edit of a hook is live, and a broken one keeps the previous version running", async () => {
  const { call, write, get } = await serve(placeWith([{ entry: "hook.ts" }]));
  await call("a");
  write("hook.ts", tagging("two"));
  await eventually(async () => expect((await call("a")).result).toEqual(["two", "own"]));
  write("hook.ts", "export const run = (");
  await eventually(async () => expect((await get("/status")).text).toContain("last good definition still serves"));
  expect((await call("a")).result).toEqual(["two", "own"]);
});

test("a reload changes what a hook covers", async () => {
  const { skills, save } = await open(placeWith([{ entry: "hook.ts", skills: ["a"] }]));
  await skills.call("a");
  save({ skills: SKILLS, hooks: [{ entry: "hook.ts", skills: ["b"] }] });
  await skills.reload();
  expect((await skills.call("a")).result).toBe("own");
  expect((await skills.call("b")).result).toEqual(["one", "own"]);
});

test("a hook that does not load blocks the skills that it covers, until it is fixed", async () => {
  const { call, write } = await serve(placeWith([{ entry: "missing.ts", skills: ["a"] }]));
  expect((await call("a")).error.code).toBe("SKILL_UNAVAILABLE");
  expect((await call("b")).result).toBe("own");
  write("missing.ts", tagging("found"));
  await eventually(async () => expect((await call("a")).result).toEqual(["found", "own"]));
});

test("an approved job waits for a hook that does not load, and does not run without it", async () => {
  const guarded = [skill("a", { entry: "a.mjs", approval: true })];
  const { skills, save, write, logs } = await open(placeWith([], {}, guarded));
  const { job } = await skills.call("a");
  save({ skills: guarded, hooks: [{ entry: "late.ts" }] });
  await skills.reload();
  await skills.jobs.approve(job.id);
  await eventually(() => expect(logs.join()).toContain("The hook late.ts does not load"));
  write("late.ts", tagging("late"));
  await skills.reload();
  expect((await skills.jobs.get(job.id, { waitMs: 10_000 })).result).toEqual(["late", "own"]);
});

test("a replaced hook is disposed of after its last call", async () => {
  const source = `export const dispose = () => globalThis.hookEvents.push("disposed");
    export async function run(_, next) { await globalThis.hookMayGoOn; globalThis.hookEvents.push("ran"); return next() }`;
  let goOn;
  Object.assign(globalThis, { hookEvents: [], hookMayGoOn: new Promise((resolve) => (goOn = resolve)) });
  const { skills, save } = await open(placeWith([{ entry: "slow.mjs" }], { "slow.mjs": source }));
  await skills.check();
  const running = skills.call("a");
  save({ skills: SKILLS });
  await skills.reload();
  goOn();
  await running;
  await eventually(() => expect(globalThis.hookEvents).toEqual(["ran", "disposed"]));
});

test.each([
  ["a missing function", { entry: "hook.ts:rum" }, 'error: Bad entry: the module has no function "rum"'],
  ["Python", { entry: "hook.py" }, "error: A hook runs in the service's own thread"],
  ["a pattern that names nothing", { entry: "hook.ts", skills: ["customer_*"] }, 'warning: "customer_*" names no'],
])("check reports %s at the hook's line", async (_, hook, words) => {
  const { stdout } = await cli(["check"], { cwd: placeWith([hook], { "hook.py": "" }).root });
  expect(stdout).toMatch(/^registry\/skills.json:1\d:/);
  expect(stdout).toContain(words);
});

test("only the main manifest has hooks", async () => {
  const place = project({ include: ["more.json"], skills: [] }, { "more.json": { skills: [], hooks: [] } });
  await expect(open(place)).rejects.toThrow('Only the main manifest may have "hooks"');
});
