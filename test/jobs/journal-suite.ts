import { describe, expect, test } from "vitest";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { ANY_ARGS, eventually, open, project, skill, spawnServer } from "../support/project.ts";

const SOURCE = `import { appendFileSync, existsSync } from "node:fs";
import { SkillError } from "skill-dispatcher";
const note = ({ paths }, text) => appendFileSync(paths.root + "/effects", text + " ");
export const charge = ({ amount }, ctx) => (note(ctx, "charge"), { amount, receipt: Math.random() });
export const look = (_, ctx) => (note(ctx, "look"), Math.random());
export const decline = (_, ctx) => { note(ctx, "decline"); throw new SkillError("No funds"); };
export const large = () => "x".repeat(6e6);

export async function order(_, ctx) {
  const { receipt } = await ctx.call("charge", { amount: 5 });
  const label = await ctx.step("打印", () => (note(ctx, "print"), Math.random()));
  const address = await ctx.ask([receipt, label].join());
  await ctx.step("ship", () => note(ctx, "ship"));
  return { asked: [receipt, label].join(), address, wrapped: await ctx.ask("Wrap it?") };
}
export async function repeats(_, ctx) {
  const [first, second] = await Promise.all([ctx.call("look"), ctx.call("look")]);
  const steps = [];
  for (const n of [1, 2]) steps.push(await ctx.step("step " + n, () => (note(ctx, "step"), n)));
  const seen = [first, second, ...steps].join();
  await ctx.ask(seen);
  return seen;
}
export async function nested(_, ctx) {
  const inner = () => ctx.call("charge", { amount: Math.random() });
  await ctx.step("outer", async () => [await inner(), await ctx.step("inner", () => note(ctx, "inner"))]);
  await ctx.ask("Go on?");
  await ctx.step("after", () => note(ctx, "after"));
}
export async function overlapping(_, ctx) {
  const slow = ctx.step("slow", async () => note(ctx, await ctx.call("look").then(() => "slow")));
  const [answer] = await Promise.all([ctx.ask("Go on?"), slow, ctx.call("charge", { amount: 1 })]);
  return answer;
}
export async function failing(_, ctx) {
  const fromCall = await ctx.call("decline").catch(({ code, message }) => [code, message]);
  const work = () => { note(ctx, "throw"); throw Object.assign(new RangeError("Too far"), { code: 11000 }); };
  const fromStep = await ctx.step("risky", work).catch(({ name, code, message }) => [name, code, message]);
  await ctx.ask("Go on?");
  return [fromCall, fromStep];
}
export async function varying(_, ctx) {
  await ctx.call("charge", { amount: Math.random() }).catch(() => {});
  await ctx.step("cleanup", () => note(ctx, "cleanup")).catch(() => {});
  return ctx.ask("Go on?");
}
export async function catching(_, ctx) {
  await ctx.ask("Go on?").catch(() => ctx.step("anyway", () => note(ctx, "anyway"))).catch(() => {});
  return "done";
}
export const twice = async (_, ctx) => [await ctx.step("same", () => 1), await ctx.step("same", () => 2)];
export const branching = (_, ctx) =>
  Promise.all([
    ctx.call("look").then(() => ctx.call("look")).then(() => ctx.ask("A?")),
    ctx.ask("B?").then(async (answer) => (await ctx.step("after", () => note(ctx, "after")), answer)),
  ]);
export const racing = (_, ctx) => {
  const charges = async () => { for (const amount of [1, 2, 3]) await ctx.call("charge", { amount }); };
  const asking = async () => { await ctx.step("until", charged); await ctx.ask("Go on?"); await ctx.step("after", () => note(ctx, "after")); };
  const all = charges();
  const charged = () => all;
  return Promise.all([all, asking()]);
};
export async function choosing(_, ctx) {
  await ctx.skills.call("own_charge", { amount: Math.random() });
  return ctx.ask("Go on?");
}
export const rewording = (_, ctx) => ctx.ask("Pay " + Math.random() + "?");
export async function naming({ pin }, ctx) {
  await ctx.step(pin + Math.random(), () => 1);
  await ctx.ask("Go on?");
}
export const question = ({ amount }, ctx) => ctx.ask("Is it " + amount + "?");
export const inside = (_, ctx) => ctx.step("ask", () => ctx.ask("Go on?"));
export const unfit = (_, ctx) => ctx.step("map", () => new Map());
export async function drafting(_, ctx) {
  const { text } = await ctx.llm.complete({ messages: [{ role: "user", content: "Draft it" }] });
  await ctx.ask(text);
  return text;
}
export async function reading({ asks }, ctx) {
  for (const page of [1, 2, 3]) await ctx.call("large", { page });
  return asks ? ctx.ask("Go on?") : "read";
}`;

