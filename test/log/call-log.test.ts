import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { object, open, project, skill, spawnServer } from "../support/project.ts";

const files = {
  "a.mjs": "export const run = (args) => { if (args.fail) throw new Error('bad ' + args.card.pin); delete args.text }",
};
const parameters = {
  ...object({ card: object({ pin: { $ref: "#/$defs/pin" } }) }),
  $defs: { pin: { type: "string", writeOnly: true } },
  additionalProperties: true,
};
const records = [skill("a", { entry: "a.mjs", parameters })];

test("a call is one line, clipped and redacted", async () => {
  const { skills, callLog, logs } = await open(project(records, files), { X_TOKEN: "tok-12345" });
  const { callId } = await skills.call("a", {
    card: { pin: "9876" },
    password: "p",
    note: "tok-12345",
    text: "😀".repeat(5000),
    rows: Array(9000).fill(1),
  });
  await skills.call("a", { card: { pin: "9876" }, fail: true });
  await skills.close();
  const [first, second] = callLog();
  expect(first).toMatchObject({
    id: callId,
    skill: "a",
    caller: "local",
    outcome: "ok",
    durationMs: expect.any(Number),
  });
  expect(first.args).toMatchObject({
    card: { pin: "[redacted]" },
    password: "[redacted]",
    note: "[redacted]",
    text: `${"😀".repeat(128)}… (10000 characters)`,
  });
  expect(JSON.stringify(first).length).toBeLessThan(2500);
  expect(second).toMatchObject({ outcome: "SKILL_FAILED", error: '"a" failed: bad [redacted]' });
  expect(logs.join()).not.toContain("bad 9876");
});

test("two processes share a rotating log, and lose no line", async () => {
  const place = project(records, files);
  const servers = await Promise.all([1, 2].map(() => spawnServer(place, { SKILLS_LOG_FILE_BYTES: "40000" })));
  const batch = { calls: Array(50).fill({ skill: "a" }) };
  const replies = await Promise.all(
    servers.flatMap((server) => Array.from({ length: 10 }, () => server.post("/batch", batch))),
  );
  for (const { child } of servers) child.kill();
  await Promise.all(servers.map(({ exited }) => exited));
  expect(
    place
      .callLog()
      .map(({ id }) => id)
      .sort(),
  ).toEqual(replies.flatMap(({ body }) => body.results.map(({ callId }) => callId)).sort());
  expect(readdirSync(place.path(".data/logs")).length).toBeGreaterThan(1);
});

test("old files are removed, and a folder that cannot be written fails no call", async () => {
  const rotating = await open(project(records, files), { SKILLS_LOG_FILE_BYTES: "1024" });
  for (let count = 0; count < 200; count++) await rotating.skills.call("a");
  expect(readdirSync(rotating.path(".data/logs"))).toHaveLength(5);
  const blocked = await open(project(records, { ...files, ".data": "a file" }));
  expect((await blocked.skills.call("a")).ok).toBe(true);
  await blocked.skills.close();
  expect(blocked.logs.join()).toContain("Cannot write the call log");
});

test("a writeOnly value stays hidden when a handler logs it, passes it on or returns it wrongly", async () => {
  const source =
    "export const run = async (args, ctx) => { ctx.log('got', args); await ctx.call('a', { note: args.card.pin }); return args.card.pin }";
  const outer = skill("outer", { entry: "b.mjs", parameters, uses: ["a"], returns: { type: "number" } });
  const { skills, callLog, logs } = await open(project([...records, outer], { ...files, "b.mjs": source }));
  const outcome = await skills.call("outer", { card: { pin: "hunter2" } });
  await skills.close();
  expect(outcome.error.code).toBe("INVALID_OUTPUT");
  expect(callLog().length).toBe(2);
  expect(logs.length).toBe(1);
  expect(JSON.stringify([outcome, callLog(), logs])).not.toContain("hunter2");
});
