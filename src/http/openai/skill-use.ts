// Which skills a request may run. A front end asks for a title, tags or follow-ups as it asks for an answer, quoting
// what the user said, and a model with skills would do that again. The request alone decides: a memory of earlier ones
// would miss a title that is asked for first, after a restart, or on another replica.
import type { Json } from "../../util/json.ts";
import type { Conversation } from "./read-messages.ts";

export type SkillUse = "all" | "readOnly" | "none";

const USER_LINE = /^(user|human):/im;
const ASSISTANT_LINE = /^(assistant|ai):/im;
const TRANSCRIPT_TAG = /^<(chat_history|user)>$/m;

/** Room for a label or an emoji, but not for a call or a report of one. */
const LABEL_TOKENS = 5;

/** Its one message has a conversation written out in it, where a chat would have sent that as messages. */
function quotesConversation({ entries: [first, second] }: Conversation): boolean {
  if (!first || second) return false;
  return TRANSCRIPT_TAG.test(first.content) || (USER_LINE.test(first.content) && ASSISTANT_LINE.test(first.content));
}

interface Signs {
  conversation: Conversation;
  /** What the client said about tools, if anything. */
  choice?: "auto" | "none";
  wantsJson: boolean;
  maxTokens?: Json;
}

export function skillUseOf({ conversation, choice, wantsJson, maxTokens }: Signs): SkillUse {
  if (choice === "none" || !conversation.endsWithUser) return "none";
  if (choice === "auto") return "all";
  if (quotesConversation(conversation) || (typeof maxTokens === "number" && maxTokens <= LABEL_TOKENS)) return "none";
  // A program reads such an answer, and nobody would see that something was done for it.
  return wantsJson ? "readOnly" : "all";
}
