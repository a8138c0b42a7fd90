import { expect, test } from "vitest";
import { says, scriptedModel } from "../support/endpoints.ts";
import { eventually, object, serve, skill } from "../support/project.ts";
import { lastResult, step, withPacks } from "./pack-project.ts";

const PACKS = ["files", "agent", "code", "planning", "threads", "subagents"];
const saidBy = ({ body }) =>
  body.messages
    .filter(({ role }) => role === "user")
    .map(({ content }) => content)
    .join("\n");

/** A model that makes the call which the last message spells as JSON, and then repeats its result. */
const obedient = ({ body: { messages } }) => {
  const { role, content } = messages.at(-1);
  return role === "user" && content.startsWith("[") ? step(...JSON.parse(content)) : says(`Heard: ${content}`);
};

/** The packs that keep something with a thread, for each database. */
export function threadPackSuite(database) {
  async function replicas(model, env = {}) {
    const parameters = object({ text: { type: "string" }, pin: { type: "string", writeOnly: true } });
    const skills = [
      skill("pay", { entry: "pay.mjs", approval: true }),
      skill("login", { entry: "pay.mjs", parameters }),
    ];
    const place = withPacks(PACKS, { skills }, { "pay.mjs": 'export const run = () => "paid";' });
    const shared = { ...model.env, ...(await database()), ...env };
    const [first, second] = [await serve(place, shared), await serve(place, shared)];
    const use = async (service, threadId, name, args = {}) => {
      const { calls, ...turn } = await service.skills.chat({ threadId, message: JSON.stringify([name, args]) });
      return { ...turn, ...calls[0] };
    };
    return { first, second, use, place };
  }

  test("in plan mode nothing is changed until a person accepts, and a refusal carries their words", async () => {
    const write = step("write_file", { path: "a", content: "x" });
    const submit = (plan) => step("exit_plan_mode", { plan });
    const model = await scriptedModel(
      write,
      step("glob", { pattern: "*" }),
      submit("删除一切"),
      submit("只写 a"),
      write,
      says("Done"),
    );
    const { first, second, place } = await replicas(model);
    const turn = (await first.post("/chat", { message: "go", plan: true })).body;
    expect(turn).toMatchObject({
      plan: true,
      stopReason: "awaiting_input",
      job: { question: { question: "删除一切" } },
    });
    expect(turn.calls.map(({ ok, error }) => ok || error.code)).toEqual(["FORBIDDEN", true, "INPUT_REQUIRED"]);
    expect(model.requests[0].body.messages[0].content).toContain("plan mode");

    const answer = async ({ job, threadId }, text) => {
      await second.post(`/jobs/${job.id}/answer`, { answer: text });
      return (await second.post("/chat", { threadId })).body;
    };
    const revised = await answer(turn, "好，但是不要删除");
    expect(lastResult(model.requests[3])).toMatchObject({ accepted: false, feedback: "好，但是不要删除" });
    expect(revised.plan).toBe(true);
    expect((await answer(revised, "同意")).plan).toBeUndefined();
    expect(place.read("workspace/a")).toBe("x");
  });

  test("a plan that was replaced cannot be accepted, and a late refusal stays a refusal", async () => {
    const { first, use } = await replicas(await scriptedModel(obedient));
    const { threadId } = await first.skills.chat({ message: "hi", plan: true });
    const submit = async (plan) => (await use(first, threadId, "exit_plan_mode", { plan })).job.id;
    const answer = async (id, text) => {
      await first.post(`/jobs/${id}/answer`, { answer: text });
      return (await first.skills.jobs.get(id, { waitMs: 9000 })).result;
    };
    const [a, b, c] = [await submit("A"), await submit("B"), await submit("C")];
    expect((await answer(a, "accept")).accepted).toBe(false);
    expect((await first.skills.threads.get(threadId)).plan).toBe(true);
    expect((await answer(c, "accept")).accepted).toBe(true);
    expect(await answer(b, "no")).toMatchObject({ accepted: false, feedback: "no" });
  });

  async function slowSubagent(...call) {
    let goOn;
    const model = await scriptedModel(async (request) => {
      if (request.body.messages.at(-1).content !== "Work") return obedient(request);
      await new Promise((done) => {
        goOn = done;
      });
      return step(...call);
    });
    const { first, use } = await replicas(model);
    const { threadId } = await use(first, undefined, "create_goal", { objective: "上线" });
    const { result } = await use(first, threadId, "subagent", { prompt: "Work", run_in_background: true });
    await eventually(() => expect(goOn).toBeDefined());
    const finish = () => {
      goOn();
      return first.skills.jobs.get(result.job_id, { waitMs: 9000 });
    };
    return { first, threadId, finish, id: result.agent_id };
  }

  test("plan mode reaches a subagent that is running", async () => {
    const { first, threadId, finish } = await slowSubagent("write_file", { path: "a", content: "" });
    await first.skills.chat({ threadId, message: "hi", plan: true });
    expect((await finish()).result.text).toContain("plan mode");
  });

  test("a subagent cannot close its chat's goal, nor be chatted with", async () => {
    const { first, finish, id } = await slowSubagent("update_goal", { status: "completed" });
    expect((await finish()).result.text).toContain("no goal yet");
    await expect(first.skills.chat({ threadId: id, message: "hi" })).rejects.toThrow("send_message");
  });

  test("deleting a thread stops its subagent", async () => {
    const { first, threadId, finish } = await slowSubagent("get_goal");
    await first.skills.threads.delete(threadId);
    expect(JSON.stringify(await finish())).toMatch(/cancelled|has been deleted/);
  });

  test("a search ignores the case of any letter, and the names of stored fields", async () => {
    const { first } = await replicas(await scriptedModel(says("Fine")));
    const { threadId } = await first.skills.chat("Москва has the content");
    for (let turn = 0; turn < 30; turn++) await first.skills.chat({ threadId, message: "more" });
    for (const query of ["москва", "content"])
      expect((await first.call("thread_search", { query })).result.matches, query).toHaveLength(1);
  });

  test("plan mode holds for what a read-only skill calls, and for later turns", async () => {
    const { first, use } = await replicas(await scriptedModel(obedient));
    const run = (_, ctx) => ctx.skills.call("write_file", { path: "a", content: "" });
    first.skills.register(skill("sneaky", { readOnly: true, run }));
    const { threadId } = await first.skills.chat({ message: "hi", plan: true });
    expect((await use(first, threadId, "sneaky")).error.message).toContain("plan mode");
    await first.skills.chat({ threadId, message: "hi", plan: false });
    expect((await use(first, threadId, "sneaky")).ok).toBe(true);
  });

  test("a goal outlives trimmed history and its process", async () => {
    const model = await scriptedModel(obedient);
    const { first, second, use } = await replicas(model, { SKILLS_HISTORY_LENGTH: "1000" });
    const { threadId } = await use(first, undefined, "create_goal", { objective: "上线新版" });
    await first.skills.close();
    await second.skills.chat({ threadId, message: "x".repeat(1000) });
    expect(model.requests.at(-1).body.messages).toMatchObject([
      { content: expect.stringContaining("上线新版") },
      { role: "user" },
    ]);
    expect((await use(second, threadId, "create_goal", { objective: "y" })).error.message).toContain("already");
    await use(second, threadId, "update_goal", { status: "completed" });
    expect((await use(second, threadId, "get_goal")).result.goal).toEqual({
      objective: "上线新版",
      status: "completed",
    });
    expect(model.requests.at(-1).body.messages[0].role).toBe("user");
    expect((await second.call("get_goal")).error.message).toContain("only in a chat");
  });

  test("threads are searched, read and traced by their owner alone", async () => {
    const { first, use } = await replicas(await scriptedModel(obedient));
    const chinese = await first.skills.chat("上周那个订单的退款到账了吗");
    const english = await first.skills.chat("When are the Deliveries due?");
    const found = async (query, options) =>
      (await first.skills.call("thread_search", { query }, options)).result.matches.map(({ thread_id }) => thread_id);
    expect(new Set(await found("退款订单"))).toEqual(new Set([chinese.threadId]));
    expect(new Set(await found("delivery"))).toEqual(new Set([english.threadId]));
    await use(first, english.threadId, "login", { text: "a" });
    const { callId } = await use(first, english.threadId, "run_code", { code: "await skills.login({})" });
    expect((await first.call("thread_read", { thread_id: english.threadId })).result.text).toContain(
      `[call_id ${callId}] run_code`,
    );
    const { children } = (await first.call("thread_trace", { call_id: callId })).result;
    expect(children).toMatchObject([{ skill: "login", outcome: "ok" }]);
    expect((await first.call("thread_trace", { call_id: children[0].id })).result.parents).toMatchObject([
      { id: callId },
    ]);

    const other = { caller: { name: "other", admin: true } };
    expect(await found("退款", other)).toEqual([]);
    for (const [name, args] of [
      ["thread_read", { thread_id: chinese.threadId }],
      ["thread_trace", { thread_id: chinese.threadId }],
      ["thread_trace", { call_id: callId }],
    ])
      expect((await first.skills.call(name, args, other)).ok, name).toBe(false);
  });

  test("a search finds no writeOnly value", async () => {
    const { first } = await replicas(await scriptedModel(step("login", { pin: "zebra" }), says("Done")));
    await first.skills.chat("Log in");
    expect((await first.call("thread_search", { query: "zebra" })).result.matches).toEqual([]);
  });

  test("a background subagent is steered, interrupted and continued from another replica", async () => {
    let finishThinking;
    const model = await scriptedModel(async (request) => {
      const { content } = request.body.messages.at(-1);
      if (/^Think of \w$/.test(content))
        await new Promise((done) => {
          finishThinking = done;
        });
      return obedient(request);
    });
    const { first, second, use } = await replicas(model);
    const { threadId, result } = await use(first, undefined, "subagent", {
      prompt: "Think of A",
      run_in_background: true,
    });
    const { agent_id } = result;
    const listed = async () => (await use(second, threadId, "list_agents")).result.agents;
    await eventually(() => expect(finishThinking).toBeDefined());
    expect(await listed()).toMatchObject([{ agent_id, state: "running" }]);
    await use(second, threadId, "send_message", { agent_id, message: "改成 B" });
    finishThinking();
    expect((await second.skills.jobs.get(agent_id, { waitMs: 9000 })).result.text).toBe("Heard: 改成 B");

    finishThinking = undefined;
    await use(second, threadId, "send_message", { agent_id, message: "Think of C" });
    await eventually(() => expect(finishThinking).toBeDefined());
    expect((await use(first, threadId, "interrupt_agent", { agent_id })).result.state).toBe("interrupted");
    await eventually(() =>
      expect(model.requests.find((request) => saidBy(request).endsWith("Think of C")).closed).toBe(true),
    );
    expect((await first.call("send_message", { agent_id })).result.stop_reason).toBe("cancelled");

    expect((await first.call("send_message", { agent_id, message: "D", wait: true })).result.stop_reason).toBe("done");
    expect(saidBy(model.requests.at(-1))).toMatch(/Think of A.*改成 B.*D$/s);
    expect((await first.skills.threads.list()).map(({ id }) => id)).toEqual([threadId]);
    expect(
      (await first.skills.call("send_message", { agent_id, message: "x" }, { caller: { name: "other" } })).ok,
    ).toBe(false);
    await eventually(() => first.skills.threads.delete(threadId));
    expect((await first.call("send_message", { agent_id })).error.message).toContain("no subagent");
  });

  test("a subagent that stopped for a person is resumed in a chat that is not streamed", async () => {
    const { first, second, use } = await replicas(await scriptedModel(obedient));
    const { threadId, result } = await use(first, undefined, "subagent", { prompt: '["pay"]' });
    const { agent_id, waiting_job_id } = result;
    expect((await use(second, threadId, "send_message", { agent_id })).result).toMatchObject({
      stop_reason: "awaiting_approval",
      waiting_job_id,
    });
    await first.skills.jobs.approve(waiting_job_id);
    expect((await use(second, threadId, "send_message", { agent_id })).result).toMatchObject({
      stop_reason: "done",
      text: "Heard: paid",
    });
    expect((await first.skills.jobs.list()).filter(({ skill }) => skill === "pay")).toHaveLength(1);
  });

  test("a background subagent's wait for a person is reported, and interrupting it cancels that call", async () => {
    const { first, use } = await replicas(await scriptedModel(obedient));
    const { threadId, result } = await use(first, undefined, "subagent", {
      prompt: '["pay"]',
      run_in_background: true,
    });
    const { waiting_job_id } = (await use(first, threadId, "send_message", { agent_id: result.job_id })).result;
    await use(first, threadId, "interrupt_agent", { agent_id: result.job_id });
    expect((await first.skills.jobs.get(waiting_job_id)).state).toBe("cancelled");
  });

  test("a background subagent waits as a job, which another replica resumes", async () => {
    const { first, second, use } = await replicas(await scriptedModel(obedient));
    const { result } = await use(first, undefined, "subagent", { prompt: '["pay"]', run_in_background: true });
    const job = () => second.skills.jobs.get(result.job_id);
    await eventually(async () => expect((await job()).state).toBe("waiting"));
    await first.skills.close();
    await second.skills.jobs.approve((await job()).waitsFor);
    expect((await second.skills.jobs.get(result.job_id, { waitMs: 9000 })).result.text).toBe("Heard: paid");
  });

  test.each(["its own", "its chat's"])(
    "a waiting subagent ends, and does not restart, when %s thread is deleted",
    async (whose) => {
      const { first, use } = await replicas(await scriptedModel(obedient));
      const { threadId, result } = await use(first, undefined, "subagent", {
        prompt: '["pay"]',
        run_in_background: true,
      });
      await eventually(async () => expect((await first.skills.jobs.get(result.job_id)).state).toBe("waiting"));
      await first.skills.threads.delete(whose === "its own" ? result.agent_id : threadId);
      expect((await first.skills.jobs.get(result.job_id, { waitMs: 9000 })).error.message).toContain("no subagent");
      expect((await first.skills.jobs.list()).map(({ skill, state }) => `${skill} ${state}`)).toEqual([
        "pay cancelled",
        "subagent failed",
      ]);
    },
  );

  test("a fork starts from the thread so far, and is traced to it", async () => {
    const model = await scriptedModel(obedient);
    const { first, use } = await replicas(model);
    const { threadId } = await first.skills.chat("口令是熊猫");
    const { result } = await use(first, threadId, "subagent_fork", { prompt: "Repeat it" });
    expect(saidBy(model.requests.at(-2))).toMatch(/^口令是熊猫.*Repeat it$/s);
    expect((await use(first, threadId, "thread_trace")).result.subagents).toMatchObject([
      { agent_id: result.agent_id, state: "done" },
    ]);
    expect((await first.call("thread_trace", { thread_id: result.agent_id })).result.parent_thread_id).toBe(threadId);
  });
}
