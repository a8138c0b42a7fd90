// What holds for a direct call also holds for one that a program, a replayed handler or a trigger makes.
import { describe, expect, test } from "vitest";
import { newSqlite } from "../encryption/sqlite-database.ts";
import { bundledServer } from "../mounting/shop.ts";
import { project, serve, skill } from "../support/project.ts";
import { shared } from "../support/shared.ts";
import { deliver } from "../triggers/support.ts";
import {
  answer,
  BY_OWN_BOSS,
  connect,
  ended,
  HOLD,
  handler,
  onlyJob,
  PIN,
  plan,
  startJob,
  tenants,
  WITH_PIN,
} from "./runtime-support.ts";

describe("cut rows", () => {
  const total = (name, step, rows = "steps.found.rows") =>
    skill(`total_${name}`, { steps: [{ id: "found", ...step }], result: `{{$sum(${rows}.total)}}` });
  const served = shared(() =>
    tenants({
      skills: [
        handler("asking", { asks: true, uses: ["sales"] }),
        handler("stepping", { asks: true, uses: ["sales"] }),
        handler("choosing"),
        handler("nesting", { uses: ["durable"] }),
        skill("durable", { steps: [HOLD, { id: "found", skill: "sales" }] }),
        ...["asking", "stepping", "choosing", "nesting"].map((name) => total(name, { skill: name })),
        total("program", { skill: "run_code", args: { code: "return skills.sales({})" } }, "steps.found.result.rows"),
        total(
          "list",
          { skill: "run_code", args: { code: "return [await skills.sales({})]" } },
          "steps.found.result.rows",
        ),
      ],
      files: {
        "asking.mjs": `export async function run(_, ctx) {
          const found = await ctx.call("sales", {});
          await ctx.ask("Go on?");
          return found;
        }`,
        "stepping.mjs": `export async function run(_, ctx) {
          const found = await ctx.step("find", () => ctx.call("sales", {}));
          await ctx.ask("Go on?");
          return found;
        }`,
        "choosing.mjs": 'export const run = (_, ctx) => ctx.skills.call("sales", {})',
        "nesting.mjs": 'export const run = (_, ctx) => ctx.call("durable", {})',
      },
    }),
  );
  const REFUSED = { error: { message: expect.stringContaining("more rows than were read") } };

  test.each([
    ["a handler's question", "asking"],
    ["a ctx.step and a question", "stepping"],
  ])("are not summed after %s", async (_, name) => {
    const { job } = await served.mei.call(`total_${name}`);
    await answer(served.mei, job, "yes");
    expect(await ended(served.mei, job)).toMatchObject(REFUSED);
  });

  test.each([
    ["ctx.skills.call", "choosing"],
    ["run_code", "program"],
    ["a program that returns them in a list", "list"],
    ["a handler's call of a workflow", "nesting"],
  ])("are not summed after %s", async (_, name) => {
    expect(await served.mei.call(`total_${name}`)).toMatchObject(REFUSED);
  });
});

describe("a mounted server that is still starting", () => {
  const starting = () =>
    tenants({
      skills: [handler("let_start")],
      mcpServers: { bank: { command: process.execPath, args: ["gate.mjs", "2025", "stdio"] } },
      files: {
        "let_start.mjs": `import { writeFileSync } from "node:fs";
        export const run = (_, { paths }) => writeFileSync(paths.root + "/open", "")`,
        "gate.mjs": `import { existsSync } from "node:fs";
        import { setTimeout } from "node:timers/promises";
        while (!existsSync("open")) await setTimeout(20);
        await import(${JSON.stringify(bundledServer("bank-server.mjs"))});`,
      },
    });
  const code = "await skills.let_start({}); return skills.bank_idle({})";

  test("is waited for by a program", async () => {
    const { mei } = await starting();
    expect(await mei.call("run_code", { code })).toMatchObject({ result: { result: "not asked" } });
  });

  test("is waited for by a saved skill inside a program", async () => {
    const { mei } = await starting();
    await mei.call("save_skill", { name: "mine", description: "Idle", code });
    const outcome = await mei.call("run_code", { code: "return skills.mine({})" });
    expect(outcome).toMatchObject({ result: { result: "not asked" } });
  });

  test("adds nothing to a program whose skills were narrowed", async () => {
    const { mei } = await starting();
    const request = { message: plan(["run_code", { code }]), toolIds: ["run_code", "let_start"] };
    expect((await mei.post("/chat", request)).body.text).toContain('no skill named "bank_idle"');
  });
});

