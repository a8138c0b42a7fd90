import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { cli, eventually, object, open, project, skill } from "../support/project.ts";

const keyed = { idempotencyKey: "k" };

test("an idempotency key never gives one scope the result of another scope's skill", async () => {
  const { skills } = await open(project([]));
  const [a, b, bare] = [skills.scope(), skills.scope(), skills.scope()];
  a.register(skill("whose", { run: () => "A's" }));
  b.register(skill("whose", { run: () => "B's" }));
  const first = await a.call("whose", {}, keyed);
  for (const other of [b, bare]) expect((await other.call("whose", {}, keyed)).error.code).toBe("CONFLICT");
  expect(await a.call("whose", {}, keyed)).toEqual(first);
});

test("a global skill's key holds across the scopes that see the skill", async () => {
  const { skills } = await open(project([]));
  skills.register(skill("draw", { run: Math.random }));
  const first = await skills.scope().call("draw", {}, keyed);
  expect(await skills.scope().call("draw", {}, keyed)).toEqual(first);
  const blind = skills.scope();
  blind.restrict({ deny: ["draw"] });
  expect((await blind.call("draw", {}, keyed)).error.code).toBe("CONFLICT");
});

test("skills of one name in two scopes each have their own concurrency for jobs", async () => {
  const { skills } = await open(project([]));
  const scopes = [skills.scope(), skills.scope()];
  let running = 0;
  const run = (_, { signal }) => ++running && sleep(20_000, null, { signal });
  for (const scope of scopes) {
    scope.register(skill("slow", { concurrency: 1, run }));
    await scope.call("slow", {}, { async: true });
  }
  await eventually(() => expect(running).toBe(scopes.length));
});

test("a model that asks the same question again gets the job that is waiting", async () => {
  const { skills } = await open(project([]));
  skills.register(skill("confirm", { run: (_, ctx) => ctx.ask("确定吗？") }));
  const [first, again] = [
    await skills.call("confirm", {}, { repair: true }),
    await skills.call("confirm", {}, { repair: true }),
  ];
  expect(again).toMatchObject({ job: { id: first.job.id }, error: { message: expect.stringContaining(first.job.id) } });
});

test("test skips an example that needs a person, checks its arguments, and leaves no job", async () => {
  const parameters = object({ n: { type: "number" } });
  const place = project(
    [
      skill("pay", {
        entry: "a.mjs",
        approval: true,
        parameters,
        examples: [{ args: { n: 1 } }, { args: { n: "x" } }],
      }),
      skill("confirm", { entry: "a.mjs", examples: [{ args: {} }] }),
    ],
    { "a.mjs": "export const run = (_, ctx) => ctx.ask('Sure?')" },
  );
  const { stdout } = await cli(["test"], { cwd: place.root });
  expect(stdout).toMatch(/^skip pay #1: It needs a person's approval.\nFAIL pay #2: INVALID_ARGS.*\nskip confirm #1/);
  expect((await cli(["test", "confirm"], { cwd: place.root })).code).toBe(0);
  expect(existsSync(place.path(".data/state.db"))).toBe(false);
});

test("an answer that names its question does not go to the next one", async () => {
  const { skills } = await open(project([]));
  skills.register(skill("twice", { run: async (_, ctx) => [await ctx.ask("One?"), await ctx.ask("Two?")] }));
  const { id, updatedAt: askedAt } = (await skills.call("twice")).job;
  await skills.jobs.answer(id, "first", { askedAt });
  await eventually(async () => expect((await skills.jobs.get(id)).question?.question).toBe("Two?"));
  await expect(skills.jobs.answer(id, "late", { askedAt })).rejects.toMatchObject({ code: "CONFLICT" });
});