const PRIVATE = { type: "object", properties: { pin: { type: "string", writeOnly: true } } };
const entry = (name, fields) => skill(name, { entry: `a.mjs:${name}`, parameters: ANY_ARGS, ...fields });
const HANDLERS =
  "order repeats nested overlapping failing varying twice branching racing choosing rewording catching inside unfit drafting reading".split(
    " ",
  );
const shop = (fields = {}) =>
  project(
    [
      entry("charge"),
      entry("decline"),
      entry("question", { readOnly: true }),
      entry("naming", { parameters: PRIVATE }),
      skill("vault", { parameters: PRIVATE, agent: { instructions: "Manage.", skills: ["clerk"] } }),
      entry("look", { readOnly: true }),
      entry("large", { readOnly: true }),
      entry("refund", { entry: "a.mjs:charge", approval: true }),
      ...HANDLERS.map((name) => entry(name, { uses: ["charge", "look", "decline", "large"], ...fields })),
      skill("clerk", {
        agent: { instructions: "Help.", skills: ["charge", "refund", "order", "question"], maxSteps: 3 },
      }),
      skill("manager", { agent: { instructions: "Manage.", skills: ["clerk"] } }),
      skill("delegating", { entry: "b.mjs:delegating" }),
    ],
    {
      "a.mjs": SOURCE,
      "b.mjs": `import { appendFileSync } from "node:fs";
export async function delegating(_, ctx) {
  appendFileSync(ctx.paths.root + "/effects", "begin ");
  return (await ctx.agent.run({ prompt: "refund", skills: ["refund"] })).text;
}`,
      effects: "",
    },
  );

/** Calls in turn each skill that the user names, and then says how many results it has had. */
function obedient({ body: { messages } }) {
  const request = messages.find(({ role }) => role === "user").content;
  const done = messages.filter(({ role }) => role === "tool").length;
  if (messages[0].content === "Manage.")
    return done ? says(messages.at(-1).content) : calls(toolCall("clerk", { message: request }));
  const next = request.split(" ")[done];
  return next ? calls(toolCall(next, { amount: done })) : says(`Made ${done} calls`);
}

const settled = (skills, { id }) => skills.jobs.get(id, { waitMs: 20_000 });
const inState = (skills, state, count = 1) =>
  eventually(async () => {
    const jobs = await skills.jobs.list({ state, limit: count });
    expect(jobs.length).toBe(count);
    return jobs;
  }, 60_000);

