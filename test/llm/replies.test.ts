import fc from "fast-check";
import { expect, test } from "vitest";
import { ThinkingFilter } from "../../src/llm/thinking.ts";
import { calls, mockServer, says, scriptedModel, sendEvents, toolCall } from "../support/endpoints.ts";
import { ANY_ARGS, open, project, skill } from "../support/project.ts";

async function withModel(steps, env = {}) {
  const model = await scriptedModel(...steps);
  const { skills } = await open(project([]), { ...model.env, ...env });
  for (const name of ["echo", "other"]) skills.register(skill(name, { parameters: ANY_ARGS, run: (args) => args }));
  const pieces = [];
  const chat = (request) => skills.chat(request, { onEvent: ({ type, text }) => type === "text" && pieces.push(text) });
  return { skills, chat, pieces, requests: model.requests };
}
const chunks = (list) => list.map((delta) => ({ choices: [{ delta }] }));
const deltas =
  (...list) =>
  (_, response) =>
    sendEvents(response, [...chunks(list), { choices: [{ finish_reason: "stop" }] }]);
const piece = (fields, name, args) => ({ tool_calls: [{ ...fields, function: { name, arguments: args } }] });
const refusing = (status, body, headers) => (_, response) =>
  response.writeHead(status, headers).end(JSON.stringify(body));
const A = { index: 0, id: "a" };

test.each([
  ["whole arguments twice", [piece(A, "echo", '{"n":1}'), piece(A, "echo", '{"n":1}')], [{ n: 1 }]],
  [
    "the same with no name or id",
    [piece(A, "echo", '{"n":1}'), piece({ index: 0 }, undefined, '{"n": 1}')],
    [{ n: 1 }],
  ],
  [
    "pieces and then the whole",
    [piece(A, "echo", '{"n"'), piece(A, "", ":1}"), piece(A, "echo", '{"n":1}')],
    [{ n: 1 }],
  ],
  ["empty arguments and then the real ones", [piece(A, "echo", "{}"), piece({ index: 0 }, "", '{"n":1}')], [{ n: 1 }]],
  ["a name in pieces", [piece(A, "ec", ""), piece({ index: 0 }, "ho", '{"n":1}')], [{ n: 1 }]],
  [
    "a nested object that begins a piece",
    [piece(A, "echo", '{"n":'), piece(A, "echo", '{"m":1}'), piece(A, "", "}")],
    [{ n: { m: 1 } }],
  ],
  ["two calls under one id", [piece(A, "echo", '{"n":1}'), piece(A, "echo", '{"n":2}')], [{ n: 1 }, { n: 2 }]],
  ["two skills under one id", [piece(A, "echo", "{}"), piece(A, "other", "{}")], [{}, {}]],
  ["equal calls with ids of their own", [piece(A, "echo", "{}"), piece({ index: 0, id: "b" }, "echo", "{}")], [{}, {}]],
])("a stream with %s", async (_, pieces, expected) => {
  const { chat } = await withModel([deltas(...pieces), says("ok")]);
  expect((await chat("hi")).calls.map(({ result }) => result)).toEqual(expected);
});

test("thinking is in neither the answer nor its stream", async () => {
  const { skills, chat, pieces } = await withModel([says("<think>a long plan</think>\n\nhello")]);
  expect((await chat("hi")).text).toBe("hello");
  expect(pieces.join("")).toBe("hello");
  expect((await skills.route("hi")).text).toBe("hello");
});

test.each([
  [" <think>a </thin b</think> 你好 <think>", "你好 <think>"],
  ["<thing> is a tag", "<thing> is a tag"],
  ["<think>never ends", ""],
  [" <thi", " <thi"],
])("%j is %j however it is split into chunks", (text, answer) => {
  const property = fc.property(fc.array(fc.nat(text.length)), (places) => {
    const ends = [0, ...places.sort((a, b) => a - b), text.length];
    const filter = new ThinkingFilter();
    expect(ends.map((end, index) => filter.push(text.slice(end, ends[index + 1] ?? end))).join("") + filter.end()).toBe(
      answer,
    );
  });
  fc.assert(property, { seed: 1 });
});

