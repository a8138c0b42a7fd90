import { expect, test } from "vitest";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { cli, eventually, object, open, project, serve, skill } from "../support/project.ts";

const SAME_ORG = "{{approver.claims.org = caller.claims.org}}";
const files = {
  "a.mjs":
    "export const run = () => 'done'; export async function all(_, ctx) { for (const name of ctx.config) await ctx.call(name, { amount: 1 }); return 'done' } export function fail({ account }) { throw new Error('No ' + account) }",
};
const parameters = object({ amount: {}, account: { "x-sensitive": true }, pin: { writeOnly: true } });
const record = (name, approval, fields) => skill(name, { entry: "a.mjs", parameters, approval, ...fields });
const flow = (...uses) => skill("flow", { parameters, entry: "a.mjs:all", uses, config: uses });
const person = (name, claims, admin) => ({ caller: { name, claims, admin } });
const [mei, lan, bo] = [person("mei", { org: "甲" }), person("lan", { org: "甲" }), person("bo", { org: "乙" })];
const openWith = (records, env) => open(project(records, files), env);
const codeOf = (acting) =>
  acting.then(
    ({ state }) => state,
    ({ code }) => code,
  );

test.each([
  [{ amount: 50 }, "done"],
  [{ amount: 51 }, "APPROVAL_REQUIRED"],
  [{}, "APPROVAL_REQUIRED"],
  [{ amount: "much" }, "APPROVAL_REQUIRED"],
])("approval is waived only when `if` gives false: %j", async (args, outcome) => {
  const { skills } = await openWith([record("refund", { if: "{{args.amount > 50}}" })]);
  const { result, error } = await skills.call("refund", args);
  expect(result ?? error.code).toBe(outcome);
  expect(skills.get("refund").approval).toBe(true);
});

test("a call whose approval is waived can run as a job", async () => {
  const { skills } = await openWith([record("refund", { if: "{{args.amount > 50}}", by: SAME_ORG })]);
  const { job } = await skills.call("refund", { amount: 1 }, { ...mei, async: true });
  expect((await skills.jobs.get(job.id, { waitMs: 10_000 })).result).toBe("done");
  expect(await codeOf(skills.jobs.get(job.id, lan))).toBe("NOT_FOUND");
});

test.each([
  ["a colleague", SAME_ORG, lan, "queued"],
  ["another tenant's user", SAME_ORG, bo, "NOT_FOUND"],
  ["the caller", SAME_ORG, mei, "FORBIDDEN"],
  ["the caller as an admin", SAME_ORG, person("mei", { org: "甲" }, true), "FORBIDDEN"],
  ["an admin whom by does not admit", SAME_ORG, {}, "FORBIDDEN"],
  ["a colleague, where by gives text and not true", "{{approver.claims.org}}", lan, "NOT_FOUND"],
  ["someone whose limit covers it", "{{args.amount <= approver.claims.limit}}", person("lan", { limit: 60 }), "queued"],
  [
    "someone whose limit does not",
    "{{args.amount <= approver.claims.limit}}",
    person("lan", { limit: 59 }),
    "NOT_FOUND",
  ],
  ["a colleague, where there is no by", undefined, lan, "NOT_FOUND"],
  ["an admin, where there is no by", undefined, {}, "queued"],
])("approval by %s", async (_, by, approver, outcome) => {
  const { skills } = await openWith([record("refund", { by })]);
  const { job } = await skills.call("refund", { amount: 60 }, mei);
  expect(await codeOf(skills.jobs.approve(job.id, approver))).toBe(outcome);
});

test.each([
  ["approver.claims.org != args.pin", "甲", "NOT_FOUND"],
  ["$not(approver.claims.org = args.pin)", "甲", "NOT_FOUND"],
  ["approver.claims.org != (args.pin ?? '')", "甲", "NOT_FOUND"],
  ["(args.pin.amount ?? 0) < 50", { amount: 60 }, "NOT_FOUND"],
  ["approver.claims.org != args.project", "", "NOT_FOUND"],
  ["approver.claims.org != args.label", "", "NOT_FOUND"],
  ["$not(approver.claims.org in args.*)", "甲", "NOT_FOUND"],
  ["$not($contains($string(args), approver.claims.org))", "甲", "NOT_FOUND"],
  ["$not($exists(args[pin = $$.approver.claims.org]))", "甲", "NOT_FOUND"],
  ["$exists($match(args.pin, /甲/)) = false", "甲", "NOT_FOUND"],
  ["$exists(args.pin)", "甲", "queued"],
  ["args.pin ~> $exists()", "甲", "queued"],
])("by cannot decide on the stand-in for a hidden value: %s", async (rule, pin, outcome) => {
  const bind = { project: "{{env.PROJECT_KEY}}", label: "p-{{env.PROJECT_KEY}}" };
  const bound = { requires: { env: ["PROJECT_KEY"] }, bind };
  const { skills } = await openWith([record("refund", { by: `{{${rule}}}` }, bound)], { PROJECT_KEY: "甲" });
  const { job } = await skills.call("refund", { pin }, mei);
  expect(await codeOf(skills.jobs.approve(job.id, lan))).toBe(outcome);
});

