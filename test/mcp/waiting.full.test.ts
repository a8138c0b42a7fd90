import { describe, expect, test } from "vitest";
import { factsOf, mcpClient, textOf } from "../support/mcp.ts";
import { eventually, serve, skill } from "../support/project.ts";
import { decide, KEYS, RECORDS, taskClient, waitingProject } from "./waiting-suite.ts";

const withKeys = () => serve(waitingProject(), KEYS);
const fillIn = ({ requestedSchema }) => ({
  action: "accept",
  content: { answer: requestedSchema.properties.answer.enum?.at(-1) ?? "3" },
});

describe("a client with neither tasks nor forms", () => {
  test.each(["1.x", "2025", "2026"])("%s is told what to do, and gets the result of an approval", async (kind) => {
    const served = await withKeys();
    const { list, call } = await mcpClient(kind, served.as("desk-key"));
    const [listed] = await list();
    expect(listed.description).toMatch(/approv/);
    expect(listed._meta).toHaveProperty(["skill-dispatcher/approval"]);
    const held = await call("refund", { amount: 5 });
    const { id } = factsOf(held).job;
    expect(held.isError).toBe(true);
    expect(textOf(held)).toContain(`call wait_for_job with {"id":"${id}","poll":true}`);
    expect(factsOf(await call("wait_for_job", { id, seconds: 0 })).error.code).toBe("APPROVAL_REQUIRED");
    await decide(served, id);
    expect((await call("wait_for_job", { id })).structuredContent).toEqual({ refunded: 5 });
    expect(served.read("refunds")).toBe("5\n");
  });

  test("reads the reason for a denial", async () => {
    const served = await withKeys();
    const { call } = await mcpClient("1.x", served.as("desk-key"));
    const { id } = factsOf(await call("refund", { amount: 5 })).job;
    await decide(served, id, "deny", { reason: "超出期限" });
    expect(textOf(await call("wait_for_job", { id }))).toMatch(/DENIED.*超出期限/s);
  });

  test("passes on its user's answers, and a duplicate does not answer the next question", async () => {
    const { call } = await mcpClient("1.x", (await withKeys()).as("desk-key"));
    const asked = await call("order");
    const reply = (to, answer) => call("wait_for_job", { ...JSON.parse(/\{.*\}/.exec(textOf(to))[0]), answer });
    expect(textOf(asked)).toContain("哪种颜色？ (红 / 蓝)");
    const next = await reply(asked, "红");
    expect(textOf(await reply(asked, "红"))).toContain("How many?");
    expect(textOf(await reply(next, "2"))).toBe("红 × 2");
  });

  test("waits for a job in search mode", async () => {
    const served = await serve(waitingProject(), { ...KEYS, SKILLS_MCP_SEARCH: "true" });
    const { call, names } = await mcpClient("1.x", served.as("desk-key"));
    expect(await names()).toEqual(["find_skills", "call_skill", "wait_for_job"]);
    const { id } = factsOf(await call("call_skill", { name: "refund", args: { amount: 5 } })).job;
    await decide(served, id);
    expect((await call("wait_for_job", { id })).structuredContent).toEqual({ refunded: 5 });
  });
});

describe("wait_for_job", () => {
  test("answers the Python SDK's client before the Agents SDK gives up, and goes on waiting for others", async () => {
    const served = await withKeys();
    const desk = served.as("desk-key");
    const onForm = () => ({ action: "decline" });
    const [python, ...others] = await Promise.all([
      mcpClient("2026", desk, { name: "mcp" }),
      mcpClient("2026", desk, { name: "mcp", onForm }),
      mcpClient("2026", desk),
      mcpClient("1.x", desk),
    ]);
    const { id } = factsOf(await python.call("refund", { amount: 5 })).job;
    const patient = others.map(({ call }) => call("wait_for_job", { id }));
    const params = { name: "wait_for_job", arguments: { id } };
    const [modern, legacy] = await Promise.all([
      python.call("wait_for_job", { id, seconds: 50 }, { timeout: 10_000 }),
      desk.post("/mcp", { jsonrpc: "2.0", id: 1, method: "tools/call", params }, { "user-agent": "python-httpx/0.28" }),
    ]);
    expect(factsOf(modern).error.code).toBe("APPROVAL_REQUIRED");
    expect(legacy.text).toContain("APPROVAL_REQUIRED");
    await decide(served, id);
    for (const { structuredContent } of await Promise.all(patient)) expect(structuredContent).toEqual({ refunded: 5 });
  });

  test("with poll, an open job is no error and has no result, and a denial is still an error", async () => {
    const served = await withKeys();
    const { call } = await mcpClient("1.x", served.as("desk-key"));
    const { id } = factsOf(await call("refund", { amount: 5 })).job;
    const open = await call("wait_for_job", { id, poll: true, seconds: 0 });
    expect([open.isError, open.structuredContent, factsOf(open).ok]).toEqual([false, undefined, false]);
    expect(textOf(open)).toContain('"refund" has not run');
    await decide(served, id, "deny");
    expect((await call("wait_for_job", { id, poll: true })).isError).toBe(true);
  });

  test("is listed only in a scope that needs it", async () => {
    const scopes = { plain: { allow: ["long"] }, asking: { allow: ["order"] } };
    const clients = [
      { name: "desk", keyEnv: "DESK", scope: "plain" },
      { name: "shop", keyEnv: "SHOP", scope: "asking" },
    ];
    const served = await serve(waitingProject({ scopes, clients }), KEYS);
    expect(await (await mcpClient("2026", served.as("desk-key"))).names()).toEqual(["long"]);
    expect(await (await mcpClient("2026", served.as("shop-key"))).names()).toEqual(["order", "wait_for_job"]);
  });

  test("is shadowed by a skill of that name", async () => {
    const served = await serve(
      waitingProject({ skills: [RECORDS[0], skill("wait_for_job", { entry: "a.mjs:long" })] }),
    );
    const { call, names } = await mcpClient("2026", served);
    expect(await names()).toEqual(["refund", "wait_for_job"]);
    expect(textOf(await call("refund", { amount: 5 }))).not.toContain("wait_for_job");
    expect(textOf(await call("wait_for_job"))).toMatch(/^0😀/);
  });
});