describe("a call that needs a person", () => {
  const served = shared(() =>
    tenants({
      skills: [
        handler("ship", { approval: BY_OWN_BOSS }),
        skill("order", { steps: [HOLD, { id: "sent", skill: "run_code", args: { code: "await skills.ship({})" } }] }),
        handler("nesting", { uses: ["agreement"] }),
        skill("agreement", { steps: [{ id: "agreed", approval: BY_OWN_BOSS }] }),
        skill("nested_order", { steps: [HOLD, { id: "sent", skill: "nesting" }] }),
        skill("delegate", { steps: [{ id: "sent", skill: "clerk", args: { message: plan(["ship"]) } }] }),
        skill("try_order", { steps: [{ id: "tried", skill: "order", onError: "continue" }] }),
      ],
      files: {
        "ship.mjs": "export const run = () => 'shipped'",
        "nesting.mjs": 'export const run = (_, ctx) => ctx.call("agreement", {})',
      },
    }),
  );

  test.each([
    ["the workflow whose program made it", "order", /job \S+ was cancelled/],
    ["the workflow whose handler started it", "nested_order", /undone/i],
    ["an inner workflow whose failure is caught", "try_order", undefined],
  ])("cannot be approved once %s has been undone", async (_, name, message) => {
    const { mei, boss, holds } = served;
    const { error } = await mei.call(name);
    expect(error?.message).toEqual(message && expect.stringMatching(message));
    expect(holds()).toEqual([]);
    expect((await boss.get("/jobs?state=awaiting_approval")).body.jobs).toEqual([]);
  });

  test("is waited for by an agent that is a step of a job", async () => {
    const { mei, boss } = served;
    const job = await startJob(mei, "delegate", {});
    await boss.post(`/jobs/${(await onlyJob(boss, "awaiting_approval")).id}/approve`, {});
    expect((await ended(mei, job)).result).toContain("shipped");
  });

  test("inside a saved skill is a new job when a program repeats it, and the same job when a model does", async () => {
    const { kai } = served;
    await kai.call("save_skill", { name: "send", description: "Ship", code: "return skills.ship({})" });
    const jobOf = async (query) => (await kai.post(`/skills/send${query}`, {})).body.job.id;
    const jobs = [await jobOf(""), await jobOf("")];
    expect(jobs[1]).not.toBe(jobs[0]);
    expect(jobs).toContain(await jobOf("?repair=true"));
  });

  test("names the account that a saved skill lacks", async () => {
    await served.mei.call("save_skill", { name: "mine", description: "Post", code: "return skills.post({})" });
    expect((await served.mei.call("mine")).error).toMatchObject({ code: "AUTHORIZATION_REQUIRED", account: "erp" });
  });

  test("has an agent's job wait for the account that its program lacks", async () => {
    const { kai } = served;
    const job = await startJob(kai, "clerk", { message: plan(["run_code", { code: "return skills.post({})" }]) });
    await onlyJob(kai, "awaiting_authorization");
    await connect(kai, "kai");
    expect((await ended(kai, job)).result).toContain('"result":"kai"');
  });

  test("does not wait for an account once the program has changed something", async () => {
    const code = "await skills.release({}); return skills.post({})";
    const { error } = await ended(served.mei, await startJob(served.mei, "run_code", { code }));
    expect(error).toMatchObject({
      code: "SKILL_ERROR",
      account: "erp",
      message: expect.stringContaining("release ×1"),
    });
  });
});

describe("a writeOnly value", () => {
  const pinFor = (place) => `${PIN}-${place}`;
  const served = shared(() =>
    tenants({
      packs: ["agent"],
      env: { SKILLS_LEARN_ROUTES: "true" },
      skills: [
        handler("unlock", { parameters: WITH_PIN }),
        handler("confirm", { parameters: WITH_PIN, asks: true }),
        handler("keeper"),
        skill("delegate", {
          parameters: WITH_PIN,
          steps: [{ id: "done", skill: "subagent", args: { prompt: plan(["sales", { org: "{{args.pin}}" }]) } }],
        }),
      ],
      triggers: [
        {
          name: "door",
          webhook: { secretEnv: "HOOK_SECRET" },
          skill: "unlock",
          args: { pin: "{{$string($number(body.pin))}}" },
        },
      ],
      files: {
        "unlock.mjs": "export const run = () => 'open'",
        "confirm.mjs": 'export const run = ({ pin }, ctx) => ctx.ask("Use " + pin + "?")',
        "keeper.mjs": `export const run = (_, ctx) => ctx.skills.call("confirm", { pin: "${pinFor("question")}" })`,
      },
    }),
  );
  const isStored = (pin) => newSqlite(served).bytes().includes(pin);

  test("is not learned from a request that was routed to run_code", async () => {
    const message = plan(["run_code", { code: `return skills.unlock({ pin: "${pinFor("route")}" })` }]);
    expect((await served.mei.post("/route", { message })).body.calls).toMatchObject([{ ok: true }]);
    expect((await served.admin.get("/feedback")).text).not.toContain(pinFor("route"));
  });

  test("in an inner call's question is not stored in its parent's error", async () => {
    await ended(served.mei, await startJob(served.mei, "keeper", {}));
    expect(isStored(pinFor("question"))).toBe(false);
  });

  test("is not stored in plain text in the thread of a subagent that a step starts", async () => {
    const job = await startJob(served.mei, "delegate", { pin: pinFor("subagent") });
    expect((await ended(served.mei, job)).state).toBe("succeeded");
    expect(isStored(pinFor("subagent"))).toBe(false);
  });

  test("that a trigger's template refuses is not in the log or the status", async () => {
    expect((await deliver(served, "door", { pin: pinFor("trigger") })).status).toBe(400);
    expect(served.logs.join() + (await served.admin.get("/status")).text).not.toContain(pinFor("trigger"));
  });
});

test("an undo whose skill asks a question is reported at start", async () => {
  const place = project(
    [
      handler("refund", { asks: true }),
      handler("pay", { entry: "refund.mjs" }),
      skill("order", { steps: [{ id: "paid", skill: "pay", undo: { skill: "refund" } }] }),
    ],
    { "refund.mjs": 'export const run = (_, ctx) => ctx.ask("To which card?")' },
  );
  const { problems } = (await (await serve(place)).get("/status")).body;
  expect(problems).toMatchObject([
    { skill: "order", severity: "warning", message: expect.stringContaining("An undo cannot ask") },
  ]);
});
