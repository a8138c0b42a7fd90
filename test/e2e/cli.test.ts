import { execFileSync, spawnSync } from "node:child_process";
import { closeSync, cpSync, existsSync, openSync, symlinkSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { BASE_ENV, CLI } from "../support/cli.ts";
import { mockServer } from "../support/endpoints.ts";
import {
  cli,
  eventually,
  object,
  open,
  project,
  REPO,
  serve,
  skill,
  spawnCli,
  spawnServer,
} from "../support/project.ts";

test("init gives a project that checks, tests, lists and calls, and takes a new record", async () => {
  const place = project();
  const run = (args) => cli(args, { cwd: place.root });
  expect((await cli(["init", place.root])).code).toBe(0);
  expect((await run(["init"])).code).toBe(1);
  for (const args of [["check"], ["test"], ["types", "--check"]]) expect(await run(args)).toMatchObject({ code: 0 });
  const manifest = JSON.parse(place.read("registry/skills.json"));
  place.write("skills/hi.js", "export const run = ({ who }) => { console.log('noise'); return 'hi ' + who }");
  manifest.skills.push(
    skill("hi", {
      entry: "skills/hi.js:run",
      parameters: object({ who: { type: "string" } }),
      examples: [{ args: { who: "a" }, result: "no" }],
    }),
  );
  place.save(manifest);
  const called = await spawnCli(["call", "hi", "-"], { cwd: place.root, input: '\ufeff{"who":"世界"}' });
  expect(JSON.parse(called.stdout)).toMatchObject({
    ok: true,
    result: "hi 世界",
  });
  expect(JSON.parse((await run(["list", "--json"])).stdout).skills.map(({ name }) => name)).toContain("hi");
  expect(await run(["test", "hi"])).toMatchObject({ code: 1, stdout: 'FAIL hi #1: expected "no", got "hi a"\n' });
  expect((await run(["types", "--check"])).code).toBe(1);
}, 60_000);

test("init takes only the starters from a clone whose manifest has been edited", async () => {
  const clone = project();
  for (const name of ["dist", "registry", "skills", "package.json", ".env.example"])
    cpSync(`${REPO}/${name}`, clone.path(name), { recursive: true });
  symlinkSync(`${REPO}/node_modules`, clone.path("node_modules"));
  const shipped = JSON.parse(clone.read("registry/skills.json"));
  clone.save({ include: ["mine.json"], skills: [...shipped.skills, skill("mine", { entry: "mine.ts" })] });
  clone.write("skills/types.generated.ts", "export interface MineArgs {}");
  const place = project();
  execFileSync(process.execPath, [clone.path("dist/cli.js"), "init", place.root], { stdio: "ignore" });
  const made = JSON.parse(place.read("registry/skills.json").replace("skill-dispatcher/skills/calc", "skills/calc"));
  expect(made).toEqual(shipped);
  expect((await cli(["types", "--check"], { cwd: place.root })).code).toBe(0);
});

test("exit codes tell failure from wrong usage", async () => {
  const { root: cwd, save } = project([]);
  const codes = await Promise.all(
    [["--help"], ["call", "nope"], ["nope"], ["call", "a", "{"], ["serve", "--port", "x"]].map((args) =>
      spawnCli(args, { cwd }),
    ),
  );
  expect(codes.map(({ code }) => code)).toEqual([0, 1, 2, 2, 2]);
  save({ skils: [] });
  expect(await cli(["serve"], { cwd })).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("registry/skills.json:2:3: error"),
  });
  expect(JSON.parse((await cli(["check", "--json"], { cwd })).stdout).ok).toBe(false);
});

test("types gives handlers their defaults, and keeps two skills' definitions apart", async () => {
  const parameters = (type) => ({
    ...object({ size: { type: "number", default: 1 }, item: { $ref: "#/$defs/item" } }),
    $defs: { item: object({ id: { type } }) },
  });
  const place = project([
    skill("get-a", { entry: "x", parameters: parameters("string") }),
    skill("2b", { entry: "x", parameters: parameters("number"), returns: { type: "string" } }),
  ]);
  await cli(["types", "--no-calls"], { cwd: place.root });
  expect(place.read("skills/types.generated.ts").replace(/\s+/g, " ")).toContain(
    "export interface GetAArgs { size: number; item?: GetAArgsItem; } export interface GetAArgsItem { id?: string; } export interface Skill2BArgs",
  );
});

test(".env is read from the root, under the real environment, or its encoding is named", async () => {
  const place = project([skill("env", { entry: "env.mjs" })], {
    "env.mjs": "export const run = () => [process.env.A, process.env.B]",
    ".env": "\ufeffA=文件\r\nB=file\r\n",
  });
  const call = () => spawnCli(["call", "env", "--registry", place.registry], { env: { B: "real" } });
  expect(JSON.parse((await call()).stdout).result).toEqual(["文件", "real"]);
  place.write(".env", Buffer.from("\ufeffA=1", "utf16le"));
  expect(await call()).toMatchObject({ code: 1, stderr: expect.stringContaining("UTF-16") });
});

test("a handler may hold a NUL", async () => {
  const place = project([skill("nul", { entry: "a.mjs" })], { "a.mjs": 'export const run = () => "a\0b"' });
  expect(JSON.parse((await cli(["call", "nul"], { cwd: place.root })).stdout).result).toBe("a\0b");
});

