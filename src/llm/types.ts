import type { Tool } from "../core/tools.ts";
import type { Usage } from "../core/types.ts";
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
  /** The provider's reasoning, under the names that it used. */
  echo?: JsonObject;
}

export type Message =
  | { role: "system" | "user"; content: string; images?: string[] }
  | AssistantMessage
  | { role: "tool"; callId: string; content: string };

export interface ModelRequest {
  messages: Message[];
  tools?: Tool[];
  model?: string;
  signal?: AbortSignal;
  /** Asks for a stream, and gets each piece of text. */
  onText?: (text: string) => void;
}

export interface Reply {
  message: AssistantMessage;
  usage: Usage;
  /** The reply hit the model's token limit. Its calls may be incomplete, so it has none. */
  truncated: boolean;
}

/** The endpoint answered, but not with a completion. */
export class BadReply extends Error {}
