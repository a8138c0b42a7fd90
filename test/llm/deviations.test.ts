import { expect, test } from "vitest";
import { calls, mockServer, says, scriptedModel, sendEvents, toolCall } from "../support/endpoints.ts";
import { object, open, project, skill } from "../support/project.ts";

/** A streamed turn whose first reply is `first`. Gives the results of its calls, and the message that was sent back. */
async function turn(first, env = {}, endpoint = undefined) {
  const model = await scriptedModel(first, says("ok"));
  const { skills } = await open(project([]), { ...model.env, ...env, ...(endpoint && { LLM_BASE_URL: endpoint.url }) });
  const parameters = { ...object({ n: { type: "number" }, box: { $ref: "#/$defs/box" } }), $defs: { box: object({}) } };
  skills.register(skill("echo", { parameters, run: (args) => args }));
  const result = await skills.chat("hi", { onEvent() {} });
  const [, echoed, ...answers] = model.requests[1]?.body.messages ?? [];
  expect(answers.map((answer) => answer.tool_call_id)).toEqual(echoed?.tool_calls.map(({ id }) => id) ?? []);
  return {
    ...result,
    results: result.calls.map((call) => call.result ?? call.error.code),
    echoed,
    requests: model.requests,
    skills,
  };
}
const deltas =
  (list, finish_reason = "tool_calls") =>
  (_, response) =>
    sendEvents(response, [...list.map((delta) => ({ choices: [{ delta }] })), { choices: [{ finish_reason }] }]);
const piece = (fields, name, args) => ({ tool_calls: [{ ...fields, function: { name, arguments: args } }] });
const TWO = [{ n: 1 }, { n: 2 }];

test.each([
  ["arguments as an object", deltas([piece({ index: 0, id: "a" }, "echo", { n: 1 })]), [{ n: 1 }]],
  ["empty arguments", calls(toolCall("echo", "")), [{}]],
  ["arguments encoded twice", calls(toolCall("echo", JSON.stringify('{"n":1}'))), [{ n: 1 }]],
  ["a nested object as a string", calls(toolCall("echo", { box: '{"a":1}' })), [{ box: { a: 1 } }]],
  ["arguments that do not parse", calls(toolCall("echo", '{"n":')), ["INVALID_ARGS"]],
  ["empty or overlong ids", calls(toolCall("echo", { n: 1 }, ""), toolCall("echo", { n: 2 }, "x".repeat(201))), TWO],
  [
    "no index",
    deltas([piece({ id: "a" }, "echo", '{"n"'), piece({}, undefined, ":1}"), piece({ id: "b" }, "echo", '{"n":2}')]),
    TWO,
  ],
  ["neither index nor id", deltas([piece({}, "echo", '{"n":1}'), piece({}, "echo", '{"n":2}')]), TWO],
  [
    "index 0 for every call",
    deltas([piece({ index: 0, id: "a" }, "echo", '{"n":1}'), piece({ index: 0, id: "b" }, "echo", '{"n":2}')]),
    TWO,
  ],
  [
    "interleaved calls that repeat their name",
    deltas([
      piece({ index: 0, id: "a" }, "echo", '{"n"'),
      piece({ index: 1, id: "b" }, "echo", '{"n"'),
      piece({ index: 0 }, "echo", ":1}"),
      piece({ index: 1 }, "echo", ":2}"),
    ]),
    TWO,
  ],
  ["stop despite calls", deltas([piece({ index: 0, id: "a" }, "echo", "{}")], "stop"), [{}]],
  [
    "plain JSON instead of a stream",
    (_, response) =>
      response
        .setHeader("content-type", "application/json")
        .end(JSON.stringify({ choices: [{ message: calls(toolCall("echo", {})) }] })),
    [{}],
  ],
])("%s", async (_, first, expected) => {
  const { results, echoed, requests, text } = await turn(first);
  expect(results).toEqual(expected);
  expect(text).toBe("ok");
  expect(echoed.content).toBe("");
  for (const { id, function: call } of echoed.tool_calls) {
    expect(/^.{1,40}$/.test(id)).toBe(true);
    expect(typeof JSON.parse(call.arguments)).toBe("object");
  }
  expect(JSON.stringify(requests[0].body)).not.toMatch(/\$ref|tool_choice/);
});

test("a reply with no calls ends the loop, whatever its finish reason; none run after length", async () => {
  expect(await turn(deltas([{ content: "hm" }]))).toMatchObject({ text: "hm", stopReason: "done", results: [] });
  expect(await turn(deltas([{ refusal: "No." }], "stop"))).toMatchObject({ text: "No." });
  expect(await turn(deltas([piece({ id: "a" }, "echo", "{}")], "length"))).toMatchObject({
    stopReason: "length",
    results: [],
  });
});

