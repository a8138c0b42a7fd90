import { randomUUID } from "node:crypto";
import type { RouteOptions } from "fastify";
import type { ChatEvent } from "../../agent/events.ts";
import { requireAgent } from "../../agent/turn.ts";
import { explain } from "../../core/call/outcome.ts";
import type { EventStream } from "../event-streams.ts";
import { sendThrown } from "../failures.ts";
import { requesterOf } from "../requests.ts";
import { defineRoute, type Exchange, type Route } from "../route.ts";
import type { RouteContext } from "../route-context.ts";
import { arrayOf, OBJECT, objectOf, TEXT } from "../schemas.ts";
import { complete, modelsIn } from "./complete.ts";
import { errorBody } from "./error-body.ts";
import { type CompletionRequest, completionSchema, readRequest } from "./read-request.ts";

const now = () => Math.floor(Date.now() / 1000);
const headOf = (object: string, model: string) => ({ id: `chatcmpl-${randomUUID()}`, object, created: now(), model });

async function respondOnce({ service }: RouteContext, exchange: Exchange, completion: CompletionRequest) {
  const { text, call, finishReason, usage } = await complete(service, completion, requesterOf(exchange), ({ type }) => {
    // The official clients would send a failed request again by themselves, and so repeat its calls.
    if (type === "call") exchange.reply.header("x-should-retry", "false");
  });
  const message = {
    role: "assistant",
    content: call ? null : text,
    refusal: null,
    ...(call && { tool_calls: [call] }),
  };
  const choices = [{ index: 0, message, finish_reason: finishReason, logprobs: null }];
  return { ...headOf("chat.completion", completion.model), choices, usage };
}

async function respondStreaming({ service, streams }: RouteContext, exchange: Exchange, completion: CompletionRequest) {
  const head = headOf("chat.completion.chunk", completion.model);
  // Opened by the first chunk, so that a failure before it keeps its HTTP status.
  let stream: EventStream | undefined;
  function send(delta: object, finish_reason: string | null = null): EventStream {
    const role = stream ? {} : { role: "assistant" };
    stream ??= streams.open(exchange.reply, exchange.origin.caller);
    stream.sendData(JSON.stringify({ ...head, choices: [{ index: 0, delta: { ...role, ...delta }, finish_reason }] }));
    return stream;
  }
  let [hasText, gap] = [false, ""];
  function onEvent(event: ChatEvent): void {
    if (event.type === "call" && !stream) send({ content: "" });
    if (event.type === "call" && hasText) gap = "\n\n";
    if (event.type !== "text") return;
    send({ content: gap + event.text });
    [hasText, gap] = [true, ""];
  }
  try {
    const { call, finishReason, usage } = await complete(service, completion, requesterOf(exchange), onEvent);
    if (call) send({ tool_calls: [{ index: 0, ...call }] });
    const ended = send({}, finishReason);
    if (completion.streamsUsage) ended.sendData(JSON.stringify({ ...head, choices: [], usage }));
    ended.sendData("[DONE]");
  } catch (error) {
    if (!stream) throw error;
    stream.sendData(JSON.stringify(errorBody(explain(error, service.log).toJSON())));
  }
  stream?.end();
}

export function openAiRoutes(context: RouteContext): Route[] {
  const { service } = context;
  const created = now();
  const modelOf = (id: string) => ({ id, object: "model", created, owned_by: "skill-dispatcher" });
  const fastify: Partial<RouteOptions> = {
    errorHandler: (error, _request, reply) => sendThrown(service, error, reply, errorBody),
  };
  return [
    defineRoute({
      id: "createChatCompletion",
      summary: "One turn of an agent, for OpenAI's clients",
      method: "POST",
      path: "/v1/chat/completions",
      showsSkills: true,
      body: completionSchema,
      response: objectOf({ id: TEXT, choices: arrayOf(OBJECT), usage: OBJECT }),
      fastify,
      handle(exchange) {
        const completion = readRequest(exchange.request.body, service.settings);
        return (completion.streams ? respondStreaming : respondOnce)(context, exchange, completion);
      },
    }),
    defineRoute({
      id: "listModels",
      summary: "The caller's agents, for OpenAI's clients",
      method: "GET",
      path: "/v1/models",
      response: objectOf({ data: arrayOf(OBJECT) }),
      fastify,
      handle: ({ scope }) => ({ object: "list", data: modelsIn(scope.view()).map(modelOf) }),
    }),
    defineRoute({
      id: "getModel",
      summary: "One of those",
      method: "GET",
      path: "/v1/models/:id",
      response: objectOf({ id: TEXT }),
      fastify,
      handle({ scope, params: { id } }) {
        if (!modelsIn(scope.view()).includes(id)) requireAgent(scope.view(), id);
        return modelOf(id);
      },
    }),
  ];
}
