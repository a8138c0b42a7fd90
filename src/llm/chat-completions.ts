import type { OpenAI } from "openai";
import type { JsonObject } from "../util/json.ts";
import { chunksOf } from "./chunks.ts";
import { argumentsForHistory } from "./replies.ts";
import { REASONING_FIELDS, ReplyAssembler } from "./reply-assembler.ts";
import type { Message, ModelRequest, Reply } from "./types.ts";

function toWire(message: Message): object {
  if (message.role === "tool") return { role: "tool", tool_call_id: message.callId, content: message.content };
  if (message.role !== "assistant") {
    const { role, content, images } = message;
    return {
      role,
      content: images
        ? [{ type: "text", text: content }, ...images.map((url) => ({ type: "image_url", image_url: { url } }))]
        : content,
    };
  }
  const calls = message.calls?.map((call) => ({
    ...call.echo,
    id: call.id,
    type: "function",
    function: { name: call.name, arguments: argumentsForHistory(call) },
  }));
  const echo = Object.entries(message.echo ?? {}).filter(([field]) => REASONING_FIELDS.includes(field));
  return {
    ...Object.fromEntries(echo),
    role: "assistant",
    content: message.content,
    ...(calls && { tool_calls: calls }),
  };
}

/** Sends a minimal request, since each extra option is rejected by some server. */
export async function chatCompletions(client: OpenAI, request: ModelRequest, extraBody: JsonObject): Promise<Reply> {
  const { model, messages, tools, format, options, signal, onText } = request;
  const body = {
    model,
    messages: messages.map(toWire),
    ...(tools?.length && { tools: tools.map((tool) => ({ type: "function", function: tool })) }),
    ...(onText && { stream: true, stream_options: { include_usage: true } }),
    ...(format && { response_format: { type: "json_schema", json_schema: { name: "answer", schema: format } } }),
    ...options,
    ...extraBody,
  };
  const assembler = new ReplyAssembler(onText);
  for await (const chunk of chunksOf(client.chat.completions.create(body as never, { signal }))) assembler.add(chunk);
  return assembler.finish();
}
