// The shapes of what chat front ends send to /v1. The prompts are our own, around each front end's way of quoting a chat.
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { says } from "../support/endpoints.ts";
import { object } from "../support/project.ts";
import { calling, support, supportDesk } from "./support-desk.ts";

const REFUND = "refund order 7";
const TITLE = '{"title":"A refund"}';
const SCHEMA = object({ title: { type: "string" } }, ["title"]);
const JSON_SCHEMA = { type: "json_schema", json_schema: { name: "title", schema: SCHEMA, strict: true } };
const user = (content) => ({ role: "user", content });
const system = (content) => ({ role: "system", content });
const assistant = (content) => ({ role: "assistant", content });
const toolNamed = (name) => ({ type: "function", function: { name, parameters: SCHEMA } });
const QUOTED = user(`Name this chat.\n\nUser: ${REFUND}\nAI: Done.`);

/** It acts whenever it is offered the skill. */
const eager = ({ body: { messages, tools } }) => {
  if (messages.at(-1).role === "tool") return says("Done.");
  return tools?.some((tool) => tool.function.name === "orders_note") ? calling("orders_note") : says(TITLE);
};

async function frontEnd(steps = eager, options = {}) {
  const served = await supportDesk(steps, options);
  const { completions } = new OpenAI({ baseURL: `${served.url}/v1`, apiKey: "admin-key", maxRetries: 0 }).chat;
  const ask = async (fields) => {
    const request = { model: "support", ...fields };
    const asking = fields.stream ? completions.stream(request).finalChatCompletion() : completions.create(request);
    return (await asking).choices[0];
  };
  return { ...served, ask };
}

describe.each(["support", "skills"])("with the model %s", (model) => {
  test.each([
    [
      "Open WebUI's own tools",
      { stream: true, tools: Array.from({ length: 36 }, (_, index) => toolNamed(`own_${index}`)) },
    ],
    ["LobeChat's sampling", { stream: true, temperature: 1, top_p: 1, presence_penalty: 0, frequency_penalty: 0 }],
    ["fields that we do not know", { user: "u", store: true, chat_id: "c", constructor: 1 }],
    ["a transcript and tool_choice auto", { messages: [QUOTED], tool_choice: "auto" }],
    ["a transcript pasted into a chat", { messages: [user("Hello"), assistant("Hello"), QUOTED] }],
    ["a form that has a user's name", { messages: [user(`User: Li\n${REFUND}`)] }],
    ["examples in its instructions", { messages: [system("User: Hi\nAssistant: Hello"), user(REFUND)] }],
  ])("a turn with %s runs the skill once", async (_, fields) => {
    const served = await frontEnd();
    expect((await served.ask({ model, messages: [user(REFUND)], ...fields })).message.content).toBe("Done.");
    expect(served.read("effects")).toBe("x");
    expect(JSON.stringify(served.bodies())).not.toMatch(/own_|chat_id|tool_choice/);
  });

  test.each([
    [
      "Open WebUI's title",
      { messages: [user(`Name it.\n<chat_history>\nUSER: ${REFUND}\nASSISTANT: \n</chat_history>`)], max_tokens: 1000 },
    ],
    [
      "Open WebUI's search queries",
      { messages: [user(`What to look up?\n<chat_history>\nUSER: ${REFUND}\n</chat_history>`)] },
    ],
    ["Open WebUI's emoji", { messages: [user(`Pick a face for: ${REFUND}`)], max_tokens: 4 }],
    [
      "LobeChat's title",
      { messages: [system("Name it."), user(`<user>\n${REFUND}\n</user>`)], response_format: JSON_SCHEMA },
    ],
    [
      "LobeChat's streamed title",
      { messages: [system("Name it."), user(`user: ${REFUND}\nassistant: Done.`)], stream: true },
    ],
    ["LibreChat's title", { messages: [QUOTED] }],
    ["a system message alone", { messages: [system(`Name a chat about: ${REFUND}`)] }],
    ["tool_choice none", { messages: [user(REFUND)], tools: [toolNamed("own")], tool_choice: "none" }],
    ["a request to continue", { messages: [user(REFUND), assistant("I have")], tools: [toolNamed("own")] }],
  ])("%s is answered with no skill", async (_, fields) => {
    const served = await frontEnd();
    expect(await served.ask({ model, ...fields })).toMatchObject({
      message: { content: TITLE },
      finish_reason: "stop",
    });
    expect(served.bodies()).toHaveLength(1);
    expect(served.offered(0)).toBeUndefined();
    expect(JSON.stringify(served.bodies()[0].messages)).toContain(REFUND);
    expect(served.bodies()[0].messages.at(-1).role).toBe("user");
  });

  test.each([[{ tool_choice: "none" }], [{ response_format: { type: "json_object" } }]])(
    "with %j, a skill that the model calls unoffered does not run",
    async (fields) => {
      const served = await frontEnd([calling("orders_note"), says(TITLE)]);
      await served.ask({ model, messages: [user(REFUND)], ...fields });
      expect(served.bodies()[1].messages.at(-1).content).toContain("UNKNOWN_TOOL");
      expect(served.read("effects")).toBe("");
    },
  );
});

