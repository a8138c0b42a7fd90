import { describe, expect, test } from "vitest";
import { says } from "../support/endpoints.ts";
import { mcpClient, textOf } from "../support/mcp.ts";
import { eventually, object, skill } from "../support/project.ts";
import { calling, relaying, support, supportDesk } from "./support-desk.ts";

const HELP = { message: "帮我查订单" };
const waitingJob = ({ skills }) =>
  eventually(async () => (await skills.jobs.list({ state: "awaiting_approval" }))[0].id);

describe("an agent as a skill", () => {
  test("has its own instructions, model and skills, whatever its caller's scope hides", async () => {
    const served = await supportDesk(relaying("orders_find"), {
      agents: [support({}, { model: "small" })],
      env: { SKILLS_SYSTEM_PROMPT: "Be brief." },
    });
    expect(await served.skills.check()).toEqual([]);
    expect((await served.desk.call("support", HELP)).result).toBe('It gave {"total":5}');
    expect(served.bodies()[0]).toMatchObject({
      model: "small",
      messages: [
        { role: "system", content: "Be brief.\n\n你是客服。" },
        { role: "user", content: HELP.message },
      ],
    });
    expect(served.offered(0)).toEqual(["orders_find", "orders_note", "orders_refund"]);
    expect((await served.desk.get("/skills/support")).text).not.toContain("客服");
    expect(textOf(await (await mcpClient("1.x", served.desk)).call("support", HELP))).toBe('It gave {"total":5}');
  });

  test("cannot call a skill outside its list", async () => {
    const { admin } = await supportDesk(relaying("payroll"));
    expect((await admin.call("support", HELP)).result).toMatch(/UNKNOWN_TOOL/);
  });

  test("with no skills of its own, uses its caller's skills except itself", async () => {
    const agents = [support({}, { skills: undefined }), skill("support_faq", { entry: "a.mjs:find" })];
    const served = await supportDesk(says("ok"), { agents });
    await served.desk.call("support", HELP);
    expect(served.offered(0)).toEqual(["support_faq"]);
  });

  test("stops at its step cap, and says so", async () => {
    const { desk, bodies } = await supportDesk(calling("orders_find"), { agents: [support({}, { maxSteps: 2 })] });
    expect((await desk.call("support", HELP)).error).toMatchObject({
      code: "SKILL_ERROR",
      message: expect.stringContaining("all its steps"),
    });
    expect(bodies()).toHaveLength(2);
  });

  test("agents that call each other stop three deep", async () => {
    const agents = ["support", "support2"].map((name) => support({ name }, { skills: ["support*"] }));
    const step = (request) => relaying(request.body.tools[0].function.name)(request);
    expect((await (await supportDesk(step, { agents })).desk.call("support", HELP)).result).toMatch(/nested 3 deep/);
  });

  const typed = support({
    parameters: object({ id: { type: "integer" } }, ["id"]),
    returns: object({ total: { type: "number" } }, ["total"]),
  });

  test.each([
    [[says('{"total":5}')], { result: { total: 5 } }],
    [[says('Here:\n```json\n{"total":"5"}\n```')], { result: { total: 5 } }],
    [[says("It is five."), says('{"total":5}')], { result: { total: 5 } }],
    [[says("It is five.")], { error: { code: "INVALID_OUTPUT" } }],
  ])("takes its parameters and meets its returns: %j", async (steps, expected) => {
    const { desk, bodies } = await supportDesk(steps, { agents: [typed] });
    expect(await desk.call("support", { id: 7 })).toMatchObject(expected);
    expect(bodies()[0].messages[1].content).toBe('{"id":7}');
  });

  test("check names a pattern that matches nothing", async () => {
    const { skills } = await supportDesk([], { agents: [support({}, { skills: ["order_find"] })] });
    expect(await skills.check()).toMatchObject([{ message: expect.stringContaining('Did you mean "orders_find"') }]);
  });
});

