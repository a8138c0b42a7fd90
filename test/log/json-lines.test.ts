import { expect, test } from "vitest";
import { object, project, skill, spawnServer } from "../support/project.ts";

test("every line of a JSON log is one object, with its fields and without what is private", async () => {
  const handler = `export function run(args, ctx) {
    const cycle = {};
    cycle.self = cycle;
    ctx.log.warn("两行\\n字", { args, count: 2, cycle, level: "mine", key: process.env.SHOP_TOKEN });
    throw new Error("Failed for " + args.pin);
  }`;
  const parameters = object({ pin: { type: "string", writeOnly: true } });
  const place = project([skill("noisy", { entry: "a.mjs", parameters })], { "a.mjs": handler });
  const served = await spawnServer(place, { SKILLS_LOG_FORMAT: "json", SHOP_TOKEN: 'a "quoted" token' });
  const { callId } = await served.call("noisy", { pin: 'p"4321' });
  served.child.kill("SIGTERM");
  await served.exited;
  const lines = served.output.text.trim().split("\n");
  const [start, logged, threw] = lines.map((line) => JSON.parse(line));
  expect(start).toMatchObject({ level: "info", message: expect.stringContaining("Serving 1 skill") });
  expect(logged).toMatchObject({ level: "warn", _level: "mine", message: "noisy: 两行\n字", count: 2, callId });
  expect(logged).toMatchObject({ args: { pin: "[redacted]" }, key: "[redacted]" });
  expect(threw).toMatchObject({ level: "error", callId, stack: expect.stringContaining("a.mjs") });
  expect(served.output.text).not.toMatch(/4321|quoted/);
});