test("a changed setting that needs a restart is logged", async () => {
  const { write, skills, logs } = await open(project([], { ".env": "PORT=1" }), {}, { watch: false });
  write(".env", "PORT=1\nLLM_MODEL=m\nSKILLS_API_KEY=k\nOTHER=1");
  await skills.reload();
  expect(logs).toEqual([expect.stringMatching(/^warn .*Restart .* follow LLM_MODEL\.$/)]);
});

test.each(["a.ts", "a.mjs", "a.js", "a.cjs"])("a handler in GBK is named: %s", async (entry) => {
  const place = project([skill("a", { entry })], { [entry]: Buffer.from('exports.run = () => "\xc4\xe3"', "latin1") });
  expect((await cli(["check"], { cwd: place.root })).stdout).toContain("is not UTF-8");
});

test("a command that cannot continue says what to do", async () => {
  const place = project([
    skill("left", { entry: "a.mjs", requires: { env: ["TOKEN"] } }),
    skill("page", { parameters: object({ "page-size": {} }), command: { argv: ["echo", "{{args.page-size}}"] } }),
  ]);
  const { url } = await serve(place, { SKILLS_API_KEY: "key" });
  for (const [args, advice] of [
    [["call", "left"], "Left out until you set TOKEN"],
    [["check"], "Write args.`page-size`"],
    [["check", "--against", "gone.json"], "Give --against"],
    [["test", "page"], "to run in page"],
    [["jobs", "--url", url], "Put it in SKILLS_API_KEY"],
  ]) {
    const { stdout, stderr } = await cli(args, { cwd: place.root });
    expect(stdout + stderr).toContain(advice);
  }
}, 60_000);

test("a proxy's refusal is a failure, and a request that got no answer may have taken effect", async () => {
  const { root: cwd } = project();
  const proxy = await mockServer(({ url }, response) => {
    if (url === "/fire/cut") return void response.destroy();
    response.statusCode = 503;
    return url === "/fire/a" ? { message: "No upstream" } : { error: "Unavailable" };
  });
  const run = (...args) => cli([...args, "--url", proxy.url], { cwd });
  const failure = (pattern) => ({ code: 1, stdout: "", stderr: expect.stringMatching(pattern) });
  expect(await run("fire", "a")).toEqual(failure(/HTTP 503.*may have taken effect/));
  expect(await run("fire", "cut")).toEqual(failure(/may have taken effect/));
  expect(await run("jobs")).toEqual(failure(/HTTP 503.*Start it, or pass --url/));
  await proxy.close();
  expect(await spawnCli(["fire", "a", "--url", proxy.url], { cwd })).toEqual(failure(/Start it, or pass --url/));
});

test.runIf(existsSync("/dev/full"))("output that cannot be written fails the command", () => {
  const { root: cwd } = project([]);
  const full = openSync("/dev/full", "w");
  onTestFinished(() => closeSync(full));
  const options = { cwd, env: BASE_ENV, stdio: ["ignore", full, "pipe"], encoding: "utf8" };
  expect(spawnSync(process.execPath, [CLI, "list", "--json"], options)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("ENOSPC"),
  });
});

test("stray errors leave the service up, and SIGTERM drains running calls", async () => {
  const place = project([skill("stray", { entry: "a.mjs:stray" }), skill("slow", { entry: "a.mjs:slow" })], {
    "a.mjs": `import { writeFileSync } from "node:fs";
      export function stray() { Promise.reject(new Error("left")); setTimeout(() => { throw new Error("late") }) }
      export const slow = (_, ctx) => new Promise((done) => { writeFileSync(ctx.paths.root + "/began", ""); process.once("SIGTERM", () => setTimeout(done, 200, "done")) })`,
  });
  const { call, child, exited, output } = await spawnServer(place);
  await call("stray");
  await eventually(() => expect(output.text).toMatch(/left.*late/s));
  const running = call("slow");
  await eventually(() => expect(existsSync(place.path("began"))).toBe(true));
  child.kill("SIGTERM");
  expect((await running).result).toBe("done");
  expect(await exited).toEqual([0, null]);
  expect(place.callLog().map(({ skill }) => skill)).toEqual(["stray", "slow"]);
});

test("an approver at the terminal is shown invisible and bidirectional control characters", async () => {
  const place = project([skill("pay", { approval: true, parameters: object({ to: {} }), entry: "a.mjs" })], {
    "a.mjs": "export const run = () => 1",
  });
  const { url, skills } = await serve(place);
  await skills.call("pay", { to: "张\u200b\u202e05" });
  expect((await cli(["jobs", "--url", url], { cwd: place.root })).stdout).toContain('{"to":"张\\u{200b}\\u{202e}05"}');
});

test("feedback list prints one object with --json, and a line for each request without", async () => {
  const { root: cwd } = project([skill("a", { entry: "a.mjs" })], { "a.mjs": "export const run = () => 1;" });
  const list = async (...flags) => (await cli(["feedback", "list", ...flags], { cwd })).stdout;
  expect(await list("--json")).toBe('{"examples":[]}\n');
  await cli(["feedback", "add", "do it", "--skill", "a"], { cwd });
  expect(JSON.parse(await list())).toMatchObject({ request: "do it", skill: "a" });
  expect(JSON.parse(await list("--json"))).toEqual({ examples: [JSON.parse(await list())] });
});

test.each(["list", "accounts", "check", "test", "eval", "jobs", "triggers"])("%s takes --json", async (name) => {
  expect((await cli([name, "--help"])).stdout).toContain("--json");
});
