// A request's `messages`, as the entries and instructions of a turn.
import type { Entry } from "../../agent/transcript.ts";
import { textOf } from "../../llm/replies.ts";
import { type Json, type JsonObject, listOf, objectsIn, valueAt } from "../../util/json.ts";
import { refusal } from "./refusal.ts";

export interface Conversation {
  /** The last is a user's. */
  entries: Entry[];
  instructions: string[];
  /** False if no user has spoken since the last answer or result. */
  endsWithUser: boolean;
}

const GO_ON = "Go on from where your answer stopped.";
/** Front ends send a model's reasoning back as parts of these types. */
const REASONING = ["thinking", "reasoning"];

function contentOf(content: Json | undefined, path: string, takesImages: boolean) {
  const parts = typeof content === "string" ? [{ type: "text", text: content }] : listOf(content);
  if (typeof content !== "string" && !Array.isArray(content) && (content ?? null) !== null)
    throw refusal(path, "must be text, or a list of parts.");
  const texts: string[] = [];
  const images: string[] = [];
  for (const [index, part] of parts.entries()) {
    if (REASONING.includes(textOf(valueAt(part, ["type"])))) continue;
    const [text, image] = [valueAt(part, ["text"]) ?? valueAt(part, ["refusal"]), valueAt(part, ["image_url", "url"])];
    if (typeof text === "string") texts.push(text);
    else if (typeof image === "string" && takesImages) images.push(image);
    else
      throw refusal(`${path}/${index}`, "is not supported. Send text, or a user's image_url where LLM_IMAGES is true.");
  }
  return { content: texts.join("\n"), ...(images.length > 0 && { images }) };
}

const describeCall = (call: JsonObject) =>
  `${textOf(valueAt(call, ["function", "name"]))} with ${textOf(valueAt(call, ["function", "arguments"]))}`;

export function conversationIn(messages: JsonObject[], takesImages: boolean): Conversation {
  const entries: Entry[] = [];
  const instructions: string[] = [];
  const clientCalls = new Map<Json | undefined, string>();
  let lastSpeaker: Json | undefined;
  for (const [index, { role, content, tool_calls, tool_call_id }] of messages.entries()) {
    const path = `/messages/${index}`;
    const said = contentOf(content, `${path}/content`, takesImages && role === "user");
    if (role === "system" || role === "developer") {
      instructions.push(said.content);
      continue;
    }
    lastSpeaker = role;
    for (const call of objectsIn(tool_calls)) clientCalls.set(call.id, describeCall(call));
    if (role === "user" || role === "assistant") entries.push({ role, ...said });
    else if (role === "tool") {
      // As text, since the model is not offered the client's tools, and would imitate a call to one.
      const call = clientCalls.get(tool_call_id) ?? "a tool";
      entries.push({ role: "user", content: `[The client ran ${call}. Its result: ${said.content}]` });
    } else throw refusal(`${path}/role`, "must be system, developer, user, assistant or tool.");
  }
  // Many models answer nothing but a user's message.
  if (entries.length === 0) entries.push({ role: "user", content: instructions.pop() ?? "" });
  else if (!messages.some(({ role }) => role === "user"))
    throw refusal("/messages", "must have a message of the user.");
  if (lastSpeaker === "assistant") entries.push({ role: "user", content: GO_ON });
  return { entries, instructions, endsWithUser: lastSpeaker === "user" };
}
