import { renameSync, rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { listen } from "../support/events.ts";
import { eventually, object, open, project, serve, skill, spawnServer } from "../support/project.ts";

const returning = (value) => `export const run = () => ${JSON.stringify(value)}`;
const becomes = (served, name, result) =>
  eventually(async () => expect((await served.call(name)).result).toEqual(result));

test.each([
  [
    "TypeScript",
    {},
    "a.ts",
    'import { value } from "./lib/helper"; export const run = () => value',
    "lib/helper.ts",
    "export const value = ",
  ],
  [
    "ES modules, polled",
    { SKILLS_WATCH: "poll" },
    "a.mjs",
    'export const run = async () => (await import("./h.mjs")).value',
    "h.mjs",
    "export const value = ",
  ],
  [
    "require in TypeScript",
    {},
    "a.ts",
    'const value = require("./h.cjs"); export const run = () => value',
    "h.cjs",
    "module.exports = ",
  ],
  [
    "CommonJS",
    {},
    "a.cjs",
    'const value = require("./h.cjs"); exports.run = () => value',
    "h.cjs",
    "module.exports = ",
  ],
])(
  "an edit of only a helper takes effect, inline and in a worker: %s",
  async (_, env, entry, source, helper, prefix) => {
    const records = [skill("a", { entry }), skill("w", { entry, isolation: "worker" })];
    const served = await serve(project(records, { [entry]: source, [helper]: `${prefix}0` }), env);
    for (const value of [0, 1, 2]) {
      served.write("saving.tmp", prefix + value);
      renameSync(served.path("saving.tmp"), served.path(helper));
      await becomes(served, "a", value);
      await becomes(served, "w", value);
    }
  },
);

test.each(["inline", "worker"])("an edit just after a lazy import is not missed: %s", async (isolation) => {
  const source = `import { writeFileSync } from "node:fs";
    export async function run(_, { paths }) {
      const { value } = await import("./h.mjs");
      if (value === 0) edit ??= [writeFileSync(paths.root + "/h.mjs", "export const value = 10")];
      return value;
    }
    let edit;`;
  const files = { "a.mjs": source, "h.mjs": "export const value = 0" };
  const served = await serve(project([skill("a", { entry: "a.mjs", isolation })], files));
  expect((await served.call("a")).result).toBe(0);
  await becomes(served, "a", 10);
});

test("a mounted folder whose link is swapped is followed", async () => {
  const version = (n) => ({
    [`v${n}/skills.json`]: { skills: [skill("a", { entry: "a.mjs" }), skill(`only${n}`, { entry: "a.mjs" })] },
    [`v${n}/a.mjs`]: returning(n),
  });
  const place = project(undefined, { ...version(1), ...version(2) });
  for (const [link, target] of [
    ["..data", "v1"],
    ["skills.json", "..data/skills.json"],
    ["a.mjs", "..data/a.mjs"],
  ])
    symlinkSync(target, place.path(link));
  const served = await serve({ ...place, registry: place.path("skills.json") });
  await becomes(served, "a", 1);
  await new Promise((done) => setTimeout(done, 200));
  symlinkSync("v2", place.path("..next"));
  renameSync(place.path("..next"), place.path("..data"));
  await becomes(served, "a", 2);
  expect(await served.names()).toEqual(["a", "only2"]);
});

test("with --no-watch, only SIGHUP reloads", async () => {
  const served = await spawnServer(project([skill("a", { entry: "a.mjs" })], { "a.mjs": returning(1) }), {}, [
    "--no-watch",
  ]);
  await becomes(served, "a", 1);
  served.write("a.mjs", returning(2));
  await new Promise((done) => setTimeout(done, 400));
  expect((await served.call("a")).result).toBe(1);
  served.child.kill("SIGHUP");
  await becomes(served, "a", 2);
});

test("an edit that fails to load is reported, keeps the previous version running, and blocks nothing", async () => {
  const records = ["a", "b", "slow"].map((name) => skill(name, { entry: `${name}.ts` }));
  const served = await serve(project(records, { "a.ts": returning(1), "b.ts": returning(1), "slow.ts": returning(1) }));
  const problems = async () => (await served.get("/status")).body.problems;
  for (const { name } of records) await becomes(served, name, 1);
  served.save('{\n"skills": [');
  await eventually(async () => expect(await problems()).toMatchObject([{ file: "registry/skills.json", line: 2 }]));
  expect((await served.call("a")).result).toBe(1);
  served.write("a.ts", 'import "./later"; export const run = () => 2');
  served.write("slow.ts", "await new Promise(() => {}); export const run = () => 2");
  served.write("b.ts", returning(2));
  served.save(records);
  await becomes(served, "b", 2);
  await eventually(async () =>
    expect(await problems()).toMatchObject([
      { skill: "a", message: expect.stringMatching(/Cannot find ".\/later".*last good/) },
    ]),
  );
  expect((await served.call("a")).result).toBe(1);
  expect((await served.call("slow")).result).toBe(1);
  expect(served.logs.join()).toMatch(/reload failed.*Syntax error.*Cannot find/s);
  served.write("later.ts", "");
  await becomes(served, "a", 2);
  expect(await problems()).toEqual([]);
});

test("a running call ends on its own definition, and unrelated modules keep their state", async () => {
  const edited = (n) => `import { shared } from "./shared.mjs";
    export const run = () => new Promise((done) => shared.waiting.push(() => done(${n}))); export const dispose = () => shared.disposed.push(${n})`;
  const { skills, write } = await open(
    project([skill("edited", { entry: "edited.mjs" }), skill("other", { entry: "other.mjs" })], {
      "shared.mjs": "export const shared = { waiting: [], disposed: [] }",
      "edited.mjs": edited(1),
      "other.mjs":
        'import { shared } from "./shared.mjs"; let count = 0; export const run = () => [++count, [...shared.disposed], shared.waiting.splice(0).map((go) => go()).length]',
    }),
    { SKILLS_WATCH: "off" },
  );
  await skills.check();
  const first = skills.call("edited");
  write("edited.mjs", edited(2));
  await skills.reload();
  const second = skills.call("edited");
  expect((await skills.call("other")).result).toEqual([1, [], 2]);
  expect((await first).result).toBe(1);
  expect((await second).result).toBe(2);
  await eventually(async () => expect((await skills.call("other")).result[1]).toEqual([1]));
});

test("an edited schema with the same $id is the one that counts, and listeners are notified", async () => {
  const record = (type) =>
    skill("a", { entry: "a.mjs", parameters: { $id: "urn:example:a", ...object({ n: { type } }) } });
  const served = await serve(project([record("number"), skill("gone", { entry: "a.mjs" })], { "a.mjs": returning(1) }));
  const [heard, stream] = [[], await listen(served)];
  served.skills.on("tools/change", (change) => heard.push(change));
  expect((await served.call("a", { n: "x" })).ok).toBe(false);
  served.save([record("string"), skill("new", { entry: "a.mjs" })]);
  await eventually(() =>
    expect(stream.of("tools/change")).toEqual([{ added: ["new"], removed: ["gone"], changed: ["a"] }]),
  );
  await served.skills.reload();
  expect(heard).toEqual(stream.of("tools/change"));
  expect((await served.call("a", { n: "x" })).ok).toBe(true);
});

test("a file under an included glob registers itself", async () => {
  const served = await serve(project({ include: ["skills/**/*.ts"], skills: [] }));
  const source = (value) => `export default { name: "own", description: "d", run: () => ${value} }`;
  served.write("skills/deep/helper.ts", "export const x = 1");
  served.write("skills/deep/own.ts", source(1));
  await becomes(served, "own", 1);
  served.write("skills/deep/own.ts", "export default {{");
  await eventually(async () => expect((await served.get("/status")).body.problems).not.toEqual([]));
  await becomes(served, "own", 1);
  served.write("skills/deep/own.ts", source(2));
  await becomes(served, "own", 2);
  rmSync(served.path("skills/deep"), { recursive: true });
  await eventually(async () => expect(await served.names()).toEqual([]));
});

test("a new version that does not load is not activated, and a disabled one stops", async () => {
  const version = (number, entry, more) => skill("v", { version: `${number}.0.0`, entry, ...more });
  const { skills, save, write } = await open(
    project([version(1, "a.mjs")], { "a.mjs": returning(1), "b.mjs": "export {{" }),
    { SKILLS_WATCH: "off" },
  );
  const after = async (records) => {
    save(records);
    await skills.reload();
    const { result, error } = await skills.call("v");
    return result ?? error.code;
  };
  expect(await after([version(1, "a.mjs"), version(2, "b.mjs")])).toBe(1);
  expect(await after([version(1, "a.mjs", { enabled: false }), version(3, "b.mjs")])).toBe("SKILL_UNAVAILABLE");
  write("b.mjs", returning(2));
  expect(await after([version(1, "a.mjs"), version(3, "b.mjs")])).toBe(2);
});

test("a skill file that was never called is disposed of too", async () => {
  const source = (
    n,
  ) => `import { appendFileSync } from "node:fs"; export default { name: "a", description: "d", run() {} };
    export const dispose = () => appendFileSync(new URL("notes", import.meta.url), "${n}")`;
  const { skills, write, read } = await open(project({ include: ["a.mjs"], skills: [] }, { "a.mjs": source(1) }), {
    SKILLS_WATCH: "off",
  });
  await skills.reload();
  write("a.mjs", source(2));
  await skills.reload();
  await skills.close();
  expect(read("notes")).toBe("12");
});
