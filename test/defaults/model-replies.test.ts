import { expect, test } from "vitest";
import { calls, mockServer, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { listen } from "../support/events.ts";
import { eventually, open, project, serve, skill, spawnServer } from "../support/project.ts";
import { effectsIn, FILES, handler, outcomeOf } from "./support.ts";

const records = [
  handler("send"),
  skill("clerk", { agent: { instructions: "Help." } }),
  skill("summary", { entry: "b.mjs" }),
];
const files = {
  ...FILES,
  "b.mjs": "export const run = (_, { llm }) => llm.complete({ messages: [{ role: 'user', content: 'Hi' }] })",
};

test.each(["insufficient_system_resource", "never_heard_of"])(
  "a reply that ends with %s is treated as truncated on every surface",
  async (finish_reason) => {
    const model = await scriptedModel({ ...calls(toolCall("send", {})), content: "The total is", finish_reason });
    const served = await serve(project(records, files), model.env);
    for (const path of ["/chat", "/route"])
      expect((await served.post(path, { message: "Hi" })).body.stopReason).toBe("incomplete");
    const completion = await served.post("/v1/chat/completions", {
      model: "skills",
      messages: [{ role: "user", content: "Hi" }],
    });
    expect(completion.body.choices[0].finish_reason).toBe("length");
    expect(outcomeOf(await served.call("clerk", { message: "Hi" }))).toBe("SKILL_ERROR");
    expect(outcomeOf(await served.call("summary"))).toBe("LLM_ERROR");
    expect(effectsIn(served)).toEqual([]);
  },
);

test("other servers' finish reasons for a complete reply are not treated as truncation", async () => {
  const reasons = ["STOP", "end_turn", "eos", "stop_sequence"];
  const model = await scriptedModel(...reasons.map((finish_reason) => ({ ...says("Hi"), finish_reason })));
  const { skills } = await open(project([]), model.env);
  for (const reason of reasons) expect((await skills.chat("Hi")).stopReason, reason).toBe("done");
});

test("a response that is not completed is treated as truncated", async () => {
  const output = [{ type: "message", content: [{ type: "output_text", text: "The total is" }] }];
  const { url } = await mockServer(() => ({ status: "cancelled", output }));
  const { skills } = await open(project([]), { LLM_BASE_URL: url, LLM_MODEL: "m", LLM_API: "responses" });
  expect((await skills.chat("Hi")).stopReason).toBe("incomplete");
});

test("/route says so when it drops the calls past its limit", async () => {
  const model = await scriptedModel(calls(...Array.from({ length: 33 }, (_, n) => toolCall("send", { n }, `c${n}`))));
  const { skills } = await open(project(records, files), model.env);
  expect(await skills.route({ message: "Send", execute: false })).toMatchObject({
    calls: { length: 32 },
    stopReason: "incomplete",
  });
});

test.each([
  ["is kept, as cancelled", "200", "cancelled", "答案是"],
  ["may end within the grace period", "20000", "done", "答案是 42"],
])("a streamed answer in progress at SIGTERM %s", async (_, graceMs, stopReason, text) => {
  const chunk = (content, finish_reason) =>
    `data: ${JSON.stringify({ choices: [{ delta: { content }, finish_reason }] })}\n\n`;
  let reply;
  const model = await scriptedModel((_request, response) => {
    reply = response.setHeader("content-type", "text/event-stream");
    reply.write(chunk("答案是"));
  });
  const place = project([]);
  const served = await spawnServer(place, { ...model.env, LLM_TOOL_MODE: "native", SKILLS_SHUTDOWN_MS: graceMs });
  const stream = await listen(served, "/chat", { message: "Hi" });
  await eventually(() => expect(stream.of("text")).toHaveLength(1));
  served.child.kill("SIGTERM");
  await eventually(() => expect(served.output.text).toContain("Finishing"));
  if (stopReason === "done") reply.end(chunk(" 42", "stop"));
  await Promise.all([stream.ended, served.exited]);
  expect(stream.events.at(-1).data).toMatchObject({ type: "done", stopReason, text });
  const { messages } = await (await open(place)).skills.threads.get(stream.of("start")[0].threadId);
  expect(messages.at(-1).content).toBe(text);
});
