import type { OpenAI } from "openai";
import { isObject, type JsonObject } from "../util/json.ts";
import {
  argumentsForHistory,
  brokenOff,
  chunksOf,
  countOf,
  endless,
  MAX_REPLY_LENGTH,
  objectsIn,
  soundChunk,
  textOf,
  withUsableIds,
} from "./replies.ts";
import { BadReply, type Message, type ModelRequest, type Reply } from "./types.ts";

function toItems(message: Message): object[] {
  if (message.role === "tool")
    return [{ type: "function_call_output", call_id: message.callId, output: message.content }];
  const { role, content } = message;
  if (message.role !== "assistant") {
    const images = message.images?.map((image_url) => ({ type: "input_image", image_url }));
    return [{ role, content: images ? [{ type: "input_text", text: content }, ...images] : content }];
  }
  const calls = (message.calls ?? []).map((call) => ({
    type: "function_call",
    call_id: call.id,
    name: call.name,
    arguments: argumentsForHistory(call),
  }));
  return [...objectsIn(message.echo?.reasoningItems), ...(content ? [{ role, content }] : []), ...calls];
}

function toReply(response: JsonObject, streamed: JsonObject[]): Reply {
  if (!Array.isArray(response.output) && streamed.length === 0) throw new BadReply("no output");
  const items = objectsIn(response.output).length > 0 ? objectsIn(response.output) : streamed;
  const ofType = (wanted: string) => items.filter(({ type }) => type === wanted);
  const truncated = response.status === "incomplete";
  const calls = (truncated ? [] : ofType("function_call")).map(({ call_id, name, arguments: args }) => ({
    id: textOf(call_id),
    name: textOf(name),
    arguments: isObject(args) ? JSON.stringify(args) : textOf(args),
  }));
  // With nothing stored at the provider, reasoning can be sent back only in its encrypted form.
  const reasoningItems = ofType("reasoning").filter(({ encrypted_content }) => encrypted_content);
  const content = ofType("message")
    .flatMap((item) => objectsIn(item.content))
    .map(({ text, refusal }) => textOf(text ?? refusal))
    .join("");
  const usage = isObject(response.usage) ? response.usage : {};
  return {
    message: {
      role: "assistant",
      content,
      ...(calls.length > 0 && { calls: withUsableIds(calls) }),
      ...(reasoningItems.length > 0 && { echo: { reasoningItems } }),
    },
    usage: { inputTokens: countOf(usage.input_tokens), outputTokens: countOf(usage.output_tokens) },
    truncated,
  };
}

export async function responses(client: OpenAI, request: ModelRequest, extraBody: JsonObject): Promise<Reply> {
  const { model, messages, tools, signal, onText } = request;
  const body = {
    model,
    input: messages.flatMap(toItems),
    ...(tools?.length && { tools: tools.map((tool) => ({ type: "function", ...tool, strict: false })) }),
    store: false,
    include: ["reasoning.encrypted_content"],
    ...(onText && { stream: true }),
    ...extraBody,
  };
  const items: JsonObject[] = [];
  let [size, hasStreamedText] = [0, false];
  // The plain method, since the package's own for this route throws on a reply that lacks a field.
  for await (const chunk of chunksOf(client.post("/responses", { body, signal, stream: Boolean(onText) }))) {
    const event = soundChunk(chunk);
    const type = textOf(event.type);
    size += textOf(event.delta).length;
    if (size > MAX_REPLY_LENGTH) throw endless();
    if (type === "error") throw new BadReply(`an error: ${event.message}`);
    if (type === "response.output_item.done" && isObject(event.item)) items.push(event.item);
    if (type === "response.output_text.delta" || type === "response.refusal.delta") {
      hasStreamedText = true;
      onText?.(textOf(event.delta));
    }
    if (type && !/^response\.(completed|incomplete|failed)$/.test(type)) continue;
    const reply = toReply(isObject(event.response) ? soundChunk(event.response) : event, items);
    if (!hasStreamedText && reply.message.content) onText?.(reply.message.content);
    return reply;
  }
  throw brokenOff();
}
