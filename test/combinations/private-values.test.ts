// A writeOnly value of an inner call stays out of what is kept of the call, the request or the trigger above it.
import { expect, test } from "vitest";
import { newSqlite } from "../encryption/sqlite-database.ts";
import { eventually, skill } from "../support/project.ts";
import { shared } from "../support/shared.ts";
import { deliver } from "../triggers/support.ts";
import { ended, HOLD, handler, jobIn, PIN, plan, startJob, tenants, WITH_PIN } from "./runtime-support.ts";

const webhook = { secretEnv: "HOOK_SECRET" };
const args = { pin: "{{$string($number($uppercase(body.pin)))}}" };

const start = () =>
  tenants({
    env: { SKILLS_LEARN_ROUTES: "true" },
    packs: ["code"],
    skills: [
      handler("unlock", { parameters: WITH_PIN }),
      handler("confirm", { parameters: WITH_PIN, asks: true }),
      handler("keeper"),
      handler("forward"),
      handler("plain"),
      handler("teller"),
      skill("form", { steps: [HOLD, { id: "asked", skill: "confirm", args: { pin: PIN } }] }),
      skill("chain", { steps: [HOLD, { id: "sent", skill: "forward", args: { code: PIN } }] }),
    ],
    triggers: [
      { name: "door", webhook, skill: "unlock", args },
      { name: "gate", webhook, skill: "plain", args },
    ],
    files: {
      "unlock.mjs": "export const run = ({ pin }) => 'Opened with ' + pin",
      "confirm.mjs": 'export const run = ({ pin }, ctx) => ctx.ask("Use " + pin + "?")',
      "keeper.mjs": `export async function run(_, ctx) {
        await ctx.skills.call("unlock", { pin: "${PIN}" });
        await ctx.skills.call("confirm", { pin: "${PIN}" });
      }`,
      "forward.mjs": 'export const run = ({ code }, ctx) => ctx.skills.call("unlock", { pin: code })',
      "teller.mjs": `export async function run(_, ctx) {
        await ctx.skills.call("unlock", { pin: "${PIN}" });
        throw new Error("Stuck after ${PIN}");
      }`,
      "plain.mjs": "export const run = () => 'done'",
    },
  });

test("an inner call's question and result are kept out of the outer call's error and log line", async () => {
  const served = await start();
  const { mei } = served;
  const { error } = await ended(mei, await startJob(mei, "keeper", {}));
  expect(error.message).toContain("Opened with [redacted]");
  expect((await ended(mei, await startJob(mei, "teller", {}))).error.message).toContain("Stuck after [redacted]");
  expect(served.logs.join()).not.toContain(PIN);
  const { question } = await jobIn(mei, await startJob(mei, "form", {}), "awaiting_input");
  expect(question.question).toBe(`Use ${PIN}?`);
  await served.skills.close();
  expect(JSON.stringify(served.callLog())).not.toContain(PIN);
  expect(newSqlite(served).bytes().includes(PIN)).toBe(false);
});

test("a program that names a private parameter is left out of the log, and any other is not", async () => {
  const served = await start();
  const harmless = "return skills.plain({ shipping: 1 })";
  const programs = [
    `const pin = "${PIN}"; return skills.unlock({ pin })`,
    `const { unlock } = skills; unlock({ pin: "${PIN}" } // never runs`,
    `return skills.unlok({\nPIN: "${PIN}" })`,
    `return skills["plain"]({ password: "${PIN}" })`,
  ];
  for (const code of [...programs, harmless]) await served.mei.call("run_code", { code });
  const prose = { code: "Good people skills, plain speech, a pin and cookies" };
  await served.mei.call("plain", prose);
  await served.skills.close();
  expect(served.callLog().at(-1).args).toEqual(prose);
  const lines = served.callLog().filter((line) => line.skill === "run_code");
  expect(lines.map(({ args }) => args.code)).toEqual([...programs.map(() => "[redacted]"), harmless]);
  expect(JSON.stringify(served.callLog())).not.toContain(PIN);
});

test.each([
  ["an inner call's question", ["form"], `Use ${PIN}?`],
  ["a private argument for a misspelt skill", ["unlok", { pin: PIN }], "UNKNOWN_TOOL"],
  [
    "a program's private argument",
    ["run_code", { code: `await skills.\nunlock({\n\tpin: "${PIN}" }); return 42` }],
    "42",
  ],
])("a chat keeps no plain copy of %s", async (_, call, seen) => {
  const served = await start();
  const { threadId } = (await served.mei.post("/chat", { message: plan(call) })).body;
  expect((await served.mei.get(`/threads/${threadId}`)).text).toContain(seen);
  await served.skills.close();
  expect(newSqlite(served).bytes().includes(PIN)).toBe(false);
});

const served = shared(start);

test.each([
  ["forward", { code: PIN }, 0],
  ["chain", {}, 0],
  ["save_skill", { name: "mine", description: "Unlock", code: `return skills.unlock({ pin: "${PIN}" })` }, 0],
  ["plain", {}, 1],
])("a request that is routed to %s is learned only if nothing is passed on", async (name, sent, learned) => {
  expect((await served.mei.post("/route", { message: plan([name, sent]) })).body.calls).toMatchObject([{ ok: true }]);
  const known = async () =>
    expect((await served.admin.get(`/feedback?skill=${name}`)).body.examples).toHaveLength(learned);
  await eventually(known);
});

test("a trigger's template quotes the body to its sender, and in the status only if no parameter is private", async () => {
  for (const name of ["door", "gate"])
    expect((await deliver(served, name, { pin: `pin-for-${name}` })).text).toContain(`PIN-FOR-${name.toUpperCase()}`);
  const kept = served.logs.join() + (await served.admin.get("/status")).text;
  expect(kept).toContain("PIN-FOR-GATE");
  expect(kept).not.toContain("PIN-FOR-DOOR");
});
