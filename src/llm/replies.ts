// What a model wrote: its calls, their ids, and the JSON in its text.
import { hash, randomUUID } from "node:crypto";
import { parseModelArguments } from "../schema/repair.ts";
import { isObject, type Json, parseJson } from "../util/json.ts";
import type { ToolCall } from "./types.ts";

const MAX_CALL_ID_LENGTH = 200;

export const textOf = (value: Json | undefined): string => (typeof value === "string" ? value : "");

/** Some servers refuse a history whose arguments do not parse. */
export function argumentsForHistory({ arguments: text }: ToolCall): string {
  const { value } = parseModelArguments(text);
  return JSON.stringify(isObject(value) ? value : {});
}

/** Nine letters and digits, which is all that Mistral takes. */
export const shortId = (id: string): string => (/^[a-z\d]{9}$/i.test(id) ? id : hash("sha256", id).slice(0, 9));

/** Gives every call an id of its own. A provider's is kept, since some read the tool's name from it. */
export function withUsableIds(calls: ToolCall[], taken: string[] = []): ToolCall[] {
  return calls.map((call, index) => {
    const isUsable =
      call.id &&
      call.id.length <= MAX_CALL_ID_LENGTH &&
      !taken.includes(call.id) &&
      calls.findIndex(({ id }) => id === call.id) === index;
    return isUsable ? call : { ...call, id: shortId(randomUUID()) };
  });
}

export const argumentsOf = (call: ToolCall): Json => parseModelArguments(call.arguments).value ?? call.arguments;

/** The JSON object in a reply that has words or a fence around it, or else the reply. */
export function objectTextIn(text: string): string {
  const inner = text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1);
  const isWrapped = inner && parseJson(text) === undefined && isObject(parseModelArguments(inner).value);
  return isWrapped ? inner : text.trim();
}