describe("approval", () => {
  test("a direct call stops with the job, which outlasts a reload and runs once", async () => {
    const served = await supportDesk(relaying("orders_refund"));
    const { error, job } = await served.desk.call("support", HELP);
    expect({ code: error.code, skill: job.skill, effects: served.read("effects") }).toEqual({
      code: "APPROVAL_REQUIRED",
      skill: "orders_refund",
      effects: "",
    });
    await served.skills.reload();
    await served.skills.jobs.approve(job.id);
    expect((await served.desk.get(`/jobs/${job.id}?wait=15`)).body.job.result).toBe("refunded");
    expect(served.read("effects")).toBe("x");
  });

  test("an MCP client is told that the agent has stopped", async () => {
    const { call } = await mcpClient("1.x", (await supportDesk(relaying("orders_refund"))).desk);
    expect(textOf(await call("support", HELP))).toMatch(/wait_for_job.*"support" has stopped at that call/s);
  });

  test("an MCP client with forms is not given an inner call's result as the agent's", async () => {
    const asking = skill("orders_ask", { entry: "a.mjs:ask" });
    const { desk } = await supportDesk(relaying("orders_ask"), { agents: [support(), asking] });
    const { call } = await mcpClient("2026", desk, {
      onForm: () => ({ action: "accept", content: { answer: "Yes" } }),
    });
    expect(textOf(await call("support", HELP))).toMatch(/INPUT_REQUIRED.*"support" has stopped at that call/s);
  });

  test("after a side effect, the error does not promise that nothing ran", async () => {
    const { desk } = await supportDesk([calling("orders_note"), calling("orders_refund")]);
    expect(await desk.call("support", HELP)).toMatchObject({
      error: { code: "SKILL_ERROR" },
      job: { state: "awaiting_approval" },
    });
  });

  test("an agent's job releases its slot to the call that it waits for", async () => {
    const served = await supportDesk(relaying("orders_refund"), { env: { SKILLS_JOB_CONCURRENCY: "1" } });
    const { job } = await served.desk.call("support", HELP, { prefer: "respond-async" });
    await served.skills.jobs.approve(await waitingJob(served));
    expect((await served.desk.get(`/jobs/${job.id}?wait=15`)).body.job.result).toBe("It gave refunded");
  });

  test("cancelling an agent's job cancels the call that it waits for", async () => {
    const served = await supportDesk(relaying("orders_refund"));
    const { job } = await served.desk.call("support", HELP, { prefer: "respond-async" });
    const inner = await waitingJob(served);
    await served.skills.jobs.cancel(job.id);
    await eventually(async () => expect((await served.skills.jobs.get(inner)).state).toBe("cancelled"));
  });

  test("cancelling an agent's job leaves a waiting call that it only joined", async () => {
    const served = await supportDesk(relaying("orders_refund"));
    const earlier = (await served.desk.call("support", HELP)).job;
    const { job } = await served.desk.call("support", HELP, { prefer: "respond-async" });
    const refunds = () => served.callLog().filter((line) => line.skill === "orders_refund");
    await eventually(() => expect(refunds()).toHaveLength(2));
    await served.skills.jobs.cancel(job.id);
    await served.skills.jobs.approve(earlier.id);
    expect((await served.skills.jobs.get(earlier.id, { waitMs: 15_000 })).result).toBe("refunded");
  });

  test("the caller of an agent that stopped halfway is never told that it did nothing, or that it finished", async () => {
    const agents = [support(), support({ name: "support_outer" }, { skills: ["support"] })];
    const halfway = ["support", "orders_note", "orders_refund"].map(calling);
    const served = await supportDesk([...halfway, ...halfway, says("ok")], { agents });
    expect((await served.desk.call("support_outer", HELP)).error.code).toBe("SKILL_ERROR");
    const { threadId, job } = (await served.desk.post("/chat", HELP)).body;
    await served.skills.jobs.approve(job.id);
    await served.desk.post("/chat", { threadId });
    expect(served.bodies().at(-1).messages.at(-1).content).toMatch(/"support" stopped at its call.*given: refunded/);
  });

  test("an agent that was itself approved waits for each of its calls, and resumes", async () => {
    const served = await supportDesk(relaying("orders_refund"), { agents: [support({ approval: true })] });
    const { job } = await served.desk.call("support", HELP);
    expect(served.bodies()).toEqual([]);
    await served.skills.jobs.approve(job.id);
    const inner = await waitingJob(served);
    expect(served.read("effects")).toBe("");
    await served.skills.jobs.approve(inner);
    expect((await served.desk.get(`/jobs/${job.id}?wait=15`)).body.job.result).toBe("It gave refunded");
  });
});