test.each(["[redacted]", "token=[redacted]"])("a text that only looks like a stand-in is judged: %s", async (text) => {
  const rules = { if: "{{$contains(args.account, 'urgent')}}", by: "{{$length(args.account) < 50}}" };
  const { skills } = await openWith([record("refund", rules)]);
  expect((await skills.call("refund", { account: text, pin: "1234" }, mei)).result).toBe("done");
  const { job } = await skills.call("refund", { account: `urgent ${text}`, pin: "1234" }, mei);
  expect(await codeOf(skills.jobs.approve(job.id, lan))).toBe("queued");
});

test.each([
  ["approver.claims.org != args.pin", { pin: "甲" }, "NOT_FOUND"],
  ["approver.claims.org != args.account", { account: "[redacted]", pin: "甲" }, "queued"],
])("an approval step's by tells a stand-in from a text too: %s", async (rule, args, outcome) => {
  const steps = [{ id: "checked", approval: { by: `{{${rule}}}` } }];
  const { skills } = await openWith([skill("refund", { parameters, steps })]);
  const { job } = await skills.call("refund", args, mei);
  expect(await codeOf(skills.jobs.approve(job.id, lan))).toBe(outcome);
});

test("an admin may always deny, and an approver may not cancel", async () => {
  const { skills } = await openWith([record("refund", { by: SAME_ORG })]);
  const { job } = await skills.call("refund", {}, mei);
  expect(await codeOf(skills.jobs.cancel(job.id, lan))).toBe("FORBIDDEN");
  expect(await codeOf(skills.jobs.deny(job.id))).toBe("denied");
});

test("a skill that calls skills needing approval is approved up front, by someone who passes every `by`", async () => {
  const inner = [
    record(
      "refund",
      { if: "{{args.amount > 50}}", by: "{{approver.claims.org = args.org}}" },
      { bind: { org: "{{caller.claims.org}}" } },
    ),
    record("notify", { by: "{{approver.claims.manager}}" }),
  ];
  const { skills } = await openWith([...inner, flow("refund", "notify")]);
  const { job } = await skills.call("flow", {}, mei);
  for (const claims of [{ org: "甲" }, { org: "乙", manager: true }])
    expect(await codeOf(skills.jobs.approve(job.id, person("lan", claims)))).toBe("NOT_FOUND");
  await skills.jobs.approve(job.id, person("lan", { org: "甲", manager: true }));
  expect((await skills.jobs.get(job.id, { waitMs: 10_000 })).result).toBe("done");
});

test("an inner approval with no `by` still needs an admin", async () => {
  const { skills } = await openWith([record("refund", { by: SAME_ORG }), record("wipe", true), flow("refund", "wipe")]);
  const { job } = await skills.call("flow", {}, mei);
  expect(await codeOf(skills.jobs.approve(job.id, lan))).toBe("NOT_FOUND");
  expect(await codeOf(skills.jobs.approve(job.id, person("lan", { org: "甲" }, true)))).toBe("queued");
});

test("an inner `by` that reads the inner call's arguments admits nobody, and check says so", async () => {
  const { skills } = await openWith([record("refund", { by: "{{args.amount > 50 ? false : true}}" }), flow("refund")]);
  const { job } = await skills.call("flow", {}, mei);
  expect(await codeOf(skills.jobs.approve(job.id, lan))).toBe("NOT_FOUND");
  expect((await skills.check())[0].message).toContain("Nobody can approve this");
});

test("a reload that loosens `by` does not let a waiting call be approved under it", async () => {
  const { skills, save } = await openWith([record("refund", { by: SAME_ORG })]);
  const { job } = await skills.call("refund", {}, mei);
  save([record("refund", { by: "{{true}}" })]);
  await skills.reload();
  expect(await codeOf(skills.jobs.approve(job.id, bo))).toBe("NOT_FOUND");
  expect(await codeOf(skills.jobs.approve(job.id))).toBe("CONFLICT");
});

test.each([
  [{ if: "args.amount > 50" }, "always true"],
  [{ if: "{{args.amout > 50}}" }, 'Did you mean "amount"'],
  [{ if: "{{approver.admin}}" }, 'there is no "approver"'],
])("check reports the approval %j, and the skill does not run", async (approval, words) => {
  const { skills } = await openWith([record("refund", approval)]);
  expect((await skills.check())[0].message).toContain(words);
  expect((await skills.call("refund", { amount: 1 })).error.code).toBe("SKILL_UNAVAILABLE");
});

