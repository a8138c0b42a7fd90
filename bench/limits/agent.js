import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { endsAfter, sendEndlessly, times } from "./subject.js";

const HELLO = { message: "Hello" };
const reply = (message) => ({ choices: [{ message, finish_reason: "stop" }] });
const calling = (name, args = {}, count = 1) =>
  reply({ tool_calls: times(count, () => ({ function: { name, arguments: JSON.stringify(args) } })) });
/** A model that makes these calls, and answers once it has their results. */
const callsOnce =
  (...call) =>
  (_, { messages }) =>
    messages.at(-1).role === "tool" ? reply({ content: "Done" }) : calling(...call);

export const AGENT_LIMITS = {
  "A client's schema for an answer at `/v1`": {
    async check({ gives, mock }) {
      mock.answer = () => ({ choices: [{ message: { role: "assistant", content: "{}" }, finish_reason: "stop" }] });
      const ask = (schema, code) => {
        const response_format = { type: "json_schema", json_schema: { name: "a", schema } };
        return gives(
          "/v1/chat/completions",
          { model: "skills", messages: [{ role: "user", content: "Hi" }], response_format },
          code,
        );
      };
      await ask({ description: "x".repeat(70_000) }, "invalid_request");
      const twice = (depth) => ({ allOf: Array(2).fill({ $ref: `#/$defs/${depth + 1}` }) });
      const $defs = { ...Array.from({ length: 60 }, (_, depth) => twice(depth)), 60: { type: "object" } };
      await ask({ $defs, $ref: "#/$defs/0" }, "llm_error");
    },
  },
  "Known requests": {
    async check({ gives }) {
      const examples = (count, length) =>
        times(count, (index) => ({ request: `${index}`.padEnd(length, "x"), skill: "echo" }));
      assert.equal((await gives("/feedback", { examples: examples(10_000, 10) }, "ok")).dropped, 9800);
      await gives("/feedback", { examples: examples(10_001, 10) }, "INVALID_REQUEST");
      await gives("/feedback", { examples: examples(1, 4001) }, "INVALID_REQUEST");
    },
  },
  "Messages from an OpenAI client": {
    check: ({ gives }) =>
      gives(
        "/v1/chat/completions",
        { model: "skills", messages: Array(10_001).fill({ role: "user", content: "a" }) },
        "invalid_request",
      ),
  },
  "A thread's values": {
    async check({ gives, mock }) {
      for (const [args, words] of [
        [{ count: 101, length: 1 }, /may keep 100 values/],
        [{ count: 1, length: 100_001 }, /may have 100000 characters/],
      ]) {
        mock.answer = callsOnce("keep", args);
        assert.match((await gives("/chat", HELLO, "ok")).calls[0].error.message, words);
      }
    },
  },
  "A subagent's unread messages": {
    check: async ({ gives }) => assert.match((await gives("nag", {}, "SKILL_ERROR")).error.message, /100 unread/),
  },
  "A message to the model": {
    check: ({ gives }) => gives("/chat", { message: "a".repeat(200_001) }, "INVALID_REQUEST"),
  },
  "Waiting for a model's reply": {
    waits: true,
    check: ({ gives }) => endsAfter(120, gives("/chat", HELLO, "LLM_ERROR")),
  },
  "The size of a model's reply": {
    async check({ gives, mock, url }) {
      const text = "x".repeat(10_000);
      mock.answer = (response) => sendEndlessly(response, "application/json", text);
      assert.match((await gives("/chat", HELLO, "LLM_ERROR")).error.message, /never ends/);
      const headers = { "content-type": "application/json", accept: "text/event-stream" };
      for (const piece of [`data: ${JSON.stringify({ choices: [{ delta: { content: text } }] })}\n\n`, text]) {
        mock.answer = (response) => sendEndlessly(response, "text/event-stream", piece);
        const events = await fetch(`${url}/chat`, { method: "POST", headers, body: JSON.stringify(HELLO) });
        assert.match((await events.text()).slice(-500), /LLM_ERROR.*never ends/);
      }
    },
  },
  "Unread events of one stream": {
    async check({ raw, mock, get }) {
      mock.answer = callsOnce("report", { length: 16_000, times: 10_000 });
      const body = JSON.stringify(HELLO);
      raw("POST /chat", `Accept: text/event-stream\r\nContent-Length: ${body.length}\r\n`, body);
      while ((await get("/calls?skill=report")).calls.length === 0) await sleep(100);
      assert.equal((await get("/calls?skill=report")).calls[0].outcome, "CANCELLED");
    },
  },
  "A search query": {
    env: { LLM_EMBEDDING_MODEL: "mock" },
    async check({ get, mock }) {
      mock.answer = (_, { input }) => ({ data: input.map((_, index) => ({ index, embedding: [1] })) });
      const filler = "zz+".repeat(20_000);
      assert.equal((await get(`/skills?q=${filler}calculator+${filler}currency`)).skills[0].name, "currency_convert");
      assert.ok(mock.requests.flatMap(({ input }) => input).every(({ length }) => length <= 481));
    },
  },
  "One turn of a chat": {
    env: { SKILLS_CHAT_TIMEOUT_MS: "5000" },
    waits: true,
    async check({ gives, mock }) {
      assert.equal((await endsAfter(5, gives("/chat", HELLO, "ok"))).stopReason, "timeout");
      mock.answer = () => calling("echo");
      const { stopReason, calls } = await gives("/chat", HELLO, "ok");
      assert.deepEqual([stopReason, calls.length], ["max_steps", 20]);
    },
  },
  "A thread, as read back": {
    async check({ gives, get, mock }) {
      mock.answer = () => calling("echo", {}, 32);
      const { threadId } = await gives("/chat", { message: "First" }, "ok");
      await gives("/chat", { ...HELLO, threadId }, "ok");
      mock.answer = callsOnce("text", { length: 1e6 });
      await gives("/chat", { ...HELLO, threadId }, "ok");
      const { messages } = (await get(`/threads/${threadId}`)).thread;
      assert.notEqual(messages[0].content, "First");
      assert.match(messages.at(-2).calls[0].result, /Cut after \d+ of 1000000/);
    },
  },
  "Calls in one reply": {
    async check({ gives, mock }) {
      mock.answer = callsOnce("echo", {}, 50_000);
      for (const path of ["/chat", "/route"]) assert.equal((await gives(path, HELLO, "ok")).calls.length, 32);
    },
  },
  "Nested agents": {
    async check({ gives, mock }) {
      mock.answer = callsOnce("subagent", { prompt: "Go on" });
      await gives("/chat", HELLO, "ok");
      assert.match(mock.requests[4].messages.at(-1).content, /^SKILL_ERROR: Agents are nested 3 deep/);
    },
  },
};