test("[DONE] ends a stream that has no finish reason, and completes no arguments", async () => {
  const bare =
    (...list) =>
    (_, response) =>
      sendEvents(response, chunks(list));
  const { chat } = await withModel([bare(piece(A, "echo", '{"n":"cu')), bare({ content: "hello" })]);
  expect(await chat("hi")).toMatchObject({
    text: "hello",
    stopReason: "done",
    calls: [{ error: { code: "INVALID_ARGS" } }],
  });
});

test("a content filter is a stop reason, and no call of its reply runs", async () => {
  const { skills, chat } = await withModel([{ ...calls(toolCall("echo", {})), finish_reason: "content_filter" }]);
  for (const result of [await chat("hi"), await skills.route("hi")])
    expect(result).toMatchObject({ stopReason: "content_filter", calls: [] });
});

test.each([
  [400, [{ error: { code: 400, message: "Bad field x" } }], /said: Bad field x$/],
  [400, { message: "余额不足" }, /said: 余额不足$/],
  [422, { detail: [{ msg: "wrong" }] }, /said: .*wrong/],
  [403, { error: { message: "Country, region, or territory not supported" } }, /HTTP 403. It said: Country, region/],
  [
    403,
    { error: { message: "The API key sk-te***cdef is blocked" } },
    /refused the key \(HTTP 403\). Check LLM_API_KEY.$/,
  ],
])("HTTP %i with %j is explained", async (status, body, message) => {
  await expect((await withModel([refusing(status, body)])).chat("hi")).rejects.toThrow(message);
});

test("a 429 is waited out only within the deadline", async () => {
  const busy = (seconds) => refusing(429, { error: { message: "Slow down" } }, { "retry-after": seconds });
  const { chat, requests } = await withModel([busy("0.1"), says("ok"), busy("45")], { LLM_TIMEOUT_MS: "20000" });
  expect((await chat("hi")).text).toBe("ok");
  await expect(chat("hi")).rejects.toMatchObject({
    message: expect.stringMatching(/45 s.*Slow down/),
    extra: { retryAfterSeconds: 45 },
  });
  expect(requests).toHaveLength(3);
});

test("a thread that outgrows the model's context continues with less history, even after a message that can never fit", async () => {
  const tooLong = refusing(400, { error: { message: "Too much", code: "context_length_exceeded" } });
  const step = (request, response) =>
    JSON.stringify(request.body.messages).length > 3000 ? tooLong(request, response) : says("ok");
  const { chat, requests } = await withModel([step]);
  const { threadId } = await chat("first");
  for (const letter of "abcdef") expect((await chat({ threadId, message: letter.repeat(900) })).text).toBe("ok");
  expect(requests.at(-1).body.messages.filter(({ role }) => role === "user").length).toBeGreaterThan(1);
  await expect(chat({ threadId, message: "x".repeat(5000) })).rejects.toThrow("Too much");
  expect((await chat({ threadId, message: "shorter" })).text).toBe("ok");
});

test("streamed reasoning_details go back merged by type and index", async () => {
  const detail = (fields) => ({ reasoning_details: [{ type: "reasoning.text", index: 0, ...fields }] });
  const secret = { type: "reasoning.encrypted", index: 0, data: "e" };
  const first = deltas(
    detail({ text: "a", signature: "" }),
    detail({ text: "b" }),
    detail({ signature: "s" }),
    { reasoning_details: [secret] },
    detail({ index: 1, text: "c" }),
    piece(A, "echo", "{}"),
  );
  const { chat, requests } = await withModel([first, says("ok")]);
  await chat("hi");
  expect(requests[1].body.messages[1].reasoning_details).toEqual([
    { type: "reasoning.text", index: 0, text: "ab", signature: "s" },
    secret,
    { type: "reasoning.text", index: 1, text: "c" },
  ]);
});

