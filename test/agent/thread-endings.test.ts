import { expect, test } from "vitest";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { open } from "../support/project.ts";
import { acting, flow, signal, workflows } from "../workflows/support.ts";

const start = async (...replies) => {
  const model = await scriptedModel(...replies);
  const place = workflows([acting("refund", { approval: true }), flow([signal("picked")])]);
  return { model, ...(await open(place, model.env)) };
};

test("deleting a thread cancels what waits for a person, from any turn, and leaves an order that is under way", async () => {
  const refund = (tag) => calls(toolCall("refund", { tag }, tag));
  const { skills } = await start(calls(toolCall("flow", {})), refund("a"), refund("b"));
  const { threadId } = await skills.chat("Order, then refund");
  await skills.chat({ threadId, message: "And another" });
  await skills.threads.delete(threadId);
  const states = (await skills.jobs.list()).map(({ skill, state }) => `${skill} ${state}`);
  expect(states.sort()).toEqual(["flow waiting", "refund cancelled", "refund cancelled"]);
});

test("an answer that its model cut off says so in the thread, and is resumed", async () => {
  const { skills, model } = await start({ content: "从前", finish_reason: "length" }, says("有座山"));
  const { threadId } = await skills.chat("讲个故事");
  expect((await skills.threads.get(threadId)).messages[1]).toMatchObject({ isStopped: true, stopReason: "length" });
  expect((await skills.chat({ threadId })).text).toBe("有座山");
  expect(model.requests[1].body.messages).toContainEqual({ role: "assistant", content: "从前" });
});

test("an empty answer is asked for again when its thread is resumed", async () => {
  const { skills, model } = await start(says(""), says("你好"));
  const { threadId } = await skills.chat("Hi");
  expect((await skills.chat({ threadId })).text).toBe("你好");
  expect(model.requests[1].body.messages).toEqual(model.requests[0].body.messages);
});
