import { expect, test } from "vitest";
import { cli, object, project, serve, skill } from "../support/project.ts";

const parameters = object({ state: { enum: ["open", "closed"] }, ids: { type: "array", items: { type: "integer" } } });
const record = (name, more) => skill(name, { entry: "a.mjs", parameters, ...more });
const CODE = {
  "a.mjs": 'export const run = ({ state }) => { if (state === "closed") throw new Error("No"); return 1; };',
};
const statsIn = async ({ root }, ...more) =>
  JSON.parse((await cli(["stats", "--json", ...more], { cwd: root })).stdout);

test("stats counts each call once, with its repairs and violations, and lists what is not used", async () => {
  const served = await serve(project([record("tickets"), record("refund", { approval: true }), record("idle")], CODE));
  const { skills } = served;
  await skills.call("tickets", { state: "OPEN" }, { repair: true });
  await skills.call("tickets", { state: "closed" });
  for (const ids of [["甲"], [1, "乙"]]) await skills.call("tickets", { ids, state: "x" });
  await skills.call("tickts");
  const [first, second] = [
    await skills.call("refund", { state: "OPEN" }, { repair: true }),
    await skills.call("refund"),
  ];
  await skills.jobs.approve(first.job.id);
  await skills.jobs.get(first.job.id, { waitMs: 9000 });
  await skills.jobs.deny(second.job.id);
  const stats = (await served.get("/calls/stats")).body;
  const repaired = [{ text: "/state matched to an allowed value", count: 1 }];
  expect(stats.skills).toMatchObject([
    {
      skill: "tickets",
      calls: 4,
      failures: 3,
      repairs: 1,
      repaired,
      errors: [{ text: "INVALID_ARGS", count: 2 }, { count: 1 }],
    },
    { skill: "refund", calls: 2, failures: 0, repairs: 1, repaired },
    { skill: "idle", calls: 0, failures: 0, repairs: 0 },
  ]);
  expect(stats.skills[0].violations.map(({ text, count }) => [text.split(" ")[0], count]).sort()).toEqual([
    ["/ids/*", 2],
    ["/state", 2],
  ]);
  expect(stats.unknown).toEqual([{ text: "tickts", count: 1 }]);
  expect(served.callLog()[0]).toMatchObject({ args: { state: "open" }, repairs: [{ path: "/state" }] });
  expect(await statsIn(served)).toEqual(stats);
  expect((await cli(["stats"], { cwd: served.root })).stdout).toMatch(
    /tickets +4 +3 +1 .*Not used: idle\nNo such skill: 1 × tickts/s,
  );
});

test("durations, --since, a torn line and more names than it keeps", async () => {
  const line = (skill, more) =>
    JSON.stringify({ time: "2020-01-02T00:00:00.000Z", id: "x", skill, outcome: "ok", durationMs: 1, ...more });
  const lines = [
    line("tickets", { time: "2020-01-01T00:00:00.000Z", durationMs: 9999 }),
    '{"time":"2020-01-',
    ...Array.from({ length: 100 }, (_, n) => line("tickets", { durationMs: n + 1 })),
    ...Array.from({ length: 1500 }, (_, n) => line(`saved_${n}`)),
    ...Array.from({ length: 3000 }, (_, n) => line(n % 3 ? `typo_${n}` : "often", { outcome: "UNKNOWN_TOOL" })),
  ];
  const place = project([record("tickets")], { ...CODE, ".data/logs/calls-000001.jsonl": `${lines.join("\r\n")}\n` });
  const { from, skills, unknown } = await statsIn(place, "--since", "2020-01-02");
  expect([from, skills.length, unknown[0]]).toEqual(["2020-01-02T00:00:00.000Z", 1002, { text: "often", count: 1000 }]);
  expect(skills.slice(0, 2)).toMatchObject([
    { skill: "(others)", calls: 500, isUnlisted: true },
    { skill: "tickets", calls: 100, durationMs: { p50: 50, p95: 95, max: 100 } },
  ]);
  expect((await statsIn(place, "--since", "7d")).skills).toMatchObject([{ skill: "tickets", calls: 0 }]);
  expect((await cli(["stats", "--since", "7"], { cwd: place.root })).code).toBe(2);
});

test("only an admin may read them", async () => {
  const served = await serve(project({ skills: [], clients: [{ name: "desk", keyEnv: "DESK" }] }), {
    DESK: "desk-key",
  });
  expect((await served.as("desk-key").get("/calls/stats")).status).toBe(403);
});
