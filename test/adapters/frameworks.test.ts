import { convertToOpenAITool } from "@langchain/core/utils/function_calling";
import { generateText, stepCountIs } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { expect, test } from "vitest";
import { toAiSdkTools } from "../../dist/ai-sdk.js";
import { toLangChainTools } from "../../dist/langchain.js";
import { serveStarter } from "../support/project.ts";

const args = { amount: "100", from_currency: "CNY", to_currency: "USD" };

test("LangChain lists and calls skills", async () => {
  const { skills } = await serveStarter();
  const tools = toLangChainTools(skills);
  expect(tools.map((tool) => convertToOpenAITool(tool))).toEqual(skills.tools("openai"));
  const message = await tools[0].invoke({ type: "tool_call", id: "1", name: tools[0].name, args });
  expect(message).toMatchObject({
    content: '{"result":14,"rate":0.14}',
    tool_call_id: "1",
    artifact: { ok: true, result: { result: 14 } },
  });
});

test("the AI SDK lists and calls skills, and its model reads a failure", async () => {
  const { skills } = await serveStarter();
  const call = (toolCallId, input) => ({
    type: "tool-call",
    toolCallId,
    toolName: "currency_convert",
    input: JSON.stringify(input),
  });
  const replies = [[call("1", args), call("2", {})], [{ type: "text", text: "14" }]];
  const usage = { inputTokens: {}, outputTokens: {} };
  const model = new MockLanguageModelV3({
    doGenerate: async () => ({ content: replies.shift(), finishReason: { unified: "stop" }, usage, warnings: [] }),
  });
  const { steps } = await generateText({ model, prompt: "hi", tools: toAiSdkTools(skills), stopWhen: stepCountIs(3) });
  expect(steps[0].toolResults[0].output.result).toEqual({ result: 14, rate: 0.14 });
  expect(model.doGenerateCalls[0].tools.map(({ name }) => name)).toEqual(skills.list().map(({ name }) => name));
  expect(model.doGenerateCalls[1].prompt.at(-1).content.map(({ output }) => output)).toEqual([
    { type: "text", value: '{"result":14,"rate":0.14}' },
    { type: "error-text", value: expect.stringContaining("INVALID_ARGS") },
  ]);
});
