import type { OpenAI } from "openai";
import { defined, isObject, type JsonObject, objectsIn, valueAt } from "../util/json.ts";
import {
  chunksOf,
  countOf,
  cutByReason,
  DONE,
  incompleteStreamError,
  MAX_REPLY_LENGTH,
  reportedError,
  tooLongError,
  validateChunk,
} from "./chunks.ts";
import { argumentsForHistory, textOf, withUsableIds } from "./replies.ts";
import { ThinkingFilter, withoutThinking } from "./thinking.ts";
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
  const texts = message.echo?.phased ? objectsIn(message.echo.phased) : content ? [{ role, content }] : [];
  return [...objectsIn(message.echo?.reasoningItems), ...texts, ...calls];
}

const isCommentary = ({ phase }: JsonObject) => phase === "commentary";

const textIn = ({ content }: JsonObject) =>
  objectsIn(content)
    .map(({ text, refusal }) => textOf(text ?? refusal))
    .join("");

function cutOf(response: JsonObject): Reply["cutBy"] {
  if ((response.status ?? "completed") === "completed") return undefined;
  return cutByReason(textOf(valueAt(response, ["incomplete_details", "reason"]))) ?? "incomplete";
}

function optionsOf({ max_tokens, max_completion_tokens, reasoning_effort: effort, ...rest }: JsonObject = {}) {
  return defined({ ...rest, max_output_tokens: max_completion_tokens ?? max_tokens, reasoning: effort && { effort } });
}

function toReply(response: JsonObject, streamed: JsonObject[]): Reply {
  if (!Array.isArray(response.output) && streamed.length === 0) throw new BadReply("no output");
  const items = objectsIn(response.output).length > 0 ? objectsIn(response.output) : streamed;
  const ofType = (wanted: string) => items.filter(({ type }) => type === wanted);
  const cutBy = cutOf(response);
  const calls = (cutBy ? [] : ofType("function_call")).map(({ call_id, name, arguments: args }) => ({
    id: textOf(call_id),
    name: textOf(name),
    arguments: isObject(args) ? JSON.stringify(args) : textOf(args),
  }));
  // With nothing stored at the provider, reasoning can be sent back only in its encrypted form.
  const reasoningItems = ofType("reasoning").filter(({ encrypted_content }) => encrypted_content);
  const messages = ofType("message");
  const answers = messages.filter((item) => !isCommentary(item));
  const content = withoutThinking(answers.map(textIn).join(""));
  // Such a model does worse when its commentary comes back as if it were an answer.
  const phased = messages.map((item) => defined({ role: "assistant", content: textIn(item), phase: item.phase }));
  const echo = {
    ...(reasoningItems.length > 0 && { reasoningItems }),
    ...(messages.some(({ phase }) => phase) && { phased: phased as JsonObject[] }),
  };
  const usage = isObject(response.usage) ? response.usage : {};
  return {
    message: {
      role: "assistant",
      content,
      ...(calls.length > 0 && { calls: withUsableIds(calls) }),
      ...(Object.keys(echo).length > 0 && { echo }),
    },
    usage: { inputTokens: countOf(usage.input_tokens), outputTokens: countOf(usage.output_tokens) },
    cutBy,
  };
}

export async function responses(client: OpenAI, request: ModelRequest, extraBody: JsonObject): Promise<Reply> {
  const { model, messages, tools, format, options, signal, onText } = request;
  const body = {
    model,
    input: messages.flatMap(toItems),
    ...(tools?.length && { tools: tools.map((tool) => ({ type: "function", ...tool, strict: false })) }),
    store: false,
    include: ["reasoning.encrypted_content"],
    ...(onText && { stream: true }),
    ...(format && { text: { format: { type: "json_schema", name: "answer", schema: format, strict: false } } }),
    ...optionsOf(options),
    ...extraBody,
  };
  const items: JsonObject[] = [];
  const thinking = new ThinkingFilter();
  let [size, hasStreamedText, isInCommentary] = [0, false, false];
  // Uses `post`, since the package's own method for this route throws on a reply that lacks a field.
  for await (const chunk of chunksOf(client.post("/responses", { body, signal, stream: Boolean(onText) }))) {
    if (chunk === DONE) break;
    const event = validateChunk(chunk);
    const type = textOf(event.type);
    size += textOf(event.delta).length;
    if (size > MAX_REPLY_LENGTH) throw tooLongError();
    if (type === "error") throw reportedError(event);
    if (type === "response.output_item.done" && isObject(event.item)) items.push(event.item);
    if (type === "response.output_item.added") isInCommentary = isObject(event.item) && isCommentary(event.item);
    const isAnswer = /^response\.(output_text|refusal)\.delta$/.test(type) && !isInCommentary;
    const text = isAnswer ? thinking.push(textOf(event.delta)) : "";
    hasStreamedText ||= text !== "";
    if (text) onText?.(text);
    if (type && !/^response\.(completed|incomplete|failed)$/.test(type)) continue;
    const reply = toReply(isObject(event.response) ? validateChunk(event.response) : event, items);
    if (!hasStreamedText && reply.message.content) onText?.(reply.message.content);
    return reply;
  }
  throw incompleteStreamError();
}