test("the Responses API works with a model that does not reason, and commentary stays apart", async () => {
  const message = (phase, text) => ({ type: "message", phase, content: [{ type: "output_text", text }] });
  const output = [message("commentary", "Let me see."), message("final_answer", "hello")];
  const endpoint = await mockServer((request, response) => {
    if (request.body.include)
      return refusing(400, { error: { message: "Not with this model.", param: "include" } })(request, response);
    const events = output.flatMap((item) => [
      { type: "response.output_item.added", item },
      { type: "response.output_text.delta", delta: item.content[0].text },
    ]);
    sendEvents(response, [...events, { type: "response.completed", response: { output } }]);
  });
  const { chat, pieces } = await withModel([], { LLM_API: "responses", LLM_BASE_URL: endpoint.url });
  const { text, threadId } = await chat("hi");
  expect({ text, pieces }).toEqual({ text: "hello", pieces: ["hello"] });
  await chat({ threadId, message: "more" });
  expect(endpoint.requests).toHaveLength(3);
  expect(endpoint.requests[2].body.input.slice(1, 3)).toEqual([
    { role: "assistant", phase: "commentary", content: "Let me see." },
    { role: "assistant", phase: "final_answer", content: "hello" },
  ]);
});

const KIMI_ID = `functions.${"a_long_name_".repeat(4)}:0`;

test("a provider's long id is kept, and one that we make up has nine letters and digits", async () => {
  const { chat, requests } = await withModel([
    calls(toolCall("echo", {}, KIMI_ID), toolCall("other", {}, "")),
    says("ok"),
  ]);
  await chat("hi");
  expect(requests[1].body.messages[1].tool_calls.map(({ id }) => id)).toEqual([
    KIMI_ID,
    expect.stringMatching(/^[a-z\d]{9}$/i),
  ]);
});

test("an endpoint as strict as Mistral's takes a new message after max_steps, with another's ids", async () => {
  function strict(request, response) {
    const { messages } = request.body;
    const refuse = (message) => refusing(400, { object: "error", message })(request, response);
    if (messages.some(({ role }, index) => role === "user" && messages[index - 1]?.role === "tool"))
      return refuse("Unexpected role 'user' after role 'tool'");
    const bad = messages.find(({ tool_call_id: id }) => id && !/^[a-z\d]{9}$/i.test(id));
    return bad ? refuse(`Tool call id was ${bad.tool_call_id} but must have a length of 9.`) : says("ok");
  }
  const { chat } = await withModel([calls(toolCall("echo", {}, KIMI_ID)), strict], { SKILLS_MAX_STEPS: "1" });
  const { threadId, stopReason } = await chat("hi");
  expect(stopReason).toBe("max_steps");
  expect((await chat({ threadId, message: "go on" })).text).toBe("ok");
});

test("an embeddings endpoint that takes 10 texts at once gives hybrid search", async () => {
  const endpoint = await mockServer((request, response) => {
    const { input } = request.body;
    if (input.length > 10) return refusing(400, { error: { message: "batch size is invalid" } })(request, response);
    return { data: input.map((text, index) => ({ index, embedding: [Number(/77|luck/.test(text)), 0.1] })) };
  });
  const records = Array.from({ length: 100 }, (_, index) => skill(`s${index}`, { entry: "a.mjs" }));
  const { skills } = await open(project(records, { "a.mjs": "" }), {
    LLM_EMBEDDING_MODEL: "e",
    LLM_EMBEDDING_BASE_URL: endpoint.url,
  });
  expect(await skills.search("luck", { limit: 1 })).toMatchObject({ ranking: "hybrid", skills: [{ name: "s77" }] });
});

test("empty vectors are neither used nor kept", async () => {
  let vectorOf = () => [];
  const endpoint = await mockServer(({ body: { input } }) => ({
    data: input.map((text, index) => ({ index, embedding: vectorOf(text) })),
  }));
  const place = project([skill("s1", { entry: "a.mjs" }), skill("s77", { entry: "a.mjs" })], { "a.mjs": "" });
  const env = { LLM_EMBEDDING_MODEL: "e", LLM_EMBEDDING_BASE_URL: endpoint.url };
  const first = await open(place, env);
  expect((await first.skills.search("luck")).ranking).toBe("keywords");
  await first.skills.close();

  vectorOf = (text) => [Number(/77|luck/.test(text)), 0.1];
  const { skills } = await open(place, env);
  expect(await skills.search("luck", { limit: 1 })).toMatchObject({ ranking: "hybrid", skills: [{ name: "s77" }] });
});
