import type { Tool } from "../core/registry/tools.ts";
import { isObject, parseJson } from "../util/json.ts";
import { withUsableIds } from "./replies.ts";
import type { AssistantMessage, ToolCall } from "./types.ts";

/** Reads calls that a server left in the text, as bare JSON or in `<tool_call>` tags. Quoted text would count too. */
export function withTextCalls(message: AssistantMessage, tools: Tool[]): AssistantMessage {
  const [before = "", ...tagged] = message.content.split("<tool_call>");
  const texts =
    tagged.length > 0
      ? tagged.map((text) => text.split("</tool_call>")[0])
      : [before.trim().replace(/^```(json)?|```$/g, "")];
  const calls = texts
    .flatMap((text = "") => [parseJson(text)].flat())
    .flatMap((value): ToolCall[] => {
      if (!isObject(value) || typeof value.name !== "string" || !tools.some(({ name }) => name === value.name))
        return [];
      return [{ id: "", name: value.name, arguments: JSON.stringify(value.arguments ?? value.parameters ?? {}) }];
    });
  return message.calls || calls.length === 0
    ? message
    : { ...message, content: tagged.length > 0 ? before.trim() : "", calls: withUsableIds(calls) };
}
