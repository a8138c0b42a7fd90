import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { type } from "arktype";
import * as v from "valibot";
import { expect, test } from "vitest";
import { z } from "zod";
import { content } from "../../dist/index.js";
import { cli, open, project, REPO, skill } from "../support/project.ts";

const isEven = (n) => n % 2 === 0;
const LIBRARIES = {
  zod: z.object({
    counts: z.array(z.number().refine(async (n) => isEven(n))),
    day: z.string().transform((text) => new Date(text)),
  }),
  ArkType: type({ counts: type("number").narrow(isEven).array(), day: type("string").pipe((text) => new Date(text)) }),
  Valibot: toStandardJsonSchema(
    v.object({
      counts: v.array(v.pipe(v.number(), v.check(isEven))),
      day: v.pipe(
        v.string(),
        v.transform((text) => new Date(text)),
      ),
    }),
  ),
};

test.each(Object.entries(LIBRARIES))("a schema of %s is published, refines and transforms", async (_, parameters) => {
  const { skills } = await open(project([]));
  skills.register(skill("year", { parameters, run: ({ day }) => day.getUTCFullYear() }));
  expect(skills.get("year").parameters.properties).toMatchObject({
    counts: { items: { type: "number" } },
    day: { type: "string" },
  });
  expect((await skills.call("year", { counts: [2], day: "2030-01-31" })).result).toBe(2030);
  const { error } = await skills.call("year", { counts: [2, 3], day: "2030-01-31" });
  expect(error).toMatchObject({ code: "INVALID_ARGS", details: [{ path: "/counts/1" }] });
});

test("a result is parsed by returns", async () => {
  const { skills } = await open(project([]));
  const returns = z.object({ n: z.number().refine(isEven, "must be even") });
  const parameters = z.object({ n: z.number() });
  skills.register(skill("echo", { parameters, returns, run: ({ n }) => ({ n, password: "x", ...content("图") }) }));
  expect((await skills.call("echo", { n: 2 })).result).toEqual({ n: 2, ...content("图") });
  expect((await skills.call("echo", { n: 1 })).error).toMatchObject({
    code: "INVALID_OUTPUT",
    message: expect.stringContaining("/n must be even"),
  });
});

test("a schema with no JSON form is refused with the cause", async () => {
  const { skills } = await open(project([]));
  const register = (parameters) => () => skills.register(skill("a", { parameters, run() {} }));
  expect(register(z.object({ day: z.date() }))).toThrow(/"parameters" has no JSON Schema: Date/);
  expect(register(v.object({}))).toThrow("toStandardJsonSchema");
});

function projectWith(files) {
  const place = project({ include: ["*.skill.ts"], skills: [] }, files);
  mkdirSync(place.path("node_modules"));
  symlinkSync(join(REPO, "node_modules/zod"), place.path("node_modules/zod"));
  return place;
}

const refund = (fields) => `import { z } from "zod";
export default { name: "refund", description: "Refund", ${fields},
  parameters: z.object({ amount: z.number(), pin: z.string().meta({ writeOnly: true }).default("0000") })
    .refine(({ amount }) => amount !== 13, { path: ["amount"], error: ({ input }) => "unlucky with " + input.pin }),
  run: ({ amount }) => amount };`;

test.each(["inline", "worker"])(
  "a refusal %s comes before approval, releases its idempotency key and shows no secret",
  async (isolation) => {
    const place = projectWith({
      "refund.skill.ts": refund(`isolation: "${isolation}", approval: { if: "{{args.amount > 0}}" }`),
    });
    const { skills } = await open(place);
    const { error } = await skills.call("refund", { amount: 13, pin: "8642" }, { idempotencyKey: "k" });
    expect(error).toMatchObject({
      code: "INVALID_ARGS",
      details: [{ path: "/amount", message: "unlucky with [redacted]" }],
    });
    expect(await skills.jobs.list()).toEqual([]);
    const { job } = await skills.call("refund", { amount: 5 }, { idempotencyKey: "k" });
    await skills.jobs.approve(job.id);
    expect((await skills.jobs.get(job.id, { waitMs: 10_000 })).result).toBe(5);
    expect((await cli(["check"], { cwd: place.root })).stdout).toBe("");
  },
);

test("a direct call that a refinement refuses releases its idempotency key", async () => {
  const { skills } = await open(projectWith({ "refund.skill.ts": refund('isolation: "worker"') }));
  expect((await skills.call("refund", { amount: 13 }, { idempotencyKey: "k" })).error.code).toBe("INVALID_ARGS");
  expect((await skills.call("refund", { amount: 5 }, { idempotencyKey: "k" })).result).toBe(5);
});

test("a computed default is new for each call, and is not published", async () => {
  const { skills } = await open(project([]));
  let count = 0;
  const parameters = z.object({
    id: z.string().default(() => crypto.randomUUID()),
    n: z.number().default(() => ++count),
    at: z.url(),
  });
  skills.register(skill("echo", { parameters, run: (args) => args }));
  const call = async () => (await skills.call("echo", { at: "https://例子.cn/路径" })).result;
  const [first, second] = [await call(), await call()];
  expect(second.id).not.toBe(first.id);
  expect(second.n).toBe(first.n + 1);
  expect(skills.get("echo").parameters.properties.id).toEqual({ type: "string" });
});

test("a bound argument must be in the schema, and then reaches the handler", async () => {
  const { skills } = await open(project([]));
  const bound = (shape) => skill("echo", { bind: { org: "甲" }, parameters: z.object(shape), run: (args) => args });
  expect(() => skills.register(bound({}))).toThrow('"bind" has "org"');
  skills.register(bound({ org: z.string() }));
  expect((await skills.call("echo", { org: "乙" })).result).toEqual({ org: "甲" });
});
