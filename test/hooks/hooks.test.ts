import { expect, test } from "vitest";
import { SkillError } from "../../dist/index.js";
import { eventually, object, open, project, skill } from "../support/project.ts";

/** A dispatcher with the skill "it", which counts its runs. */
async function withSkill(fields = {}, env = {}) {
  const opened = await open(project([]), env);
  const runs = [];
  const run = (args) => ({ runs: runs.push(args) });
  opened.skills.register(skill("it", { parameters: object({ size: { default: 3 } }), run, ...fields }));
  return { ...opened, runs };
}
const never = () => new Promise(() => {});
const ended = (skills, job) => skills.jobs.get(job.id, { waitMs: 10_000 });

test("a hook sees the valid call under the skill's own name", async () => {
  const { skills } = await withSkill({ aliases: ["alias"], version: "1.0.0" });
  let seen;
  skills.use({
    config: { a: 1 },
    run(call, next) {
      seen = call;
      return next();
    },
  });
  const { callId } = await skills.call("alias", {}, { caller: { name: "mei" } });
  expect(seen).toMatchObject({ skill: "it", version: "1.0.0", args: { size: 3 }, callId, phase: "direct" });
  expect(seen).toMatchObject({ caller: { name: "mei" }, config: { a: 1 }, signal: { aborted: false } });
});

test("the first hook is outermost, and each has its undo", async () => {
  const { skills } = await withSkill({ run: () => "" });
  const appending = (letter) => async (_, next) => ({ ok: true, result: (await next()).result + letter });
  const undo = skills.use(appending("a"));
  skills.use(appending("b"));
  expect((await skills.call("it")).result).toBe("ba");
  undo();
  expect((await skills.call("it")).result).toBe("b");
});

test("a hook covers only the skills that it names, by name or alias", async () => {
  const { skills } = await withSkill({ aliases: ["customer_it"] });
  skills.register(skill("other", { run: () => "own" }));
  skills.use({ skills: ["customer_*"], run: () => ({ ok: true, result: "hook" }) });
  expect(await skills.call("it")).toMatchObject({ ok: true, skill: "it", result: "hook" });
  expect((await skills.call("other")).result).toBe("own");
});

test("use() refuses a misspelt field, which would widen or drop a policy", async () => {
  const { skills } = await withSkill();
  expect(() => skills.use({ skill: ["it"], run: never })).toThrow('Did you mean "skills"');
  expect(() => skills.use({})).toThrow("must be a function");
});

test("use() warns of a pattern that names no skill", async () => {
  const { skills, logs } = await withSkill();
  skills.use({ skills: ["pya"], run: never });
  expect(logs.join()).toContain('use(): "pya" names no known skill');
});

test.each([
  [
    "promises a job that is not there",
    () => ({ ok: false, error: { code: "APPROVAL_REQUIRED", message: "" } }),
    "SKILL_ERROR",
  ],
  ["throws SkillError", () => Promise.reject(new SkillError("Not today")), "SKILL_ERROR"],
  ["returns an error", () => ({ ok: false, error: { code: "FORBIDDEN", message: "No" } }), "FORBIDDEN"],
  ["returns a code of its own", () => ({ ok: false, error: { code: "NOPE", message: "No" } }), "SKILL_ERROR"],
  ["throws by accident", () => null.field, "SKILL_FAILED"],
  ["returns nothing", () => {}, "SKILL_FAILED"],
  ["returns a bare value", () => "text", "SKILL_FAILED"],
  ["changes the arguments", ({ args }, next) => Object.assign(args, { size: 4 }) && next(), "SKILL_FAILED"],
  ["answers against returns", () => ({ ok: true, result: "text" }), "INVALID_OUTPUT"],
  ["never returns", never, "TIMEOUT"],
])("a hook that %s fails only that call, and the skill does not run", async (_, hook, code) => {
  const { skills, runs } = await withSkill({ timeoutMs: 100, returns: { type: "object" } });
  const undo = skills.use(hook);
  expect((await skills.call("it")).error.code).toBe(code);
  expect(runs).toHaveLength(0);
  undo();
  expect((await skills.call("it")).ok).toBe(true);
});

test("what a hook throws by accident goes to the log and not to the caller", async () => {
  const { skills, logs } = await withSkill();
  skills.use(() => Promise.reject(new Error("13800138000")));
  expect((await skills.call("it")).error.message).not.toContain("13800138000");
  expect(logs.join()).toContain("13800138000");
});

test("a hook's answer is scrubbed of secrets", async () => {
  const { skills } = await withSkill({}, { CRM_TOKEN: "tok-0123456789abcdef" });
  skills.use(() => ({ ok: true, result: "tok-0123456789abcdef" }));
  expect((await skills.call("it")).result).toBe("[redacted]");
});

test("a second next() fails, and does not run the skill again", async () => {
  const { skills, runs } = await withSkill();
  skills.use(async (_, next) => (await next()) && next());
  expect((await skills.call("it")).error.code).toBe("SKILL_FAILED");
  expect(runs).toHaveLength(1);
});

test("a next() after the call has ended runs nothing", async () => {
  const { skills, runs } = await withSkill({ timeoutMs: 30 });
  let late;
  skills.use((_, next) => {
    late = next;
    return never();
  });
  await skills.call("it");
  expect((await late()).ok).toBe(false);
  expect(runs).toHaveLength(0);
});

test("a hook that hangs after the skill has run says so", async () => {
  const { skills } = await withSkill({ timeoutMs: 50 });
  skills.use(async (_, next) => (await next()) && never());
  expect((await skills.call("it")).error).toEqual({ code: "TIMEOUT", message: expect.stringContaining("has run") });
});