/** `database` gives the settings for an empty one, and `write` runs a statement on it. */
export function journalSuite(database, write, isolations) {
  describe.each(isolations)("a handler that waits, with the isolation %s", (isolation) => {
    const fields = { isolation };

    /** Calls a skill, answers its question, and gives the job before and after. */
    async function answered(name, env) {
      const { skills, read } = await open(shop(fields), { ...(await database()), ...env });
      const { job: asking } = await skills.call(name);
      await skills.jobs.answer(asking.id, "yes");
      return { asking, job: await settled(skills, asking), effects: read("effects").trim().split(" ") };
    }

    test("runs each call and step once, though the service is killed while it waits", async () => {
      const [place, env] = [shop(fields), await database()];
      let server = await spawnServer(place, env);
      const { job, error } = await server.call("order");
      expect([error.code, place.read("effects")]).toEqual(["INPUT_REQUIRED", "charge print "]);
      for (const [answer, state] of [
        ["北京", "awaiting_input"],
        ["no", "succeeded"],
      ]) {
        server.child.kill("SIGKILL");
        await server.exited;
        server = await spawnServer(place, env);
        await server.post(`/jobs/${job.id}/answer`, { answer });
        await eventually(async () => expect((await server.get(`/jobs/${job.id}`)).body.job.state).toBe(state));
      }
      const { result } = (await server.get(`/jobs/${job.id}`)).body.job;
      expect(result).toEqual({ asked: job.question.question, address: "北京", wrapped: "no" });
      expect(place.read("effects")).toBe("charge print ship ");
    });

    test("gets the results of equal calls in their order", async () => {
      const { asking, job, effects } = await answered("repeats");
      expect(job.result).toBe(asking.question.question);
      expect(effects).toEqual(["look", "look", "step", "step"]);
    });

    test("skips all that was inside a step", async () => {
      const { job, effects } = await answered("nested");
      expect([job.state, effects]).toEqual(["succeeded", ["charge", "inner", "after"]]);
    });

    test("suspends only once the calls and steps under way have ended", async () => {
      const { job, effects } = await answered("overlapping");
      expect([job.result, effects.sort()]).toEqual(["yes", ["charge", "look", "slow"]]);
    });

    test("replays the errors that it caught, without retrying the calls", async () => {
      const { job, effects } = await answered("failing");
      expect(job.result).toEqual([
        ["SKILL_ERROR", "No funds"],
        ["RangeError", 11000, "Too far"],
      ]);
      expect(effects).toEqual(["decline", "throw"]);
    });

    test("fails, whatever it catches, if it would write again with other arguments", async () => {
      const { job, effects } = await answered("varying");
      expect(job).toMatchObject({ state: "failed", error: { code: "SKILL_FAILED" } });
      expect(job.error.message).toMatch(/about to do ctx.call\("charge"\).*again to ctx.call\("charge"\)/);
      expect(effects).toEqual(["charge", "cleanup"]);
    });

    test("gives each of its branches the answer to its own question", async () => {
      const { skills } = await open(shop(fields), await database());
      const { job } = await skills.call("branching");
      for (const _ of [1, 2]) {
        const [{ question }] = await inState(skills, "awaiting_input");
        await skills.jobs.answer(job.id, `To ${question.question}`);
      }
      expect((await settled(skills, job)).result).toEqual(["To A?", "To B?"]);
    });

    test("holds a new step back until another branch has been replayed", async () => {
      const { job, effects } = await answered("racing");
      expect([job.state, effects]).toEqual(["succeeded", ["charge", "charge", "charge", "after"]]);
    });

    test("cannot keep running by catching the suspension", async () => {
      const { job, effects } = await answered("catching");
      expect([job.result, effects]).toEqual(["done", [""]]);
    });

    test("resumes with the model's text that the person saw", async () => {
      const model = await scriptedModel(says("First draft"), says("Second draft"));
      const { job } = await answered("drafting", model.env);
      expect([job.result, model.requests.length]).toEqual(["First draft", 1]);
    });

    test.each([
      ["inside", "cannot be used inside a ctx.step"],
      ["twice", 'ctx.step("same") has been used already'],
      ["unfit", 'The step "map" has run, but its result cannot be kept'],
    ])("is told what is wrong with its step: %s", async (name, message) => {
      const { skills } = await open(shop(fields), await database());
      expect((await skills.call(name)).error).toEqual({
        code: "SKILL_ERROR",
        message: expect.stringContaining(message),
      });
    });
  });

  describe("a journal", () => {
    test("counts a call of a scope's own skill as a change", async () => {
      const { skills } = await open(shop(), await database());
      const [scope, charged] = [skills.scope(), []];
      scope.register(skill("own_charge", { parameters: ANY_ARGS, run: (args) => charged.push(args) }));
      const { job } = await scope.call("choosing");
      const { error } = await skills.jobs.cancel(job.id);
      expect([error.message, charged.length]).toEqual([expect.stringContaining("may have done part"), 1]);
    });

    test("does not replay an answer to a question that has changed, and does not ask forever", async () => {
      const { skills } = await open(shop(), await database());
      const { job } = await skills.call("rewording");
      for (const _ of [1, 2, 3]) await skills.jobs.answer((await inState(skills, "awaiting_input"))[0].id, "yes");
      expect((await settled(skills, job)).error.message).toContain("another question after each of 3 answers");
    });

    test("keeps private values out of step names", async () => {
      const { skills } = await open(shop(), await database());
      const { job } = await skills.call("naming", { pin: "zebra99" });
      await skills.jobs.answer(job.id, "yes");
      expect((await settled(skills, job)).error.message).toMatch(/^(?!.*zebra99).*about to do ctx.step/);
    });

    test("over its size limit stops a call from suspending, but not from finishing", async () => {
      const { skills } = await open(shop(), await database());
      expect((await skills.call("reading")).result).toBe("read");
      expect((await skills.call("reading", { asks: true })).error.message).toContain("The call cannot wait");
      expect(await skills.jobs.list()).toEqual([]);
    });

    test("that has a write stops a model's repeated call from sharing the job", async () => {
      const { skills } = await open(shop(), await database());
      const idOf = async (name) => (await skills.call(name, {}, { repair: true })).job.id;
      expect(await idOf("overlapping")).not.toBe(await idOf("overlapping"));
      expect(await idOf("catching")).toBe(await idOf("catching"));
    });

    test("that has a write stops a cancelled or expired job from reporting that nothing ran", async () => {
      const { skills } = await open(shop(), { ...(await database()), SKILLS_APPROVAL_SECONDS: "1" });
      const stands = expect.stringContaining("may have done part of its work before it waited");
      const cancelled = await skills.jobs.cancel((await skills.call("order")).job.id);
      expect(cancelled.error).toEqual({ code: "CANCELLED", message: stands });
      const expired = await settled(skills, (await skills.call("order")).job);
      expect(expired).toMatchObject({ state: "expired", error: { code: "SKILL_ERROR", message: stands } });
    });
  });

  describe("an agent's job", () => {
    async function office(script = obedient) {
      const model = await scriptedModel(script);
      const [place, settings] = [shop(), { ...(await database()), ...model.env, SKILLS_JOB_CONCURRENCY: "1" }];
      const opened = await open(place, settings);
      const start = async (name, message) => (await opened.skills.call(name, { message }, { async: true })).job;
      return { ...opened, model, settings, start, reopen: () => open(place, settings) };
    }

    test("waits for its child, and resumes after a restart with nothing repeated", async () => {
      const { skills, start, reopen, read, model } = await office();
      const job = await start("clerk", "charge refund");
      const [{ waitsFor }] = await inState(skills, "waiting");
      expect(await skills.jobs.get(waitsFor)).toMatchObject({ skill: "refund", parentId: job.id });
      await skills.close();
      const next = (await reopen()).skills;
      await next.jobs.approve(waitsFor);
      expect(await settled(next, job)).toMatchObject({ state: "succeeded", result: "Made 2 calls" });
      expect([read("effects"), model.requests.length]).toEqual(["charge charge ", 3]);
    });

    test("keeps its step limit across waits", async () => {
      const { skills, start, model } = await office();
      const job = await start("clerk", "refund refund refund refund");
      for (let denied = 0; denied < 3; denied++)
        await skills.jobs.deny((await inState(skills, "awaiting_approval"))[0].id);
      expect((await settled(skills, job)).error.message).toContain("used all its steps");
      expect(model.requests).toHaveLength(3);
    });

    test("runs an inner agent as a child job, which waits for a handler's questions", async () => {
      const { skills, start, read } = await office();
      const job = await start("manager", "order");
      const [clerk, manager] = await inState(skills, "waiting", 2).then((jobs) =>
        jobs.sort((a, b) => a.skill.localeCompare(b.skill)),
      );
      expect([manager.waitsFor, clerk.parentId]).toEqual([clerk.id, job.id]);
      for (const answer of ["北京", "no"]) {
        await inState(skills, "awaiting_input");
        await skills.jobs.answer(clerk.waitsFor, answer);
      }
      expect([(await settled(skills, job)).result, read("effects")]).toEqual(["Made 1 calls", "charge print ship "]);
    });

    test("shows no caller what its inner agent was told or answered", async () => {
      const { skills, start } = await office();
      const job = await start("manager", "refund");
      const [{ id, parentId }] = await inState(skills, "awaiting_approval");
      await skills.jobs.approve(id);
      expect((await settled(skills, job)).result).toBe("Made 1 calls");
      const inner = await skills.jobs.get(parentId);
      expect([inner.skill, inner.args, inner.result, inner.progress]).toEqual(["clerk", {}, "[redacted]", undefined]);
    });

    test("keeps its writeOnly values out of the calls that an inner agent makes after a wait", async () => {
      const script = ({ body: { messages } }) => {
        const done = messages.filter(({ role }) => role === "tool").length;
        if (messages[0].content === "Manage.")
          return done ? says("Done") : calls(toolCall("clerk", { message: "zebra99" }));
        return done < 2 ? calls(toolCall("refund", { note: "zebra99", done })) : says("Done");
      };
      const { skills, callLog } = await office(script);
      const { job } = await skills.call("vault", { pin: "zebra99" }, { async: true });
      for (const done of [0, 1]) {
        const [{ id, args }] = await inState(skills, "awaiting_approval");
        expect(args).toEqual({ note: "[redacted]", done });
        await skills.jobs.approve(id);
      }
      await settled(skills, job);
      await skills.close();
      expect(JSON.stringify(callLog())).not.toContain("zebra99");
    });

    test("cancels all the calls of one message that wait", async () => {
      const both = calls(toolCall("question", { amount: 1 }, "a"), toolCall("question", { amount: 2 }, "b"));
      const { skills, start } = await office(both);
      const job = await start("clerk", "Ask");
      await inState(skills, "waiting");
      await skills.jobs.cancel(job.id);
      await inState(skills, "cancelled", 3);
    });

    test("cancels its children when it is cancelled", async () => {
      const { skills, start } = await office();
      const job = await start("manager", "refund");
      await inState(skills, "waiting", 2);
      await skills.jobs.cancel(job.id);
      await inState(skills, "cancelled", 3);
    });

    test("resumes after a restart even if it was never notified that its child ended", async () => {
      const { skills, start, reopen, settings, path } = await office();
      const job = await start("clerk", "refund");
      const [{ waitsFor }] = await inState(skills, "waiting");
      await skills.close();
      await write(`update skills_jobs set state = 'succeeded', result = '1' where id = '${waitsFor}'`, settings, path);
      expect((await settled((await reopen()).skills, job)).result).toBe("Made 1 calls");
    });

    test("does not replay a handler that runs an agent, and frees that handler's slot", async () => {
      const { skills, read } = await office();
      const { job } = await skills.call("delegating", {}, { async: true });
      await skills.jobs.approve((await inState(skills, "awaiting_approval"))[0].id);
      expect([(await settled(skills, job)).result, read("effects")]).toEqual(["Made 1 calls", "begin charge "]);
    });
  });
}

export { inState, obedient, settled, shop };
