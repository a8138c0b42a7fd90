import { expect, test } from "vitest";
import { eventually, object, open, project, skill } from "../support/project.ts";

const source = `export const events = [];
export const run = ({ tag, ms = 20, fail }, { signal }) => new Promise((done, reject) => {
  events.push("+" + tag);
  const timer = setTimeout(() => { events.push("-" + tag); fail ? reject(new Error("boom")) : done(tag) }, ms);
  signal.onabort = () => { clearTimeout(timer); events.push("x" + tag) };
});
export const seen = () => events.join(" ");
export const caller = ({ name }, ctx) => ctx.call(name, { tag: "nested", name });`;
const parameters = object({ go: {}, tag: {}, ms: {}, fail: {}, name: {} });
const step = (id, name, args = {}, more = {}) => ({ id, skill: name, args: { tag: id, ...args }, ...more });

async function pipeline(steps, fields = {}) {
  const records = [
    skill("read", { entry: "a.mjs", parameters, readOnly: true }),
    skill("write", { entry: "a.mjs", parameters }),
    skill("off", { entry: "a.mjs", parameters, enabled: false }),
    skill("seen", { entry: "a.mjs:seen" }),
    skill("caller", { entry: "a.mjs:caller", parameters, uses: ["read", "off", "caller"] }),
    skill("it", { parameters, steps, ...fields }),
  ];
  const place = await open(project(records, { "a.mjs": source }));
  await place.skills.check();
  return { ...place, seen: async () => (await place.skills.call("seen")).result };
}

test("independent read-only steps overlap, others keep their order, and `if` skips a step", async () => {
  const steps = [
    step("a", "read"),
    step("b", "read", { ms: 60 }),
    step("w", "write"),
    step("no", "write", {}, { if: "{{args.go}}" }),
    step("c", "read"),
    step("d", "read", { tag: "{{steps.c}}d" }),
  ];
  const { skills, seen, callLog } = await pipeline(steps, {
    result: { all: ["{{steps.a}}", "{{steps.no}}", "{{steps.d}}"] },
  });
  const scope = skills.scope();
  scope.restrict({ allow: ["it"] });
  const { result, callId } = await scope.call("it", { go: false });
  expect(result).toEqual({ all: ["a", "cd"] });
  expect(await seen()).toBe("+a +b -a -b +w -w +c -c +cd -cd");
  await eventually(() => expect(callLog().filter(({ parentId }) => parentId === callId)).toHaveLength(5));
});

test("a failure names its step and cancels the rest", async () => {
  const { skills, seen } = await pipeline([
    step("slow", "read", { ms: 9000 }),
    step("bad", "read", { fail: true }),
    step("never", "write"),
  ]);
  expect((await skills.call("it")).error).toEqual({
    code: "SKILL_FAILED",
    message: 'Step "bad" failed: "read" failed: boom',
  });
  expect(await seen()).toBe("+slow +bad -bad xslow");
  const scope = skills.scope();
  scope.restrict({ allow: ["it"] });
  expect((await scope.call("it")).error.message).toBe('Step "bad" failed: an inner skill failed: boom');
});

test("steps share their parent's deadline", async () => {
  const { skills, seen } = await pipeline([step("slow", "write", { ms: 9000 }), step("never", "write")], {
    timeoutMs: 200,
  });
  expect((await skills.call("it")).error.code).toBe("TIMEOUT");
  expect(await seen()).toBe("+slow xslow");
});

test("ctx.call reaches only enabled skills in uses, to a bounded depth", async () => {
  const { skills } = await pipeline([step("a", "read")]);
  expect((await skills.call("caller", { name: "read" })).result).toBe("nested");
  for (const name of ["write", "off"])
    expect((await skills.call("caller", { name })).error.message).toContain(`cannot call "${name}"`);
  expect((await skills.call("caller", { name: "caller" })).error.message).toContain("16 levels");
});

test("a cycle is refused at load", async () => {
  const records = [skill("a", { steps: [step("x", "b")] }), skill("b", { aliases: [], steps: [step("x", "a")] })];
  await expect(open(project(records))).rejects.toThrow("a -> b -> a");
});
