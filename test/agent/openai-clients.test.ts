import OpenAI from "openai";
import { expect, test } from "vitest";
import { says } from "../support/endpoints.ts";
import { eventually } from "../support/project.ts";
import { calling, relaying, support, supportDesk } from "./support-desk.ts";

const HELP = { model: "support", messages: [{ role: "user", content: "帮我查订单" }] };
const clientOf = ({ url }, apiKey = "desk-key") => new OpenAI({ baseURL: `${url}/v1`, apiKey });
const failing = (_, response) => response.writeHead(400).end('{"error":{"message":"Out of credit"}}');

const WAYS = {
  whole: (client, request) => client.chat.completions.create(request),
  streamed: (client, request) =>
    client.chat.completions.stream({ ...request, stream_options: { include_usage: true } }).finalChatCompletion(),
};

test.each(Object.entries(WAYS))("the official client chats with an agent, %s", async (_, ask) => {
  const served = await supportDesk(relaying("orders_find"));
  const history = [
    { role: "system", content: "Use Chinese." },
    { role: "user", content: [{ type: "text", text: "你好" }] },
    { role: "assistant", content: "你好！" },
  ];
  const request = { ...HELP, messages: [...history, ...HELP.messages], temperature: 0.2, n: 1, user: "u", stop: null };
  expect(await ask(clientOf(served), request)).toMatchObject({
    model: "support",
    choices: [{ message: { role: "assistant", content: 'It gave {"total":5}' }, finish_reason: "stop" }],
    usage: { completion_tokens: 10 },
  });
  expect(served.bodies()[0].temperature).toBe(0.2);
  expect(served.bodies()[0].messages.map(({ content }) => content)).toEqual([
    "你是客服。\n\nUse Chinese.",
    "你好",
    "你好！",
    "帮我查订单",
  ]);
});

test.each(Object.entries(WAYS))(
  "a call awaiting approval is reported, and the next turn gets its outcome, %s",
  async (_, ask) => {
    const served = await supportDesk([calling("orders_refund"), says("Done")]);
    const { message } = (await ask(clientOf(served), HELP)).choices[0];
    const [, id] = /a person must approve job (\S+),/.exec(message.content);
    await served.skills.jobs.approve(id);
    await served.skills.jobs.get(id, { waitMs: 15_000 });
    await ask(clientOf(served), {
      ...HELP,
      messages: [...HELP.messages, message, { role: "user", content: "好了吗" }],
    });
    expect(served.bodies().at(-1).messages.at(-1).content).toMatch(/succeeded.*It gave: refunded.*好了吗/s);
  },
);

test.each(Object.entries(WAYS))("a failure after a side effect is not retried by the client, %s", async (_, ask) => {
  const served = await supportDesk((request, response) =>
    request.body.messages.at(-1).role === "tool" ? failing(request, response) : calling("orders_note"),
  );
  await expect(ask(clientOf(served), HELP)).rejects.toMatchObject({
    code: "llm_error",
    message: expect.stringContaining("Out of credit"),
  });
  expect(served.read("effects")).toBe("x");
});

test("the step cap is a finish reason, with a readable message", async () => {
  const served = await supportDesk(calling("orders_find"), { agents: [support({}, { maxSteps: 1 })] });
  expect((await WAYS.whole(clientOf(served), HELP)).choices).toMatchObject([
    { finish_reason: "length", message: { content: expect.stringContaining("all its steps") } },
  ]);
});

test("the models are the caller's agents and the default loop", async () => {
  const served = await supportDesk(relaying("payroll"));
  const idsFor = async (key) => (await clientOf(served, key).models.list()).data.map(({ id }) => id);
  expect(await idsFor("desk-key")).toEqual(["support", "skills"]);
  expect(await idsFor("none-key")).toEqual(["skills"]);
  const outsider = clientOf(served, "none-key");
  for (const ask of [...Object.values(WAYS), (client) => client.models.retrieve("support")])
    await expect(ask(outsider, HELP)).rejects.toMatchObject({ status: 404, code: "model_not_found", param: "model" });
  expect((await WAYS.whole(outsider, { ...HELP, model: "skills" })).choices[0].message.content).toBe(
    'It gave {"total":5}',
  );
  expect(served.offered(0)).toEqual(["payroll"]);
});

test.each([
  [{ n: 2 }, "n"],
  [{ logprobs: true }, "logprobs"],
  [{ tools: [{ type: "function", function: { name: "f" } }], tool_choice: "required" }, "tool_choice"],
  [{ tools: [{ type: "function", function: { name: "f" } }], tool_choice: { function: { name: "f" } } }, "tool_choice"],
  [{ tool_choice: { type: "allowed_tools", allowed_tools: { mode: "required", tools: [] } } }, "tool_choice"],
  [{ response_format: { type: "json_schema" } }, "response_format"],
  [{ temperature: "hot" }, "temperature"],
  [{ messages: [{ role: "narrator", content: "x" }] }, "messages.0.role"],
  [
    { messages: [{ role: "user", content: [{ type: "image_url", image_url: { url: "data:," } }] }] },
    "messages.0.content.0",
  ],
  [{ messages: [{ role: "assistant", content: "x" }] }, "messages"],
])("%j is refused by name", async (fields, param) => {
  const asking = WAYS.whole(clientOf(await supportDesk([])), { ...HELP, ...fields });
  await expect(asking).rejects.toMatchObject({
    status: 400,
    type: "invalid_request_error",
    param,
    message: expect.stringContaining(param),
  });
});

test("a wrong key and a broken body have OpenAI's shape", async () => {
  const served = await supportDesk([]);
  await expect(clientOf(served, "wrong").models.list()).rejects.toMatchObject({ status: 401, code: "invalid_api_key" });
  await expect(clientOf(served).files.list()).rejects.toMatchObject({ status: 404, code: "not_found" });
  expect((await served.desk.post("/v1/chat/completions", "{oops")).body).toEqual({
    error: { message: expect.any(String), type: "invalid_request_error", param: null, code: "invalid_request" },
  });
});

test("a client that hangs up cancels the model's request", async () => {
  const served = await supportDesk(() => undefined);
  const controller = new AbortController();
  const asking = clientOf(served).chat.completions.create(HELP, { signal: controller.signal });
  await eventually(() => expect(served.model.requests).toHaveLength(1));
  controller.abort();
  await expect(asking).rejects.toThrow(/aborted/);
  await eventually(() => expect(served.model.requests[0].closed).toBe(true));
});
