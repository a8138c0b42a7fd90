import type { Caller } from "../core/call/origin.ts";
import type { TraceContext } from "../core/call/tracing.ts";
import type { Tool } from "../core/registry/tools.ts";
import type { Usage } from "../core/values/types.ts";
import type { JsonSchema } from "../schema/walk.ts";
import type { JsonObject } from "../util/json.ts";

export interface ToolCall {
  id: string;
  name: string;
  /** As the model wrote them, which need not be JSON. */
  arguments: string;
  /** Fields that we do not know, and that the provider may want back. */
  echo?: JsonObject;
}

export interface AssistantMessage {
  role: "assistant";
  content: string;
  calls?: ToolCall[];
  /** The provider's reasoning and commentary, under the names that it used. */
  echo?: JsonObject;
}

export type Message =
  | { role: "system" | "user"; content: string; images?: string[] }
  | AssistantMessage
  | { role: "tool"; callId: string; content: string };

/** Who a request's tokens are attributed to. */
export interface UsageAttribution {
  caller: Pick<Caller, "name">;
  agent?: string;
  trace?: TraceContext;
}

export interface ModelRequest {
  messages: Message[];
  tools?: Tool[];
  /** The tool that search ranks first. It is given as a hint, since a small model picks worse than search does. */
  likeliest?: string;
  /** The tool that searches for more. */
  finder?: string;
  /** A model with no tool calling is made to use `finder` before it says that no tool fits. */
  mustSearch?: boolean;
  model?: string;
  /** Asks for JSON that meets this schema, where the endpoint can hold a model to one. */
  format?: JsonSchema;
  /** A client wrote `format`, so its refusal says nothing of what the endpoint takes from others. */
  isClientFormat?: boolean;
  /** Asks for temperature 0, if the model accepts a temperature. */
  isDeterministic?: boolean;
  /** Such as `temperature`, by their names in the Chat Completions API. */
  options?: JsonObject;
  origin: UsageAttribution;
  signal?: AbortSignal;
  /** When the call that asks must have ended, on the clock of `performance.now()`. */
  deadline?: number;
  /** Asks for a stream, and gets each piece of text. */
  onText?: (text: string) => void;
}

export interface Reply {
  message: AssistantMessage;
  usage: Usage;
  /** Why the reply is not whole. One that its endpoint cut short has no calls, since they may be incomplete. */
  cutBy?: "length" | "content_filter" | "incomplete";
}

export type Ask = (request: ModelRequest) => Promise<Reply>;

export const sumOf = (a: Usage, b: Usage): Usage => ({
  inputTokens: a.inputTokens + b.inputTokens,
  outputTokens: a.outputTokens + b.outputTokens,
});

/** The endpoint answered, but not with a completion. */
export class BadReply extends Error {}
