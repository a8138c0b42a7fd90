import { describe, expect, test } from "vitest";
import { eventually, object, open, skill } from "../support/project.ts";
import { acting, as, flow, manifestOf, reaches, signal, statesOf, undoing, workflows, write } from "./support.ts";

const BY_MANAGER = "{{approver.claims.role = 'manager' and approver.claims.org = caller.claims.org}}";
const MEI = as("mei", { org: "acme" });
const MANAGER = as("经理", { org: "acme", role: "manager" });
const OUTSIDER = as("other", { org: "globex", role: "manager" });
const refund = (fields = {}) =>
  acting("refund", { approval: { if: "{{args.amount > 50}}", by: BY_MANAGER }, ...fields });
const refunding = (amount, id = "paid") => ({ id, skill: "refund", args: { tag: id, amount } });

/** `database` gives the settings of an empty one. */
export function workflowSuite(database) {
  async function start(records, more = {}, env = {}, files = {}) {
    const place = workflows(records, more, files);
    const opened = await open(place, { ...(await database()), ...env });
    const { skills } = opened;
    const reach = ({ id }, state, step = undefined) => reaches(skills.jobs.get, id, state, step);
    const deploy = (changed) => {
      place.save(manifestOf(changed, more));
      return skills.reload();
    };
    return {
      ...opened,
      jobs: skills.jobs,
      reach,
      deploy,
      call: (args = {}, options = {}) => skills.call("flow", args, options),
    };
  }

  describe("undo", () => {
    test("a direct caller gets the result, and the job lists the steps", async () => {
      const { call, jobs, callLog } = await start([
        flow([write("a", {}, undoing("-a")), write("no", {}, { if: false }), write("b")]),
      ]);
      const { result, callId, job } = await call();
      expect([result, job]).toEqual([{ tag: "b" }, undefined]);
      const stored = await jobs.get(callId);
      expect(statesOf(stored)).toBe("a:succeeded no:skipped b:succeeded");
      expect(stored.steps[0]).toMatchObject({ result: { tag: "a" }, tries: 1, endedAt: expect.any(String) });
      const outcomes = () => callLog().flatMap(({ id, outcome }) => (id === callId ? outcome : []));
      await eventually(() => expect(outcomes()).toEqual(["accepted", "ok"]));
    });

    test("runs latest first, for each item that succeeded, and the failure says what stands", async () => {
      const args = { tag: "{{item}}", fails: "{{item = 'z' ? 1 : 0}}" };
      const items = write("items", args, { each: ["x", "y", "z"], ...undoing("-{{result.tag}}") });
      const { call, effects } = await start([
        flow([write("a", {}, undoing("-a")), write("kept"), items, write("never")]),
      ]);
      const { error, job } = await call();
      expect(effects()).toBe("a kept x y z -y -x -a");
      expect(error.message).toBe(
        'Step "items" failed: Item 2 failed: No z Steps that ran: a, kept, items[0], items[1]. Undone: items[1], items[0], a. Still in effect: kept.',
      );
      expect(statesOf(job)).toBe("a:undone kept:succeeded items:failed items[2]:failed never:not_run");
    });

    test("one that fails is retried only if that is safe, and stops no other", async () => {
      const steps = [
        write("a", {}, undoing("-a")),
        write("b", {}, undoing("-b", { fails: 9 })),
        write("c", {}, undoing("-c", { fails: 1 }, "safe")),
        write("d", {}, undoing("-{{result.absent}}")),
        signal("go"),
      ];
      const { call, effects, jobs, reach } = await start([flow(steps)]);
      const { job } = await call();
      await jobs.cancel(job.id);
      const { error } = await reach(job, "failed");
      expect(effects()).toBe("a b c d -c -c -b -a");
      expect(error.code).toBe("SKILL_ERROR");
      expect(error.message).toMatch(
        /Undone: c, a\. Still in effect: b \(its undo failed: No -b\), d \(its undo failed: /,
      );
    });

    test("an inner skill's steps are undone too, unless its own undo stands for them", async () => {
      const inner = flow(
        [
          write("in", { tag: "{{args.tag}}" }, undoing("-{{args.tag}}")),
          write("last", { tag: ".", fails: "{{args.fails}}" }),
        ],
        {},
        "inner",
      );
      const nested = (id, args, more = {}) => ({ id, skill: "inner", args: { tag: id, ...args }, ...more });
      const steps = [
        nested("a"),
        nested("b", {}, undoing("all-of-b")),
        nested("c", { fails: 9 }, { onError: "continue" }),
        write("z", { fails: 1 }),
      ];
      const { call, effects } = await start([flow(steps), inner]);
      await call();
      expect(effects()).toBe("a . b . c . -c z all-of-b -a");
    });

    test("a cancelled job lets a step that can be undone finish", async () => {
      const place = await start([flow([write("a", { until: "open" }, undoing("-a")), write("never")])]);
      const { job } = await place.call({}, { async: true });
      await eventually(() => expect(place.effects()).toBe("a"));
      const cancelling = place.jobs.cancel(job.id);
      await place.rounds(1);
      place.write("open", "");
      await cancelling;
      expect(statesOf(await place.reach(job, "cancelled"))).toBe("a:undone never:not_run");
      expect(place.effects()).toBe("a -a");
    });

    test("a hook covers each step, and one that fails the job does not keep it from being undone", async () => {
      const { call, skills, effects } = await start([flow([write("a", {}, undoing("-a"))])]);
      const seen = [];
      skills.use(async ({ skill: name, phase }, next) => {
        seen.push(`${name}:${phase}`);
        const result = await next();
        return phase === "run" ? { ok: false, error: { code: "FORBIDDEN", message: "No." } } : result;
      });
      expect((await call()).error.message).toBe("No. Steps that ran: a. Undone: a.");
      expect([effects(), seen.join(" ")]).toEqual(["a -a", "flow:intake flow:run write:direct write:direct"]);
    });

    test("one that needs approval waits for it, and a denial leaves its step standing", async () => {
      const steps = [
        write("a", {}, undoing("-a")),
        write("b", {}, undoing("-b", { amount: 99 }, "refund")),
        write("z", { fails: 9 }),
      ];
      const { call, jobs, reach, effects } = await start([flow(steps), refund()]);
      const first = (await call({ n: 1 }, MEI)).job;
      expect(first.waitsAt.step).toBe("b/undo");
      await jobs.approve(first.id, MANAGER);
      await reach(first, "failed");
      const second = (await call({ n: 2 }, MEI)).job;
      await jobs.deny(second.id, MANAGER);
      expect((await reach(second, "failed")).error.message).toContain(
        "Still in effect: b (its undo failed: It was not approved.)",
      );
      expect(effects()).toBe("a b z -b -a a b z -a");
    });
  });

  describe("approval", () => {
    test("a step waits with its real arguments, and only if its own if says so", async () => {
      const { call, jobs, reach, effects } = await start([flow([write("a"), refunding("{{args.amount}}")]), refund()]);
      expect((await call({ amount: 1.99 }, MEI)).ok).toBe(true);
      const { error, job } = await call({ amount: 99 }, MEI);
      expect(error).toMatchObject({
        code: "APPROVAL_REQUIRED",
        message: expect.stringContaining("Steps that ran: a."),
      });
      expect(job.waitsAt).toEqual({ step: "paid" });
      expect(job.steps[0].result).toBeUndefined();
      const waitsAt = { step: "paid", skill: "refund", args: { tag: "paid", amount: 99 } };
      expect(await jobs.list(MANAGER)).toMatchObject([{ id: job.id, waitsAt }]);
      expect(await jobs.list(OUTSIDER)).toEqual([]);
      await expect(jobs.approve(job.id, OUTSIDER)).rejects.toMatchObject({ code: "NOT_FOUND" });
      await expect(jobs.approve(job.id, MEI)).rejects.toMatchObject({ code: "FORBIDDEN" });
      await expect(jobs.approve(job.id, { ...MANAGER, step: "a" })).rejects.toMatchObject({ code: "CONFLICT" });
      await jobs.approve(job.id, { ...MANAGER, step: "paid" });
      expect((await reach(job, "succeeded")).steps[1].decision).toMatchObject({ approved: true, by: "经理" });
      expect(effects()).toBe("a paid a paid");
    });

    test("each item is approved for itself, and a denial undoes", async () => {
      const items = { ...refunding("{{item}}"), each: [60, 1, 70], onError: "continue", ...undoing("-{{item}}") };
      const { call, jobs, reach, effects } = await start([flow([items, write("never")]), refund()]);
      const { job } = await call({}, MEI);
      await jobs.approve(job.id, MANAGER);
      await reach(job, "awaiting_approval", "paid[2]");
      expect(await jobs.list(MANAGER)).toHaveLength(1);
      const denied = await jobs.deny(job.id, { ...MANAGER, reason: "太贵" });
      expect(denied).toMatchObject({
        state: "denied",
        error: { code: "DENIED", message: expect.stringContaining("太贵") },
      });
      expect(effects()).toBe("paid paid -1 -60");
    });

    test("an approval step shows what its author chose, and an absent value does not waive it", async () => {
      const approval = {
        if: "{{steps.a.amount > 50}}",
        by: "{{approver.claims.org = steps.a.org}}",
        show: { total: "{{steps.a.amount}}" },
      };
      const steps = [
        write("a", { amount: "{{args.amount}}", org: "globex" }),
        { id: "ok", approval },
        { id: "admin", approval: true, if: "{{args.check}}" },
      ];
      const { call, jobs, reach } = await start([flow(steps, { result: "{{steps.ok.by ?? 'nobody'}}" })]);
      expect((await call({ amount: 5, check: false }, MEI)).result).toBe("nobody");
      expect((await call({ check: false }, MEI)).job.waitsAt).toEqual({ step: "ok" });
      const { job } = await call({ amount: 99 }, MEI);
      expect((await jobs.get(job.id, OUTSIDER)).waitsAt).toEqual({ step: "ok", show: { total: 99 } });
      await expect(jobs.approve(job.id)).rejects.toMatchObject({ code: "FORBIDDEN" });
      await jobs.approve(job.id, OUTSIDER);
      await reach(job, "awaiting_approval", "admin");
      await expect(jobs.approve(job.id, OUTSIDER)).rejects.toMatchObject({ code: "FORBIDDEN" });
      await jobs.approve(job.id);
      expect((await reach(job, "succeeded")).result).toBe("other");
    });

    test("an approval of the outer skill covers the inner ones whose by admits that approver", async () => {
      const steps = [refunding(99), { id: "wipe", skill: "wipe", args: { tag: "wipe" } }];
      const { call, jobs, reach, effects } = await start([
        flow(steps, { approval: { by: BY_MANAGER } }),
        refund(),
        acting("wipe", { approval: true }),
      ]);
      const { job } = await call({}, MEI);
      expect([job.waitsAt, effects()]).toEqual([undefined, ""]);
      await jobs.approve(job.id, MANAGER);
      await reach(job, "awaiting_approval", "wipe");
      expect(effects()).toBe("paid");
    });

    test("a step whose skill changes while it waits asks again", async () => {
      const steps = [write("a"), refunding(99)];
      const { call, jobs, reach, deploy, effects } = await start([flow(steps), refund()]);
      const { job } = await call({}, MEI);
      await deploy([flow(steps), refund({ config: { to: "elsewhere" } })]);
      await expect(jobs.approve(job.id, MANAGER)).rejects.toMatchObject({ code: "CONFLICT" });
      await reach(job, "awaiting_approval", "paid");
      expect(effects()).toBe("a");
      await jobs.approve(job.id, MANAGER);
      await reach(job, "succeeded");
    });

    test("expiry, and a denial in bulk, undo", async () => {
      const records = [flow([write("a", {}, undoing("-a")), { id: "ok", approval: true }])];
      const hasty = await start(records, {}, { SKILLS_APPROVAL_SECONDS: "1" });
      const patient = await start(records);
      const [expiring, denied] = [(await hasty.call()).job, (await patient.call()).job];
      expect(await patient.jobs.denyAll({ skill: "flow" })).toBe(1);
      await patient.reach(denied, "denied");
      await eventually(() => expect([hasty.effects(), patient.effects()]).toEqual(["a -a", "a -a"]));
      await hasty.reach(expiring, "expired");
    });

    test("a step's questions wait there, and what it did before is not done again", async () => {
      const asking = skill("asking", { entry: "a.mjs:ask", parameters: object({ tag: {} }), asks: true });
      const { call, jobs, reach, effects } = await start([
        flow([write("a"), { id: "q", skill: "asking", args: { tag: "q" } }]),
        asking,
      ]);
      const { error, job } = await call();
      expect([error.code, job.question]).toEqual(["INPUT_REQUIRED", { question: "Colour?" }]);
      await jobs.answer(job.id, "红");
      await eventually(async () => expect((await jobs.get(job.id)).question).toEqual({ question: "Size?" }));
      await jobs.answer(job.id, "L");
      expect([(await reach(job, "succeeded")).result, effects()]).toEqual([["红", "L"], "a q"]);
    });

    test("nobody is shown a writeOnly value, at a step or in a result", async () => {
      const parameters = object({ pin: { type: "string", writeOnly: true } });
      const steps = [
        write("a", { other: "{{args.pin}}" }),
        { ...refunding(99), args: { tag: "paid", amount: 99, note: "pin {{args.pin}}" } },
      ];
      const { call, jobs } = await start([flow(steps, { parameters }), refund()]);
      const { job } = await call({ pin: "sesame-42" }, MEI);
      expect(JSON.stringify([job, await jobs.get(job.id), await jobs.get(job.id, MANAGER)])).not.toContain("sesame");
    });
  });

  describe("waits", () => {
    test("a timer leaves the job waiting, and it then goes on", async () => {
      const { call, reach, effects } = await start([
        flow([write("a"), { id: "nap", wait: { seconds: "{{args.seconds}}" } }, write("b")]),
      ]);
      const { error, job } = await call({ seconds: 0.3 });
      expect([error.code, effects()]).toEqual(["WAITING", "a"]);
      await reach(job, "succeeded");
      expect((await call()).error.message).toContain('"seconds" must be a number');
    });

    test("a signal reaches the sender's own jobs, or for an admin anyone's", async () => {
      const { call, jobs, reach } = await start([flow([signal("已发货")])]);
      const [mine, twin, theirs] = [
        (await call({}, MEI)).job,
        (await call({}, MEI)).job,
        (await call({}, OUTSIDER)).job,
      ];
      expect(await jobs.signal("已发货", { n: 1 }, MEI)).toMatchObject({ delivered: 2 });
      for (const job of [mine, twin]) expect((await reach(job, "succeeded")).result).toEqual({ n: 1 });
      expect((await jobs.get(theirs.id)).waitsAt).toEqual({ step: "已发货", signal: "已发货" });
      expect(await jobs.signal("已发货", { n: 2 })).toMatchObject({ delivered: 1 });
      expect((await reach(theirs, "succeeded")).result).toEqual({ n: 2 });
    });

    test("early signals are kept in order, each for one step of its sender's", async () => {
      const { call, jobs } = await start([flow([{ ...signal("go"), each: [1, 2] }])]);
      for (const n of [1, 2, 2]) await jobs.signal("go", n, { ...MEI, idempotencyKey: `${n}` });
      expect((await call({}, OUTSIDER)).job.waitsAt.step).toBe("go[0]");
      expect((await call({}, MEI)).result).toEqual([1, 2]);
      expect((await call({}, MEI)).job.waitsAt.step).toBe("go[0]");
    });

    test("a signal that races with the start of its wait is not lost", async () => {
      const { call, jobs } = await start([flow([{ id: "go", wait: { signal: "go-{{args.n}}" } }])]);
      await Promise.all(
        Array.from({ length: 30 }, async (_, n) => {
          const calling = call({ n });
          for (let turns = n; turns > 0; turns--) await new Promise(setImmediate);
          await Promise.all([calling, jobs.signal(`go-${n}`, n)]);
        }),
      );
      await eventually(async () => expect(await jobs.list({ state: "succeeded" })).toHaveLength(30));
    });

    test("a signal that does not come fails its step, which onError can catch", async () => {
      const steps = [
        write("a", {}, undoing("-a")),
        { ...signal("x", { seconds: 0 }), onError: "continue" },
        signal("y", { seconds: 0.1 }),
      ];
      const { call, reach, effects } = await start([flow(steps)]);
      const { error } = await reach((await call()).job, "failed");
      expect(error).toMatchObject({ code: "TIMEOUT", message: expect.stringContaining('The signal "y" did not come') });
      expect(effects()).toBe("a -a");
    });

    test("a job keeps the steps that it began with, and those of an inner skill", async () => {
      const records = (tag, version) => [
        flow([{ id: "in", skill: "inner" }, write(tag)], { version, parameters: object({ [tag]: {} }, [tag]) }),
        flow([write(`${tag}1`), signal("go"), write(`${tag}2`)], {}, "inner"),
      ];
      const { call, jobs, reach, deploy, effects } = await start(records("old", "1.0.0"));
      const { job } = await call({ old: 1 });
      await deploy(records("new", "2.0.0"));
      await jobs.signal("go");
      expect(statesOf(await reach(job, "succeeded"))).toBe(
        "in:succeeded in/old1:succeeded in/go:succeeded in/old2:succeeded old:succeeded",
      );
      expect(effects()).toBe("old1 old2 old");
    });

    test("a repeated key gets the job that waits, and later its result", async () => {
      const { call, jobs, reach, effects } = await start([flow([write("a"), signal("go")])]);
      const { job } = await call({}, { idempotencyKey: "k" });
      expect(await call({}, { idempotencyKey: "k" })).toMatchObject({
        error: { code: "WAITING" },
        job: { id: job.id },
      });
      await jobs.signal("go", "done");
      await reach(job, "succeeded");
      expect([(await call({}, { idempotencyKey: "k" })).result, effects()]).toEqual(["done", "a"]);
    });

    test("a model's repeat gets the job that waits", async () => {
      const { call, effects } = await start([flow([write("a"), { id: "ok", approval: true }])]);
      const [first, second] = [await call({}, { repair: true }), await call({}, { repair: true })];
      expect([second.job.id, second.error.code, effects()]).toEqual([first.job.id, "APPROVAL_REQUIRED", "a"]);
    });

    test("a handler's call of a workflow gets its result, which its caller cannot read from the job", async () => {
      const outer = skill("outer", { entry: "a.mjs:callFlow", uses: ["flow"] });
      const { skills, jobs } = await start([flow([write("a", {}, undoing("-a"))], { internal: true }), outer]);
      expect((await skills.call("outer", {}, MEI)).result).toEqual({ tag: "a" });
      const [{ id }] = await jobs.list(MEI);
      expect((await jobs.get(id, MEI)).result).toBe("[redacted]");
    });
  });

  describe("an unknown outcome", () => {
    const slow = (fields = {}) => acting("slow", { timeoutMs: 50, ...fields });
    const steps = [
      write("a", {}, undoing("-a")),
      { id: "b", skill: "slow", args: { tag: "b", until: "open" }, ...undoing("-{{result.tag}}") },
      write("c", { fails: "{{args.fails}}" }),
    ];

    test("interrupts the job with nothing undone, until an admin has it try again", async () => {
      const place = await start([flow(steps), slow()]);
      const { error, job } = await place.call({}, MEI);
      expect([job.state, error.code, place.effects()]).toEqual(["interrupted", "INTERRUPTED", "a b"]);
      expect(error.message).toContain("Still in effect: a. Outcome unknown: b. Nothing was undone.");
      await expect(place.jobs.resume(job.id, { retry: true }, MEI)).rejects.toMatchObject({ code: "FORBIDDEN" });
      await expect(place.jobs.resume(job.id, {})).rejects.toMatchObject({ code: "INVALID_REQUEST" });
      place.write("open", "");
      await place.jobs.resume(job.id, { retry: true });
      await place.reach(job, "succeeded");
      expect(place.effects()).toBe("a b b c");
      await expect(place.jobs.resume(job.id, { retry: true })).rejects.toMatchObject({ code: "CONFLICT" });
    });

    test("takes the result that an admin states, which its undo then reads", async () => {
      const { call, jobs, reach, effects } = await start([flow(steps), slow()]);
      const { job } = await call({ fails: 1 });
      await jobs.resume(job.id, { result: { tag: "found" } });
      await reach(job, "failed");
      expect(effects()).toBe("a b c -found -a");
    });

    test("is still reported when an admin cancels the job", async () => {
      const { call, jobs, reach } = await start([flow(steps), slow()]);
      const { job } = await call({}, MEI);
      await expect(jobs.cancel(job.id, MEI)).rejects.toMatchObject({ code: "FORBIDDEN" });
      await jobs.cancel(job.id);
      expect((await reach(job, "cancelled")).error.message).toContain("Undone: a. Outcome unknown: b.");
    });

    test("is tried again where that is safe", async () => {
      const { call, effects } = await start([flow(steps), slow({ idempotent: true })]);
      expect([(await call()).job.state, effects()]).toEqual(["interrupted", "a b b b"]);
    });
  });

  test("a job waits for a step that is turned away, and goes on from there", async () => {
    const limited = acting("limited", { rateLimit: { calls: 2, perSeconds: 1 } });
    const items = { id: "items", skill: "limited", each: ["x", "y", "z"], args: { tag: "{{item}}" } };
    const { call, reach, effects } = await start([flow([write("a", {}, undoing("-a")), items]), limited]);
    await reach((await call({}, { async: true })).job, "succeeded");
    expect(effects()).toBe("a x y z");
  });

  test("a job whose skill is removed is interrupted, and can go on once it is back", async () => {
    const records = [flow([write("a"), signal("go"), write("b")])];
    const { call, jobs, reach, deploy, effects } = await start(records, {}, { SKILLS_REPLICA_WAIT_SECONDS: "1" });
    const { job } = await call();
    await deploy([]);
    await jobs.signal("go");
    await reach(job, "interrupted");
    await deploy(records);
    await jobs.resume(job.id, { retry: true });
    await reach(job, "succeeded");
    expect(effects()).toBe("a b");
  });
}
