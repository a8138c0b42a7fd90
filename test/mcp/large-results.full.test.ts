import { expect, onTestFinished, test, vi } from "vitest";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { factsOf, mcpClient, textOf } from "../support/mcp.ts";
import { object, project, serve, skill } from "../support/project.ts";
import { KEYS, waitingProject } from "./waiting-suite.ts";

const NOTE = /\n\[Cut after .*call read_result with (\{.*\})\.\]$/;
const readOnArgs = (text) => JSON.parse(NOTE.exec(text)?.[1] ?? "null");

test("a model reads a truncated result to its end", async () => {
  const { call, names, seen } = await mcpClient("2026", (await serve(waitingProject(), KEYS)).as("desk-key"));
  expect(await names()).not.toContain("read_result");
  const first = await call("long");
  const parts = [textOf(first)];
  while (readOnArgs(parts.at(-1))) parts.push(textOf(await call("read_result", readOnArgs(parts.at(-1)))));
  expect(parts.map((part) => part.replace(NOTE, "")).join("")).toBe(first.structuredContent);
  expect(parts.filter((part) => part.length > 8000 || !part.isWellFormed())).toEqual([]);
  expect(seen.changes).toBe(1);
  expect(await names()).toContain("read_result");
});

test("a truncated result can be read only by its caller, for 30 minutes", async () => {
  const served = await serve(waitingProject(), KEYS);
  const [desk, admin] = [await mcpClient("1.x", served.as("desk-key")), await mcpClient("1.x", served.as("admin-key"))];
  const cut = await desk.call("long");
  const [uri] = factsOf(cut).whole;
  expect((await desk.client.readResource({ uri })).contents[0].text).toBe(cut.structuredContent.result);
  await expect(admin.client.readResource({ uri })).rejects.toThrow(/not found/i);
  expect(textOf(await admin.call("read_result", readOnArgs(textOf(cut))))).toMatch(/is gone/);
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 31 * 60_000 });
  onTestFinished(() => void vi.useRealTimers());
  expect(textOf(await desk.call("read_result", readOnArgs(textOf(cut))))).toMatch(/is gone/);
});

test("the agent loop is offered read_result once a result is truncated", async () => {
  const readOn = ({ body }) => {
    const args = readOnArgs(body.messages.at(-1).content);
    return args
      ? calls(toolCall("read_result", args, `call_${args.offset}`))
      : says(body.messages.at(-1).content.slice(-6));
  };
  const model = await scriptedModel(calls(toolCall("long", {})), readOn);
  const served = await serve(waitingProject({}), model.env);
  expect((await served.post("/chat", { message: "What is last?" })).body.text).toBe("4999😀");
  const offers = model.requests.map(({ body }) => body.tools.some((tool) => tool.function.name === "read_result"));
  expect(offers.slice(0, 2)).toEqual([false, true]);
});

const sized = (fields) => skill("sized", { entry: "a.mjs", parameters: object({ n: { type: "integer" } }), ...fields });
const sizedProject = (fields) =>
  project([sized(fields)], { "a.mjs": "export const run = ({ n }) => ({ text: 'x'.repeat(n) })" });

test.each(["1.x", "2026"])(
  "stdio carries a result whole up to its limit, and stays open past it for %s",
  async (kind) => {
    const { call, seen } = await mcpClient(kind, ["--registry", sizedProject().registry]);
    expect((await call("sized", { n: 9_500_000 })).structuredContent.text).toHaveLength(9_500_000);
    const over = await call("sized", { n: 12_000_000 });
    expect(over.structuredContent).toBe(undefined);
    expect(textOf(over)).toMatch(NOTE);
    expect((await call("sized", { n: 1 })).structuredContent).toEqual({ text: "x" });
    expect(seen.errors).toEqual([]);
  },
);

test("a setting keeps 600,000 characters from a client that prefers structured content", async () => {
  const { call } = await mcpClient("1.x", await serve(sizedProject(), { SKILLS_MCP_RESULT_BYTES: "20000" }));
  const result = await call("sized", { n: 600_000 });
  expect(JSON.stringify(result).length).toBeLessThan(20_000);
  expect(result.isError).toBe(undefined);
});

test("when a result required by its schema is too large to send, the error says that the call has run", async () => {
  const served = await serve(sizedProject({ returns: object({}) }), { SKILLS_MCP_RESULT_BYTES: "20000" });
  const { call, list } = await mcpClient("1.x", served);
  await list();
  expect(textOf(await call("sized", { n: 600_000 }))).toContain("The call has run");
});
