import { expect, test } from "vitest";
import { statePlace } from "../jobs/suite.ts";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { listen } from "../support/events.ts";
import { ANY_ARGS, cli, eventually, project, serve, skill } from "../support/project.ts";
import { expectAcceptable, threadSuite } from "./chat-suite.ts";

threadSuite(() => ({}));

async function chatting(steps, env = {}) {
  const model = await scriptedModel(...steps);
  const served = await serve(project([]), { ...model.env, ...env });
  const events = [];
  const run = ({ tag, ms = 0, size }, { signal }) =>
    new Promise((done) => {
      events.push(`+${tag}`);
      signal.onabort = () => events.push(`x${tag}`);
      setTimeout(() => events.push(`-${tag}`) && done(size ? "😀".repeat(size) : tag), ms).unref();
    });
  for (const name of ["read", "write"])
    served.skills.register(skill(name, { parameters: ANY_ARGS, readOnly: name === "read", run }));
  return {
    ...served,
    events,
    requests: model.requests,
    chat: async (body) => (await served.post("/chat", { message: "hi", ...body })).body,
  };
}
const use = (name, tag, more) => toolCall(name, { tag, ...more }, tag);

test("read-only calls overlap, others are barriers, and events are emitted in order", async () => {
  const served = await chatting([
    calls(use("read", "a", { ms: 80 }), use("read", "b"), use("write", "w"), use("nope", "n")),
    says("All done now"),
  ]);
  const stream = await listen(served, "/chat", { message: "hi" });
  await stream.ended;
  expect(served.events.join(" ")).toBe("+a +b -b -a +w -w");
  expect(stream.events.map(({ data }) => data.type).join(" ")).toBe(
    "start usage call call result result call result call result text text usage done",
  );
  const [done] = stream.of("done");
  expect(done).toMatchObject({ text: "All done now", stopReason: "done", usage: { inputTokens: 20_000 } });
  expect(done.calls.map(({ result, error }) => result ?? error.code)).toEqual(["a", "b", "w", "UNKNOWN_TOOL"]);
  expectAcceptable(served.requests[1]);
});

test("toolIds picks the turn's skills, and tools follow the registry in mid-run", async () => {
  const { chat, requests, skills } = await chatting(
    [calls(use("write", "w")), says("1"), says("2"), calls(use("grow", "g")), says("3")],
    { LLM_EXTRA_BODY: '{"tool_choice":"auto"}' },
  );
  expect(await chat({ toolIds: ["read", "typo"] })).toMatchObject({
    calls: [{ error: { code: "UNKNOWN_TOOL" } }],
    unknownToolIds: ["typo"],
  });
  await chat({ toolIds: [] });
  expect(Object.keys(requests[2].body)).toEqual(["model", "messages"]);
  skills.register(
    skill("grow", { parameters: ANY_ARGS, run: () => void skills.register(skill("grown", { run() {} })) }),
  );
  await chat();
  expect(requests.slice(3).map(({ body }) => body.tools.length)).toEqual([3, 4]);
});

test("a run stops at its cap on steps or time", async () => {
  const endless = await chatting([calls(use("read", "a"))], { SKILLS_MAX_STEPS: "3" });
  expect((await endless.chat()).stopReason).toBe("max_steps");
  expect(endless.requests.length).toBe(3);
  expect(new Set(endless.requests[2].body.messages.flatMap(({ tool_call_id }) => tool_call_id ?? [])).size).toBe(2);
  const slow = await chatting([calls(use("write", "a", { ms: 20_000 }), use("write", "b"))], {
    SKILLS_CHAT_TIMEOUT_MS: "1000",
  });
  expect(await slow.chat()).toMatchObject({
    stopReason: "timeout",
    calls: [{ error: { code: "TIMEOUT" } }, { error: { code: "TIMEOUT" } }],
  });
  expect(slow.events).toEqual(["+a", "xa"]);
});

test("hanging up cancels running calls and the model's request", async () => {
  const served = await chatting([calls(use("write", "a", { ms: 20_000 })), () => undefined]);
  for (const [began, stopped] of [
    [() => served.events.length === 1, () => served.events.includes("xa")],
    [() => served.requests.length === 2, () => served.requests[1].closed],
  ]) {
    const stream = await listen(served, "/chat", { message: "hi" });
    await eventually(() => expect(began()).toBe(true));
    stream.hangUp();
    await eventually(() => expect(stopped()).toBe(true));
  }
});

test("long results and histories are truncated, never inside a character or between a call and its result", async () => {
  const step = ({ body }) =>
    body.messages.at(-1).role === "user" ? calls(use("read", "a", { size: 5000 })) : says("ok");
  const { chat, requests } = await chatting([step], {
    SKILLS_HISTORY_LENGTH: "3000",
    SKILLS_MODEL_TEXT_LENGTH: "1001",
  });
  let threadId;
  for (let turn = 0; turn < 5; turn++) ({ threadId } = await chat({ threadId, message: `turn ${turn}` }));
  requests.forEach(expectAcceptable);
  const { messages } = requests.at(-1).body;
  expect(messages[0].content).toBe("turn 3");
  expect(messages.at(-1).content.length <= 1001).toBe(true);
  expect(messages.at(-1).content.isWellFormed()).toBe(true);
});

test("the command chats line by line, and asks before an approved skill runs", async () => {
  const model = await scriptedModel(calls(toolCall("pay", { tag: "paid" })), says("Paid"), says("Bye"));
  const place = statePlace();
  const { code, stdout, stderr } = await cli(["chat", "--registry", place.registry], {
    env: model.env,
    input: "pay up\ny\nthanks\n",
  });
  expect(code).toBe(0);
  expect(stdout).toBe("Paid\nBye\n");
  expect(place.effects()).toEqual(["paid"]);
  expect(model.requests[2].body.messages.length).toBe(5);
  expect(stderr).toContain('Run pay {"tag":"paid"}?');
});

test("the command passes a skill's questions to the person, one after the other", async () => {
  const model = await scriptedModel(calls(toolCall("twice", {})), says("Done"));
  const place = project([skill("twice", { entry: "a.mjs" })], {
    "a.mjs": "export const run = async (_, ctx) => [await ctx.ask('One?'), await ctx.ask('Two?')]",
  });
  await cli(["chat", "go"], { cwd: place.root, env: model.env, input: "甲\n乙\n" });
  expect(model.requests[1].body.messages.at(-1).content).toBe('["甲","乙"]');
});
