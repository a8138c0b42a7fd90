import { describe, expect, test } from "vitest";
import { calls, mockServer, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { cli, project, serveStarter } from "../support/project.ts";

const ARGS = { amount: 200, from_currency: "USD", to_currency: "CNY" };
const REQUEST = "帮我把 200 美元换成人民币";
const refusing = (status, message) => (_, response) =>
  response.writeHead(status).end(JSON.stringify({ error: { message } }));

/** A model with no tools, whose server counts the tokens of the messages alone. It tells the steps by their prompts. */
function plainModel({ body: { messages } }, { pick = "currency_convert", args = ARGS, dress = (json) => json } = {}) {
  const prompt = messages.map(({ content }) => content).join();
  const usage = { prompt_tokens: Math.ceil(prompt.length / 4), completion_tokens: 5 };
  const reply = (content) => ({ content, usage });
  const hasResult = prompt.includes('{"result":1430');
  if (prompt.includes('{"name": ')) return reply(dress(JSON.stringify({ name: hasResult ? "none" : pick })));
  if (prompt.includes("JSON Schema")) return reply(dress(JSON.stringify(args)));
  return reply(hasResult ? "1430 元" : "About 380,000 yuan");
}

async function starterWith(steps, env) {
  const model = await scriptedModel(...[steps].flat());
  const served = await serveStarter({ ...model.env, ...env });
  const switches = () => served.logs.filter((line) => line.includes("takes no tools"));
  return { ...served, switches, bodies: () => model.requests.map(({ body }) => body) };
}

describe("LLM_TOOL_MODE=json", () => {
  const inJson = (steps) => starterWith(steps, { LLM_TOOL_MODE: "json" });

  test("picks and then fills, each under a schema", async () => {
    const { skills, bodies } = await inJson((request) => plainModel(request));
    expect((await skills.route(REQUEST)).calls).toMatchObject([{ result: { result: 1430 } }]);
    const [pick, fill] = bodies().map(({ response_format }) => response_format.json_schema.schema);
    expect(pick.properties.name.enum).toEqual([...skills.list().map(({ name }) => name), "none"]);
    expect(Object.keys(fill.properties)).toEqual(Object.keys(ARGS));
    expect(bodies().filter((body) => body.tools)).toEqual([]);
  });

  test("tells the model of the search's first result, where there are too many skills to offer", async () => {
    const { skills, bodies } = await starterWith((request) => plainModel(request), {
      LLM_TOOL_MODE: "json",
      SKILLS_MAX_TOOLS: "3",
    });
    await skills.route(REQUEST);
    expect(bodies()[0].messages.at(-1).content).toContain("A search suggests currency_convert.");
  });

  test("answers in text when no skill fits", async () => {
    const { skills } = await inJson([says('{"name":"none"}'), says("你好")]);
    expect(await skills.route("hi")).toEqual({ calls: [], text: "你好" });
  });

  test("chats with no tool roles, streams only the answer, and counts every request", async () => {
    const { skills, bodies } = await inJson((request) => plainModel(request));
    const pieces = [];
    const result = await skills.chat(REQUEST, { onEvent: ({ type, text }) => type === "text" && pieces.push(text) });
    expect(result).toMatchObject({ text: "1430 元", calls: [{ ok: true }], usage: { outputTokens: 20 } });
    expect(pieces.join("")).toBe("1430 元");
    expect(
      bodies()
        .at(-1)
        .messages.map(({ role }) => role),
    ).toEqual(["user"]);
  });

  test("makes the same call once in a turn", async () => {
    const again = [says('{"name":"currency_convert"}'), says(JSON.stringify(ARGS))];
    const { skills } = await inJson([...again, ...again, says("done")]);
    expect(await skills.chat(REQUEST)).toMatchObject({ text: "done", calls: [{ ok: true }] });
  });

  test("gives the model its violations, and one more try", async () => {
    const picked = says('{"name":"currency_convert"}');
    const { skills, bodies } = await inJson([picked, says('{"amount":200}'), picked, says(JSON.stringify(ARGS))]);
    expect((await skills.route(REQUEST)).calls).toMatchObject([{ result: { result: 1430 } }]);
    expect(bodies()[3].messages.at(-1).content).toContain("/from_currency is required");
  });

  test("falls back to prompt instructions where schemas and temperatures are refused, and stops sending them", async () => {
    const dress = (json) => `Sure:\n\`\`\`json\n${json}\n\`\`\``;
    const { skills, bodies } = await inJson((request, response) => {
      const refused = ["temperature", "response_format"].find((field) => field in request.body);
      return refused ? refusing(400, `${refused} is unavailable`)(request, response) : plainModel(request, { dress });
    });
    expect((await skills.route(REQUEST)).calls).toMatchObject([{ ok: true }]);
    const before = bodies().length;
    expect((await skills.route(REQUEST)).calls).toMatchObject([{ ok: true }]);
    expect(bodies().length - before).toBe(2);
  });

  test("a model that will not pick is an error, and never an answer", async () => {
    await expect((await inJson(says("About 380,000 yuan"))).skills.route(REQUEST)).rejects.toThrow(/did not pick/);
  });

  test("arguments that hit the token limit are no call", async () => {
    const { skills } = await inJson([
      says('{"name":"currency_convert"}'),
      { content: JSON.stringify(ARGS), finish_reason: "length" },
    ]);
    expect(await skills.route(REQUEST)).toEqual({ calls: [], text: "", stopReason: "length" });
  });
});

describe("LLM_TOOL_MODE=auto", () => {
  test("switches to JSON mode, and says so once, when the token count shows that the tools were dropped", async () => {
    const { skills, switches, bodies } = await starterWith((request) => plainModel(request));
    const results = [
      ...(await Promise.all([skills.route(REQUEST), skills.route(REQUEST)])),
      await skills.route(REQUEST),
    ];
    expect(results.map(({ calls }) => calls[0].result.result)).toEqual([1430, 1430, 1430]);
    expect(switches()).toHaveLength(1);
    expect(bodies().filter(({ tools }) => tools)).toHaveLength(2);
  });

  test("keeps an answer that was made up without the tools out of the stream", async () => {
    const { skills } = await starterWith((request) => plainModel(request));
    const pieces = [];
    await skills.chat(REQUEST, { onEvent: ({ type, text }) => type === "text" && pieces.push(text) });
    expect(pieces.join("")).toBe("1430 元");
  });

  test.each([
    [400, "smollm2:latest does not support tools"],
    [400, '"auto" tool choice requires --enable-auto-tool-choice to be set'],
    [404, "No endpoints found that support tool use."],
    [400, "当前模型不支持工具调用"],
  ])("switches to JSON mode after HTTP %i, %s", async (status, message) => {
    const { skills, switches } = await starterWith([refusing(status, message), (request) => plainModel(request)]);
    expect((await skills.route(REQUEST)).calls).toMatchObject([{ ok: true }]);
    expect(switches()).toEqual([expect.stringContaining(message)]);
  });

  test.each([
    ["a reply in text", [{ content: "I have no tools.", usage: { prompt_tokens: 900 } }]],
    ["no count", [{ content: "Hello", usage: undefined }]],
    ["a count too low even for the messages", [{ content: "Hello", usage: { prompt_tokens: 2 } }]],
    [
      "a low count from a model that has made a call",
      [calls(toolCall("currency_convert", ARGS)), (request) => plainModel(request)],
    ],
    [
      "a refusal of one tool's schema",
      [refusing(400, "Invalid schema for function 'x': tools[0] has an unsupported keyword")],
    ],
  ])("stays in native mode after %s", async (_, steps) => {
    const { post, switches, bodies } = await starterWith(steps);
    for (const message of [REQUEST, REQUEST]) await post("/route", { message });
    expect(switches()).toEqual([]);
    expect(bodies().map(({ tools }) => tools.length > 0)).toEqual([true, true]);
  });
});

test("neither a truncated prompt nor one client's option switches the model to JSON mode", async () => {
  const counting = (prompt_tokens) => ({ content: "Hello", usage: { prompt_tokens } });
  const refusal = refusing(400, "Function tools with reasoning_effort are not supported");
  const { skills, post, switches } = await starterWith([counting(4096), counting(1500), refusal]);
  expect((await skills.route("word ".repeat(5000))).text).toBe("Hello");
  const request = { model: "skills", messages: [{ role: "user", content: "hi" }], reasoning_effort: "high" };
  expect((await post("/v1/chat/completions", request)).body.error.message).toContain("reasoning_effort");
  expect(switches()).toEqual([]);
});

test("LLM_TOOL_MODE=native never switches to JSON mode", async () => {
  const { skills } = await starterWith(refusing(400, "It does not support tools"), { LLM_TOOL_MODE: "native" });
  await expect(skills.route(REQUEST)).rejects.toThrow("does not support tools");
});

describe("check --model", () => {
  async function check(step, env) {
    const model = await scriptedModel(step);
    const { code, stdout } = await cli(["check", "--model", "--json"], {
      cwd: project([]).root,
      env: { ...model.env, ...env },
    });
    return { code, ...Object.fromEntries(JSON.parse(stdout).model.map(({ name, state }) => [name, state])) };
  }

  test("a model that has everything", async () => {
    const { url } = await mockServer(() => ({ data: [{ index: 0, embedding: [1, 0] }] }));
    const step = ({ body }) => (body.tools ? calls(toolCall("add", { a: 17, b: 25 })) : says("1, 2, 3, 4, 5"));
    expect(await check(step, { LLM_EMBEDDING_MODEL: "e", LLM_EMBEDDING_BASE_URL: url })).toEqual({
      code: 0,
      key: "ok",
      model: "ok",
      tools: "ok",
      json: "skipped",
      streaming: "ok",
      embeddings: "ok",
    });
  });

  test("a model with no tools passes, unless the mode is native", async () => {
    const step = (request) => plainModel(request, { pick: "add", args: { a: 17, b: 25 } });
    expect(await check(step)).toMatchObject({ code: 0, tools: "absent", json: "ok", embeddings: "skipped" });
    expect(await check(step, { LLM_TOOL_MODE: "native" })).toMatchObject({ code: 1, tools: "failed" });
  });

  test("a wrong key is distinguished from a wrong model", async () => {
    expect(await check(refusing(401, "No"))).toMatchObject({
      code: 1,
      key: "failed",
      model: "skipped",
      tools: "skipped",
    });
    expect(await check(refusing(404, "The model does not exist"))).toMatchObject({
      code: 1,
      key: "skipped",
      model: "failed",
    });
  });
});