describe("forms", () => {
  test.each([
    ["1.x", "stdio"],
    ["2025", "stdio"],
    ["2026", "stdio"],
    ["2026", "HTTP"],
  ])("ask the user of the %s client over %s", async (kind, transport) => {
    const place = waitingProject({});
    const target = transport === "HTTP" ? await serve(place) : ["--registry", place.registry];
    const { call } = await mcpClient(kind, target, { onForm: fillIn });
    expect(textOf(await call("order"))).toBe("蓝 × 3");
  });

  test("accept free text that matches no option", async () => {
    const onForm = () => ({ action: "accept", content: { answer: "红", other: "绿" } });
    const { call } = await mcpClient("2026", await serve(waitingProject({})), { onForm });
    expect(textOf(await call("order"))).toMatch(/^绿/);
  });

  test("cancel the job when the user declines", async () => {
    const served = await serve(waitingProject({}));
    const { call } = await mcpClient("2026", served, { onForm: () => ({ action: "decline" }) });
    expect(textOf(await call("order"))).toMatch(/CANCELLED/);
    expect((await served.get("/jobs")).body.jobs).toMatchObject([{ state: "cancelled" }]);
  });
});

describe("tasks", () => {
  test("carry long work, with its progress", async () => {
    const served = await withKeys();
    const { start, tasks } = await taskClient(served.as("desk-key"));
    const { taskId } = await start("report");
    await eventually(async () => expect((await tasks.get(taskId)).statusMessage).toBe("half"));
    served.write("release", "");
    expect(textOf((await tasks.waitFor(taskId)).result)).toBe("done");
    expect(await start("long")).toBe(undefined);
  });

  test("carry questions, and an answer that is sent twice answers only one", async () => {
    const { start, tasks } = await taskClient((await withKeys()).as("desk-key"), fillIn);
    const { taskId } = await start("order");
    const sent = [];
    async function onUpdate({ inputRequests = {} }) {
      for (const [key, { params }] of Object.entries(inputRequests)) sent.push({ [key]: fillIn(params) });
      for (const responses of sent) await tasks.update(taskId, responses);
    }
    expect(textOf((await tasks.waitFor(taskId, { onUpdate })).result)).toBe("蓝 × 3");
  });

  test("can be cancelled, and can then not be approved", async () => {
    const served = await withKeys();
    const { start, tasks } = await taskClient(served.as("desk-key"));
    const { taskId } = await start("refund", { amount: 5 });
    await tasks.cancel(taskId);
    expect((await tasks.get(taskId)).status).toBe("cancelled");
    expect((await decide(served, taskId)).status).toBe(409);
  });
});

test("not even an admin approves their own call over MCP", async () => {
  const served = await withKeys();
  const { start, tasks, call } = await taskClient(served.as("admin-key"), fillIn);
  const { taskId, lastUpdatedAt } = await start("refund", { amount: 5 });
  await tasks.update(taskId, {
    [`answer_${Date.parse(lastUpdatedAt)}`]: { action: "accept", content: { answer: "yes" } },
  });
  await tasks.callTool({ name: "wait_for_job", arguments: { id: taskId, answer: "yes", seconds: 0 } });
  expect((await served.as("admin-key").get(`/jobs/${taskId}`)).body.job.state).toBe("awaiting_approval");
  expect(factsOf(await call("wait_for_job", { id: "none" })).error.code).toBe("NOT_FOUND");
});

test.each(["shop-key", "admin-key"])("another caller's job is hidden from %s over MCP", async (key) => {
  const served = await withKeys();
  const { taskId } = await (await taskClient(served.as("desk-key"), fillIn)).start("order");
  const { tasks, call } = await taskClient(served.as(key), fillIn);
  for (const attempt of [() => tasks.get(taskId), () => tasks.update(taskId, {}), () => tasks.cancel(taskId)])
    await expect(attempt()).rejects.toThrow(/no job/);
  expect(factsOf(await call("wait_for_job", { id: taskId, answer: "红" })).error.code).toBe("NOT_FOUND");
});

test.each(["1.x", "2026"])("the manifest's instructions reach the %s client", async (kind) => {
  const { client } = await mcpClient(kind, await serve(waitingProject({ instructions: "退款前先查订单。" })));
  expect(client.getInstructions()).toBe("退款前先查订单。");
});
