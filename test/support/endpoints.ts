import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { cleanUp } from "./shared.ts";

/** A server on loopback that records requests. What `answer` returns is sent as JSON, unless it has answered itself. */
export async function mockServer(answer) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const text = (await buffer(incoming)).toString();
    const isJson = text && incoming.headers["content-type"]?.includes("json");
    const { method, url, headers, socket } = incoming;
    const request = {
      method,
      url,
      headers,
      text,
      body: isJson ? JSON.parse(text) : undefined,
      port: socket.remotePort,
      closed: false,
    };
    response.on("close", () => Object.assign(request, { closed: true }));
    requests.push(request);
    const value = await answer(request, response, requests.length - 1);
    if (value !== undefined && value !== response)
      response.setHeader("content-type", "application/json").end(JSON.stringify(value));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const close = () => new Promise((done) => server.close(done).closeAllConnections());
  cleanUp(close);
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close };
}

export const toolCall = (name, args, id = `call_${name}`) => ({
  id,
  type: "function",
  function: { name, arguments: typeof args === "string" ? args : JSON.stringify(args) },
});
export const says = (content) => ({ content });
export const calls = (...tool_calls) => ({ content: null, tool_calls });

export function sendEvents(response, events, end = "data: [DONE]\n\n") {
  response.setHeader("content-type", "text/event-stream");
  for (const event of events) response.write(`data: ${JSON.stringify(event)}\n\n`);
  response.end(end);
}

/** A Chat Completions endpoint. Each step is a message, or a function that gives one or answers by itself. */
export async function scriptedModel(...steps) {
  const server = await mockServer(async (request, response, index) => {
    const step = steps[Math.min(index, steps.length - 1)];
    const reply = typeof step === "function" ? await step(request, response) : step;
    if (reply === undefined || reply === response) return undefined;
    const whole = { usage: { prompt_tokens: 10_000, completion_tokens: 5 }, ...reply };
    const { finish_reason = reply.tool_calls ? "tool_calls" : "stop", usage, ...message } = whole;
    if (!request.body.stream)
      return { choices: [{ message: { role: "assistant", ...message }, finish_reason }], usage };
    const { content, tool_calls = [], ...rest } = message;
    const deltas = [
      { role: "assistant", ...rest },
      ...(content?.match(/.{1,8}/gsu) ?? []).map((piece) => ({ content: piece })),
      ...tool_calls.map((call, index) => ({ tool_calls: [{ index, ...call }] })),
    ];
    sendEvents(response, [
      ...deltas.map((delta) => ({ choices: [{ delta }] })),
      { choices: [{ delta: {}, finish_reason }] },
      { choices: [], usage },
    ]);
  });
  return {
    ...server,
    env: { LLM_BASE_URL: `${server.url}/v1`, LLM_API_KEY: "sk-test-0123456789abcdef", LLM_MODEL: "scripted" },
  };
}
