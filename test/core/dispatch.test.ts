import { expect, test } from "vitest";
import { defineSkill, SkillError } from "../../dist/index.js";
import { says, scriptedModel } from "../support/endpoints.ts";
import { ANY_ARGS, eventually, object, open, project, serve, skill } from "../support/project.ts";

async function outcomeOf(run, fields = {}, env = {}) {
  const { skills, logs, root } = await open(project([]), env);
  skills.register(defineSkill(skill("it", { run, ...fields })));
  return { ...(await skills.call("it")), logs, root };
}
const throwing = (value) => () => {
  throw value;
};
const cycle = {};
cycle.self = cycle;

test.each([
  [undefined, null],
  [new Date(0), "1970-01-01T00:00:00.000Z"],
  [{ a: undefined, b: [undefined] }, { b: [null] }],
  ["text", "text"],
])("a result of %o is sent as %o", async (returned, result) => {
  expect(await outcomeOf(() => returned)).toMatchObject({ ok: true, skill: "it", result });
});

test.each([[1n], [cycle], [{ n: NaN }], [new Map()], [() => 1], [{ toJSON: throwing(new Error("no")) }]])(
  "a result of %o is INVALID_OUTPUT",
  async (returned) => {
    expect((await outcomeOf(async () => returned)).error.code).toBe("INVALID_OUTPUT");
  },
);

test("a result must meet returns", async () => {
  const { error } = await outcomeOf(() => ({ n: "1" }), { returns: object({ n: { type: "number" } }) });
  expect(error).toMatchObject({ code: "INVALID_OUTPUT", details: [{ path: "/n" }] });
});

test("whatever is thrown becomes a result", async () => {
  const revoked = Proxy.revocable({}, {});
  revoked.revoke();
  for (const thrown of [
    new Error("x"),
    "text",
    null,
    undefined,
    Symbol("s"),
    cycle,
    Object.create(null),
    revoked.proxy,
    { status: 401, code: "UNAUTHORIZED" },
  ]) {
    expect((await outcomeOf(throwing(thrown))).error.code).toBe("SKILL_FAILED");
    expect((await outcomeOf(async () => throwing(thrown)())).error.code).toBe("SKILL_FAILED");
  }
  for (const thrown of [new SkillError("No stock"), Object.assign(new Error("No stock"), { name: "SkillError" })]) {
    expect((await outcomeOf(throwing(thrown))).error).toEqual({ code: "SKILL_ERROR", message: "No stock" });
  }
});

test("no secret, stack or server path leaves in a message, a result or the log", async () => {
  const env = { MAIL_TOKEN: "tok-0123456789abcdef" };
  const run = (_, ctx) =>
    throwing(new Error(`${env.MAIL_TOKEN} ${ctx.paths.root}/a.txt /etc/app/b.txt\n    at x (/srv/y.js:1:1)`))();
  const { error, logs } = await outcomeOf(run, {}, env);
  expect(error.message).toBe('"it" failed: [redacted] a.txt …/b.txt');
  expect(logs.join()).toContain("dispatch.test.ts");
  expect(logs.join()).not.toContain(env.MAIL_TOKEN);
  expect((await outcomeOf(() => [`Bearer ${env.MAIL_TOKEN}`], {}, env)).result).toEqual(["Bearer [redacted]"]);
});

test("the deadline ends the call, and aborts the handler's signal", async () => {
  let signal;
  const { error } = await outcomeOf((_, ctx) => new Promise(() => ({ signal } = ctx)), { timeoutMs: 20 });
  expect(error.code).toBe("TIMEOUT");
  expect(signal.aborted).toBe(true);
});

test("a caller who hangs up cancels the call, and one who waits does not", async () => {
  const { skills, post, call, callLog } = await serve(project([]));
  const signals = [];
  const run = ({ ms }, { signal }) =>
    signals.push(signal) && new Promise((done) => setTimeout(() => done(signal.aborted), ms));
  skills.register(skill("wait", { parameters: ANY_ARGS, run }));
  expect((await call("wait", { ms: 50 })).result).toBe(false);
  const controller = new AbortController();
  const abandoned = post("/skills/wait", { ms: 20_000 }, {}, controller.signal).catch(() => "gone");
  await eventually(() => expect(signals).toHaveLength(2));
  controller.abort();
  expect(await abandoned).toBe("gone");
  await eventually(() => expect(callLog().map(({ outcome }) => outcome)).toEqual(["ok", "CANCELLED"]));
  expect(signals.map(({ aborted }) => aborted)).toEqual([false, true]);
  expect((await skills.call("wait", {}, { signal: AbortSignal.abort() })).error.code).toBe("CANCELLED");
  expect(signals).toHaveLength(2);
});

test("ctx gives data, the log, progress and the model", async () => {
  const model = await scriptedModel(says("你好"));
  const { skills, logs, root } = await open(project([]), model.env);
  const run = async (_, { callId, caller, config, paths, log, progress, llm }) => {
    log.warn("careful", { n: 1 });
    progress(1, 2, "half");
    return {
      callId,
      caller,
      config,
      paths,
      reply: await llm.complete({ messages: [{ role: "user", content: "hi" }] }),
    };
  };
  skills.register(skill("it", { config: { a: 1 }, model: "special", run }));
  const progress = [];
  const { result, callId } = await skills.call("it", {}, { onProgress: (event) => progress.push(event) });
  expect(result).toEqual({
    callId,
    caller: { name: "local", admin: true },
    config: { a: 1 },
    paths: { root, workspace: `${root}/workspace`, data: `${root}/.data` },
    reply: { text: "你好", usage: { inputTokens: 10_000, outputTokens: 5 } },
  });
  expect(progress).toEqual([{ done: 1, total: 2, message: "half" }]);
  expect(logs.join()).toContain("warn it: careful { n: 1");
  expect(model.requests[0].body.model).toBe("special");
  expect((await outcomeOf(run)).error.code).toBe("LLM_NOT_CONFIGURED");
});