test.each(["reasoning_content", "reasoning", "reasoning_text"])(
  "%s and a thought signature go back as they came",
  async (field) => {
    const signature = { extra_content: { google: { thought_signature: "s" } } };
    const first = deltas([
      { [field]: "a" },
      { [field]: "b", reasoning_details: [{ n: 1 }] },
      piece({ index: 0, id: "a" }, "echo", "{}"),
      { tool_calls: [{ index: 0, ...signature }] },
    ]);
    const { echoed, skills, threadId, requests } = await turn(first);
    expect(echoed).toMatchObject({ [field]: "ab", reasoning_details: [{ n: 1 }], tool_calls: [signature] });
    await skills.chat({ threadId, message: "more" });
    expect(requests[2].body.messages[1]).toEqual(echoed);
    expect(Object.keys((await turn(first, { LLM_ECHO_REASONING: "false" })).echoed)).toEqual([
      "role",
      "content",
      "tool_calls",
    ]);
  },
);

test.each([
  '{"name":"echo","arguments":{"n":1}}',
  'Sure.\n<tool_call>\n{"name":"echo","arguments":{"n":1}}\n</tool_call>',
])("a call in the text runs only by opt-in: %s", async (content) => {
  expect((await turn(says(content))).results).toEqual([]);
  expect((await turn(says(content), { LLM_TEXT_CALLS: "true" })).results).toEqual([{ n: 1 }]);
});

test.each([
  [(_, response) => sendEvents(response, [{ choices: [{ delta: { content: "half" } }] }], ""), /broke off/],
  [(_, response) => sendEvents(response, [{ error: { message: "overloaded" } }]), /overloaded/],
  [
    (_, response) => response.setHeader("content-type", "application/json").end('{"error":{"message":"no credit"}}'),
    /no credit/,
  ],
  [
    (_, response) => void response.setHeader("content-type", "text/event-stream").write(": stalls\n\n"),
    /within 1000 ms/,
  ],
])("a stream that fails is an LLM_ERROR: %#", async (first, message) => {
  await expect(turn(first, { LLM_TIMEOUT_MS: "1000" })).rejects.toMatchObject({
    code: "LLM_ERROR",
    message: expect.stringMatching(message),
  });
});

test.each(["application/json", "text/event-stream"])("an endless reply in %s is cut off", async (type) => {
  const endless = (_, response) => {
    const write = () => {
      while (response.write("x".repeat(100_000)));
    };
    response.setHeader("content-type", type).on("drain", write);
    write();
  };
  await expect(turn(endless)).rejects.toMatchObject({
    code: "LLM_ERROR",
    message: expect.stringMatching(/never ends/),
  });
});

test("a server with no Responses API is distinguished from a wrong URL", async () => {
  const missing = (_, response) => response.writeHead(404).end();
  await expect(turn(missing, { LLM_API: "responses" })).rejects.toThrow("set LLM_API=chat");
  await expect(turn(missing)).rejects.toThrow(/dropping \/v1 from LLM_BASE_URL.$/);
});

test("the Responses API serves the same loop, streamed or not", async () => {
  const reasoning = { type: "reasoning", id: "r", encrypted_content: "e", summary: [] };
  const call = { type: "function_call", call_id: "c", name: "echo", arguments: '{"n":1}' };
  const endpoint = await mockServer(({ body }, response) => {
    const isFirst = body.input.at(-1).role === "user";
    const output = isFirst ? [reasoning, call] : [{ type: "message", content: [{ type: "output_text", text: "ok" }] }];
    const whole = { status: "completed", output, usage: { input_tokens: 3, output_tokens: 2 } };
    if (!body.stream) return whole;
    sendEvents(response, [
      { type: "response.created" },
      { type: "response.output_text.delta", delta: "ok" },
      { type: "response.completed", response: whole },
    ]);
  });
  const { results, text, usage, skills } = await turn(says("unused"), { LLM_API: "responses" }, endpoint);
  expect(results).toEqual([{ n: 1 }]);
  expect(text).toBe("ok");
  expect(usage).toEqual({ inputTokens: 6, outputTokens: 4 });
  expect(endpoint.requests[1]).toMatchObject({
    url: "/responses",
    body: {
      store: false,
      tools: [{ type: "function", name: "echo", strict: false }],
      input: [{ role: "user" }, reasoning, call, { type: "function_call_output", call_id: "c", output: '{"n":1}' }],
    },
  });
  expect((await skills.route("hi")).calls).toMatchObject([{ result: { n: 1 } }]);
});
