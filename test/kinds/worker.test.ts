import { describe, expect, test } from "vitest";
import { says, scriptedModel } from "../support/endpoints.ts";
import { ANY_ARGS, eventually, isRunning, open, project, serve, skill, spawnServer } from "../support/project.ts";
import { shared } from "../support/shared.ts";

const source = `import { SkillError } from "skill-dispatcher";
import { writeFileSync } from "node:fs";
let count = 0;
const never = () => new Promise(() => {});
const acts = {
  count: () => ++count,
  loop() { while (true); },
  exit: () => process.exit(3),
  uncaught: () => { setTimeout(() => { throw new Error("late") }); return never() },
  heap() { const all = []; while (true) all.push(new Array(1e4).fill(all.length + 0.5)) },
  growing() { const all = []; while (true) all.push(all.length) },
  leap() { const all = []; while (true) all.push(new Array(1e7).fill(0.5)) },
  signal: () => process.kill(process.pid, "SIGKILL"),
  pid: () => process.pid,
  stuck({ paths }) { writeFileSync(paths.root + "/stuck", ""); while (true); },
  noise() { console.log('[{"type":"pong"}'); return "你好😀\\n\\u2028".repeat(100_000) },
  hang: never,
  wait: () => new Promise((done) => setTimeout(done, 700, "waited")),
  expected() { throw new SkillError("No stock") },
  bigint: () => 1n,
  aborted: ({ signal, paths, progress }) => new Promise(() => { signal.onabort = () => writeFileSync(paths.root + "/aborted", signal.reason.code); progress(0) }),
  async context({ caller, config, paths, log, progress, call, llm }) {
    log("hello", { error: new Error("shown") });
    progress(1, 2);
    return [caller, config, paths, await call("inline", { act: "count" }) > 0, await call("nope").catch((error) => error.code), (await llm.complete({ messages: [] })).text];
  },
};
export const run = ({ act }, ctx) => acts[act](ctx);`;
const record = (name, fields) =>
  skill(name, { entry: "a.ts", parameters: ANY_ARGS, config: { a: 1 }, uses: ["inline"], ...fields });
const place = (timeoutMs) =>
  project(
    [record("w", { isolation: "worker", timeoutMs }), record("other", { isolation: "worker" }), record("inline")],
    { "a.ts": source },
  );

describe("a failure", () => {
  const served = shared(() => {
    const workers = [["w", 20_000], ["hasty", 400], ["other"]].map(([name, timeoutMs]) =>
      record(name, { isolation: "worker", timeoutMs }),
    );
    return serve(project([...workers, record("inline")], { "a.ts": source }), { SKILLS_WORKER_HEAP_MB: "64" });
  });
  const count = async (name) => (await served.call(name, { act: "count" })).result;

  test.each([
    ["loop", "hasty", "TIMEOUT", /400 ms/],
    ["exit", "w", "SKILL_FAILED", /exited with code 3/],
    ["uncaught", "w", "SKILL_FAILED", /uncaught exception: late/],
    ["heap", "w", "SKILL_FAILED", /heap limit of 64 MB/],
    ["growing", "w", "SKILL_FAILED", /heap limit of 64 MB/],
    ["leap", "w", "SKILL_FAILED", /heap limit of 64 MB/],
    ["signal", "w", "SKILL_FAILED", /ended by SIGKILL/],
  ])("a worker's %s fails that skill's call alone, and its next call works", async (act, name, code, message) => {
    await count(name);
    const before = [await count("other"), await count("inline")];
    const [failed, ...after] = await Promise.all([served.call(name, { act }), count("other"), count("inline")]);
    expect(failed.error).toMatchObject({ code, message: expect.stringMatching(message) });
    expect(after).toEqual(before.map((calls) => calls + 1));
    expect(await count(name)).toBe(1);
  });
});

test("a call that is merely slow does not fail the other calls", async () => {
  const { call } = await serve(place(1000));
  await call("w", { act: "count" });
  const hanging = call("w", { act: "hang" });
  await new Promise((done) => setTimeout(done, 600));
  expect((await call("w", { act: "wait" })).result).toBe("waited");
  expect((await hanging).error.code).toBe("TIMEOUT");
});

test("ctx, errors and cancellation are the same as inline", async () => {
  const { skills, logs, read } = await open(place(), (await scriptedModel(says("hi"))).env);
  const outcomes = async (name) => {
    const seen = [];
    for (const act of ["context", "expected", "bigint"]) {
      const { result, error } = await skills.call(name, { act }, { onProgress: (progress) => seen.push(progress) });
      seen.push(result ?? { ...error, message: error.message.replaceAll(`"${name}"`, "") });
    }
    return seen;
  };
  expect(await outcomes("w")).toEqual(await outcomes("inline"));
  expect(logs.join()).toMatch(/w: hello.*shown/s);
  const controller = new AbortController();
  expect(
    (await skills.call("w", { act: "aborted" }, { signal: controller.signal, onProgress: () => controller.abort() }))
      .error.code,
  ).toBe("CANCELLED");
  await eventually(() => expect(read("aborted")).toBe("CANCELLED"));
});

test("a long result arrives whole, whatever the handler prints", async () => {
  const { call } = await serve(place());
  expect((await call("w", { act: "noise" })).result).toBe("你好😀\n\u2028".repeat(100_000));
});

test.each(["SIGTERM", "SIGKILL"])("no worker outlives a service's %s, idle or stuck", async (signal) => {
  const { call, child, read } = await spawnServer(place(20_000), { SKILLS_SHUTDOWN_MS: "100" });
  const pids = [(await call("w", { act: "pid" })).result, (await call("other", { act: "pid" })).result];
  call("w", { act: "stuck" }).catch(() => {});
  await eventually(() => read("stuck"));
  expect(pids.map(isRunning)).toEqual([true, true]);
  child.kill(signal);
  await eventually(() => expect(pids.map(isRunning)).toEqual([false, false]));
});

test("an edit of .env reaches a worker that is running", async () => {
  const { call, write } = await spawnServer(
    project([skill("w", { entry: "a.mjs", isolation: "worker" })], {
      "a.mjs": "export const run = () => process.env.CITY",
      ".env": "CITY=北京",
    }),
  );
  expect((await call("w")).result).toBe("北京");
  write(".env", "CITY=上海");
  await eventually(async () => expect((await call("w")).result).toBe("上海"));
});

test("an idle worker stops", async () => {
  const { skills } = await open(place(), { SKILLS_IDLE_MS: "1000" });
  const count = async () => (await skills.call("w", { act: "count" })).result;
  expect(await count()).toBe(1);
  expect(await count()).toBe(2);
  await new Promise((done) => setTimeout(done, 1300));
  expect(await count()).toBe(1);
});