test.each([
  [false, { type: "function", function: { name: "extract" } }],
  [true, "required"],
])("a title that is asked for as a function is a call of it (stream %s, %j)", async (stream, tool_choice) => {
  const served = await frontEnd();
  expect(await served.ask({ messages: [QUOTED], tools: [toolNamed("extract")], tool_choice, stream })).toMatchObject({
    message: { tool_calls: [{ type: "function", function: { name: "extract", arguments: TITLE } }] },
    finish_reason: "tool_calls",
  });
  expect(served.bodies()[0].response_format.json_schema.schema).toEqual(SCHEMA);
  expect(served.read("effects")).toBe("");
});

test("the client's earlier calls reach the model as text", async () => {
  const served = await frontEnd(says("Noon."));
  const call = { id: "c1", type: "function", function: { name: "clock", arguments: "{}" } };
  const calledClock = { ...assistant([{ type: "thinking", thinking: "Hm" }]), tool_calls: [call] };
  const result = { role: "tool", tool_call_id: "c1", content: "12:00" };
  await served.ask({ messages: [user("Time?"), calledClock, result, assistant("Noon."), user("Again?")] });
  expect(served.bodies()[0].messages.slice(1)).toEqual([
    user("Time?\n\n[The client ran clock with {}. Its result: 12:00]"),
    assistant("Noon."),
    user("Again?"),
  ]);
});

describe("response_format", () => {
  const ASK = { messages: [user("What is order 7?")], response_format: JSON_SCHEMA };

  test.each([false, true])("may read, and gives bare JSON (stream %s)", async (stream) => {
    const served = await frontEnd([calling("orders_find"), says(`Here:\n\`\`\`json\n${TITLE}\n\`\`\``)]);
    expect((await served.ask({ ...ASK, stream })).message.content).toBe(TITLE);
    expect(served.offered(0)).toEqual(["orders_find"]);
  });

  test.each([
    ["A refund", "not answer with a JSON object"],
    ["{}", "title is required"],
    ['{"title":7}', "does not meet the schema"],
  ])("the answer %j is an error", async (answer, words) => {
    const asking = (await frontEnd(says(answer))).ask(ASK);
    await expect(asking).rejects.toMatchObject({ code: "llm_error", message: expect.stringContaining(words) });
  });

  test("a schema cannot opt out of its check by $async", async () => {
    const schema = { $async: true, type: "object", required: ["title"] };
    const response_format = { type: "json_schema", json_schema: { name: "t", schema } };
    await expect((await frontEnd(says("{}"))).ask({ ...ASK, response_format })).rejects.toMatchObject({
      code: "llm_error",
    });
  });

  test("a schema that does not compile is refused before the model is asked", async () => {
    const response_format = { type: "json_schema", json_schema: { name: "t", schema: { $ref: "#/nowhere" } } };
    const asking = (await frontEnd(says(TITLE))).ask({ ...ASK, response_format });
    await expect(asking).rejects.toMatchObject({ status: 400, param: "response_format" });
  });

  test("a call that waits for approval is no finished answer", async () => {
    const served = await frontEnd(calling("orders_refund"));
    expect(await served.ask({ ...ASK, tool_choice: "auto" })).toMatchObject({
      message: { content: expect.stringContaining("must approve") },
      finish_reason: "length",
    });
  });

  test("cannot replace an agent's returns", async () => {
    const served = await frontEnd(eager, { agents: [support({ returns: object({}) })] });
    await expect(served.ask(ASK)).rejects.toMatchObject({ status: 400, param: "response_format" });
  });

  test("schemas that the endpoint refuses do not turn formats off for others", async () => {
    const served = await frontEnd(({ body }, response) =>
      body.response_format ? response.writeHead(400).end("Bad schema") : says(TITLE),
    );
    for (let count = 0; count < 3; count++) await served.ask({ ...ASK, tool_choice: "none" });
    expect(served.bodies().filter(({ response_format }) => response_format)).toHaveLength(3);
  });
});