test("a denial's reason reaches the caller and the model", async () => {
  const model = await scriptedModel(calls(toolCall("refund", {})), says("Sorry"));
  const { skills, url, root } = await serve(project([record("refund", true)], files), model.env);
  const { threadId, job } = await skills.chat("Refund");
  await cli(["deny", job.id, "--reason", "已经退过款", "--url", url], { cwd: root });
  expect((await skills.jobs.get(job.id)).decision).toMatchObject({ approved: false, reason: "已经退过款" });
  await skills.chat({ threadId });
  expect(model.requests[1].body.messages.at(-1).content).toMatch(/^DENIED: .*已经退过款/);
});

test.each([
  ["approved", (jobs, id) => jobs.approve(id, { ...lan, reason: "Fine" }), { by: "lan", reason: "Fine" }],
  ["denied", (jobs, id) => jobs.deny(id, { ...lan, reason: "No" }), { by: "lan", reason: "No" }],
  ["denied", (jobs) => jobs.denyAll({ caller: "mei" }, { reason: "All" }), { by: "local", reason: "All" }],
  ["cancelled", (jobs, id) => jobs.cancel(id, { ...mei, reason: "Slip" }), { by: "mei", reason: "Slip" }],
  ["expired", () => {}, { reason: expect.stringContaining("in time") }],
])("the call log records an approval request, and that it was %s", async (event, act, fields) => {
  const env = { SKILLS_APPROVAL_SECONDS: event === "expired" ? "1" : "" };
  const { skills, callLog } = await openWith([record("refund", { by: SAME_ORG })], env);
  const { job } = await skills.call("refund", {}, mei);
  await act(skills.jobs, job.id);
  const line = { id: job.id, skill: "refund", caller: "mei" };
  await eventually(() =>
    expect(callLog().filter((each) => each.event)).toMatchObject([
      { ...line, event: "requested" },
      { ...line, event, ...fields },
    ]),
  );
});

test("an x-sensitive value is shown to its approver and kept out of both logs", async () => {
  const account = "6222020200112233";
  const outer = skill("flow", {
    parameters,
    steps: [{ id: "a", skill: "refund", args: { amount: "{{args.account}}", account: "{{args.account}}" } }],
  });
  const { skills, logs, callLog } = await openWith([
    record("refund", { by: SAME_ORG }, { entry: "a.mjs:fail" }),
    outer,
  ]);
  const { job } = await skills.call("flow", { account, pin: "9876" }, mei);
  expect((await skills.jobs.list(lan))[0].args).toEqual({ account, pin: "[redacted]" });
  await skills.jobs.approve(job.id, { ...lan, reason: `${account} is hers` });
  expect((await skills.jobs.get(job.id, { waitMs: 10_000 })).state).toBe("failed");
  await skills.close();
  expect(callLog()).toHaveLength(6);
  expect(JSON.stringify([callLog(), logs])).not.toContain(account);
});

test.each([null, ""])("two people whose organisation is %j cannot approve each other", async (org) => {
  const { skills } = await openWith([record("refund", { by: SAME_ORG })]);
  const { job } = await skills.call("refund", {}, person("mei", { org }));
  expect(await codeOf(skills.jobs.approve(job.id, person("bo", { org })))).toBe("NOT_FOUND");
});

test("after an edit that voids a waiting call, its approver can still deny it", async () => {
  const { skills, save } = await openWith([record("refund", { by: SAME_ORG })]);
  const { job } = await skills.call("refund", {}, mei);
  save([record("refund", { by: SAME_ORG }, { timeoutMs: 5 })]);
  await skills.reload();
  expect(await codeOf(skills.jobs.approve(job.id, lan))).toBe("CONFLICT");
  expect(await codeOf(skills.jobs.deny(job.id, lan))).toBe("denied");
});

test("an x-sensitive value stays out of the log in an unmarked outer skill, and in a replayed denial", async () => {
  const outer = skill("flow", {
    parameters: object({ account: {} }),
    steps: [{ id: "a", skill: "refund", args: "{{args}}" }],
  });
  const { skills, callLog } = await openWith([record("refund", true), outer]);
  await skills.call("flow", { account: "DE999888777" });
  const call = () => skills.call("refund", { account: "DE999888777" }, { idempotencyKey: "k" });
  await skills.jobs.deny((await call()).job.id, { reason: "DE999888777 is closed" });
  expect((await call()).error.code).toBe("DENIED");
  await skills.close();
  expect(JSON.stringify(callLog())).not.toContain("DE999888777");
});