test("a refusal after the skill has run does not promise that it has not", async () => {
  const { skills } = await withSkill();
  skills.use(async (_, next) => (await next()) && { ok: false, error: { code: "FORBIDDEN", message: "No." } });
  expect((await skills.call("it")).error.code).toBe("SKILL_ERROR");
});

test("a hook sees its skill's timeout", async () => {
  const { skills } = await withSkill({ timeoutMs: 30, run: never });
  skills.use(async (_, next) => ({ ok: true, result: (await next()).error.code }));
  expect((await skills.call("it")).result).toBe("TIMEOUT");
});

test("answering without waiting for next() cancels the skill", async () => {
  let signal;
  const { skills } = await withSkill({ run: (_, ctx) => new Promise(() => ({ signal } = ctx)) });
  skills.use((_, next) => next() && { ok: true, result: "early" });
  expect((await skills.call("it")).result).toBe("early");
  expect(signal.aborted).toBe(true);
});

test("a caller's hang-up aborts a hook's signal", async () => {
  const { skills } = await withSkill();
  const controller = new AbortController();
  let signal;
  skills.use((call) => {
    ({ signal } = call);
    controller.abort();
    return never();
  });
  expect((await skills.call("it", {}, { signal: controller.signal })).error.code).toBe("CANCELLED");
  expect(signal.aborted).toBe(true);
});

test("a nested call passes through the hooks with its parent's id", async () => {
  const { skills } = await withSkill();
  skills.register(skill("outer", { uses: ["it"], run: (_, ctx) => ctx.call("it") }));
  const parents = {};
  skills.use(({ skill, parentId }, next) => Object.assign(parents, { [skill]: parentId }) && next());
  const { callId } = await skills.call("outer");
  expect(parents).toEqual({ outer: undefined, it: callId });
});

test("a hook sees a job at intake and when it runs, and the hook's result is the one stored", async () => {
  const { skills } = await withSkill();
  const phases = [];
  skills.use(async ({ phase }, next) => {
    phases.push(phase);
    return { ...(await next()), result: "masked" };
  });
  const { job } = await skills.call("it", {}, { async: true });
  expect(await ended(skills, job)).toMatchObject({ state: "succeeded", result: "masked" });
  expect(phases).toEqual(["intake", "run"]);
});

test("a hook cannot answer in place of an approval", async () => {
  const { skills } = await withSkill({ approval: true });
  skills.use(() => ({ ok: true, result: "cached" }));
  expect(await skills.call("it")).toMatchObject({ error: { code: "APPROVAL_REQUIRED" }, job: { skill: "it" } });
});

test("a refusal at intake leaves no job", async () => {
  const { skills } = await withSkill({ approval: true });
  skills.use(() => Promise.reject(new SkillError("No")));
  expect((await skills.call("it")).error.code).toBe("SKILL_ERROR");
  expect(await skills.jobs.list()).toEqual([]);
});

test("once a job is stored, its caller gets it whatever the hook does next", async () => {
  const { skills } = await withSkill({ approval: true });
  skills.use(async (_, next) => (await next()).missing.field);
  expect(await skills.call("it")).toMatchObject({ error: { code: "APPROVAL_REQUIRED" }, job: { skill: "it" } });
});

test("a question passes out through a hook that reshapes results", async () => {
  const { skills } = await withSkill({ run: (_, ctx) => ctx.ask("Which?") });
  skills.use(async (_, next) => ({ ok: true, result: [(await next()).result] }));
  const { job, error } = await skills.call("it");
  expect(error.code).toBe("INPUT_REQUIRED");
  await skills.jobs.answer(job.id, "this");
  expect((await ended(skills, job)).result).toEqual(["this"]);
});

test("a repeat of a keyed call gets the hook's result, without the hook", async () => {
  const { skills } = await withSkill();
  let count = 0;
  skills.use(() => ({ ok: true, result: ++count }));
  await skills.call("it", {}, { idempotencyKey: "k" });
  expect((await skills.call("it", {}, { idempotencyKey: "k" })).result).toBe(1);
});

test("a hook's refusal releases an idempotency key", async () => {
  const { skills } = await withSkill();
  const undo = skills.use(() => Promise.reject(new SkillError("No")));
  await skills.call("it", {}, { idempotencyKey: "k" });
  undo();
  expect((await skills.call("it", {}, { idempotencyKey: "k" })).ok).toBe(true);
});

test("a hook sees a rate limit's refusal as a result", async () => {
  const { skills } = await withSkill({ rateLimit: { calls: 1, perSeconds: 60 } });
  skills.use((_, next) => next());
  await skills.call("it");
  expect((await skills.call("it")).error).toMatchObject({ code: "RATE_LIMITED", retryAfterSeconds: 60 });
});

test('on("call") fires for every call, refused ones too, until its undo', async () => {
  const { skills } = await withSkill();
  const heard = [];
  const undo = skills.on("call", (call) => heard.push(call));
  await skills.call("it", {}, { caller: { name: "mei" } });
  await skills.call("missing");
  undo();
  await skills.call("it");
  expect(heard).toMatchObject([
    { skill: "it", caller: { name: "mei" }, result: { ok: true }, durationMs: expect.any(Number) },
    { skill: "missing", result: { error: { code: "UNKNOWN_TOOL" } } },
  ]);
});

test("a listener that throws, rejects or changes the result breaks no call", async () => {
  const { skills, logs, callLog } = await withSkill();
  skills.on("call", () => null.field);
  skills.on("call", () => Promise.reject(new Error("later")));
  skills.on("call", ({ result }) => Object.assign(result.result, { runs: "changed" }));
  expect((await skills.call("it")).result).toEqual({ runs: 1 });
  await eventually(() => expect(logs.filter((line) => line.includes("A listener for calls threw"))).toHaveLength(2));
  await eventually(() => expect(callLog()).toHaveLength(1));
});