describe("/chat with an agent", () => {
  const chat = async (who, request) => (await who.post("/chat", request)).body;

  test("a thread remembers its agent, through a pause too", async () => {
    const served = await supportDesk(relaying("orders_refund"));
    const { threadId, stopReason, job } = await chat(served.desk, { ...HELP, agent: "support" });
    expect(stopReason).toBe("awaiting_approval");
    await served.skills.jobs.approve(job.id);
    expect(await chat(served.desk, { threadId })).toMatchObject({ agent: "support", text: "It gave refunded" });
    await chat(served.desk, { threadId, message: "再来" });
    expect(served.bodies().at(-1).messages[0].content).toBe("你是客服。");
    expect((await served.desk.get(`/threads/${threadId}`)).body.thread.agent).toBe("support");
  });

  test.each([
    ["none-key", "support", "UNKNOWN_TOOL"],
    ["admin-key", "payroll", "UNKNOWN_TOOL"],
    ["admin-key", "support_typed", "INVALID_REQUEST"],
  ])("%s cannot chat with %s, and no thread is created", async (key, agent, code) => {
    const agents = [support(), support({ name: "support_typed", parameters: object({ id: {} }, ["id"]) })];
    const who = (await supportDesk([], { agents })).as(key);
    expect((await chat(who, { ...HELP, agent })).error.code).toBe(code);
    expect((await who.get("/threads")).body.threads).toEqual([]);
  });

  test("the agent's own hooks and rate limit apply", async () => {
    const agents = [support({ rateLimit: { calls: 1, perSeconds: 3600 } })];
    const { desk } = await supportDesk(says("ok"), { agents, hooks: [{ entry: "a.mjs:shout", skills: ["support"] }] });
    expect((await chat(desk, { ...HELP, agent: "support" })).text).toBe("OK");
    expect((await chat(desk, { ...HELP, agent: "support" })).error.code).toBe("RATE_LIMITED");
  });

  test("an unfinished answer does not slip past a hook", async () => {
    const hooks = [{ entry: "a.mjs:shout", skills: ["support"] }];
    const { desk } = await supportDesk({ content: "private", finish_reason: "length" }, { hooks });
    expect(await chat(desk, { ...HELP, agent: "support" })).toMatchObject({ stopReason: "length", text: "" });
  });

  test("agent: null switches a thread back to the default loop", async () => {
    const { desk, offered } = await supportDesk(says("ok"));
    const { threadId } = await chat(desk, { ...HELP, agent: "support" });
    await chat(desk, { ...HELP, threadId, agent: null });
    await chat(desk, { ...HELP, threadId });
    expect(offered(-1)).toEqual(["support"]);
  });

  test("an agent's own approval and deadline apply", async () => {
    const agents = [support({ approval: true }), support({ name: "support_slow", timeoutMs: 200 })];
    const { desk } = await supportDesk(() => undefined, { agents });
    expect((await chat(desk, { ...HELP, agent: "support" })).error.code).toBe("FORBIDDEN");
    expect((await chat(desk, { ...HELP, agent: "support_slow" })).stopReason).toBe("timeout");
  });
});

test("tokens are logged and counted for each caller and agent", async () => {
  const served = await supportDesk({ content: "ok", usage: { prompt_tokens: 700, completion_tokens: 7 } });
  await served.desk.call("support", HELP);
  await served.desk.post("/chat", { ...HELP, agent: "support" });
  await served.skills.route("hi", { caller: { name: '李"四\n' } });
  const { text } = await served.admin.get("/metrics");
  expect(text).toContain('skills_caller_tokens_total{caller="desk",agent="support",kind="input"} 1400\n');
  expect(text).toContain('skills_caller_tokens_total{caller="李\\"四\\n",agent="",kind="output"} 7\n');
  const first = await eventually(() => JSON.parse(served.read(".data/usage/tokens-000001.jsonl").split("\n")[0]));
  expect(first).toMatchObject({
    caller: "desk",
    agent: "support",
    model: "scripted",
    inputTokens: 700,
    outputTokens: 7,
  });
});
