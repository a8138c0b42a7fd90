import { isObject, type JsonObject, objectsIn } from "../util/json.ts";
import { CallAssembler } from "./call-assembler.ts";
import {
  countOf,
  cutByReason,
  DONE,
  incompleteStreamError,
  MAX_REPLY_LENGTH,
  tooLongError,
  validateChunk,
} from "./chunks.ts";
import { textOf, withUsableIds } from "./replies.ts";
import { ThinkingFilter } from "./thinking.ts";
import { BadReply, type Reply } from "./types.ts";

export const REASONING_FIELDS = ["reasoning_content", "reasoning", "reasoning_text", "reasoning_details"];

/** OpenRouter streams each detail of the reasoning in fragments, and its providers want it back whole. */
function withDetail(details: JsonObject[], fragment: JsonObject): JsonObject[] {
  const open = details.findLast(({ type, index }) => type === fragment.type && index === fragment.index);
  const isAnother = open?.id && fragment.id && open.id !== fragment.id;
  if (!open || isAnother || fragment.type === undefined) return [...details, fragment];
  for (const [field, value] of Object.entries(fragment)) {
    if (["text", "summary", "data"].includes(field)) open[field] = textOf(open[field]) + textOf(value);
    else open[field] = value || (open[field] ?? value);
  }
  return details;
}

/** Builds one reply from a stream's chunks. A whole completion is read as a stream of one chunk. */
export class ReplyAssembler {
  #content = "";
  #finish = "";
  #size = 0;
  #usage: JsonObject = {};
  readonly #echo: JsonObject = {};
  readonly #calls = new CallAssembler();
  readonly #thinking = new ThinkingFilter();
  #sawChoice = false;

  constructor(private readonly onText?: (text: string) => void) {}

  add(received: unknown): void {
    if (received === DONE) {
      this.#finish ||= "stop";
      return;
    }
    const chunk = validateChunk(received);
    if (isObject(chunk.usage)) this.#usage = chunk.usage;
    const [choice] = objectsIn(chunk.choices);
    if (!choice) return;
    const isWhole = isObject(choice.message) && !isObject(choice.delta);
    const part = isWhole ? choice.message : choice.delta;
    this.#sawChoice = true;
    // Some servers write "null" until the end.
    this.#finish = textOf(choice.finish_reason).replace(/^null$/, "") || this.#finish || (isWhole ? "stop" : "");
    if (!isObject(part)) return;
    this.#size += JSON.stringify(part).length;
    if (this.#size > MAX_REPLY_LENGTH) throw tooLongError();
    const blocks = objectsIn(part.content).map((block) => block.text);
    this.#appendText(this.#thinking.push([part.content, ...blocks, part.refusal].map(textOf).join("")));
    for (const field of REASONING_FIELDS) {
      const piece = part[field];
      if (typeof piece === "string") this.#echo[field] = textOf(this.#echo[field]) + piece;
      else if (Array.isArray(piece))
        this.#echo[field] = objectsIn(piece).reduce(withDetail, objectsIn(this.#echo[field]));
    }
    for (const piece of objectsIn(part.tool_calls)) this.#calls.add(piece, isWhole);
  }

  #appendText(text: string): void {
    this.#content += text;
    if (text) this.onText?.(text);
  }

  finish(): Reply {
    if (!this.#sawChoice) throw new BadReply("no choices");
    if (!this.#finish) throw incompleteStreamError();
    this.#appendText(this.#thinking.end());
    const cutBy = cutByReason(this.#finish);
    const calls = cutBy ? [] : withUsableIds(this.#calls.calls());
    return {
      message: {
        role: "assistant",
        content: this.#content,
        ...(calls.length > 0 && { calls }),
        ...(Object.keys(this.#echo).length > 0 && { echo: this.#echo }),
      },
      usage: { inputTokens: countOf(this.#usage.prompt_tokens), outputTokens: countOf(this.#usage.completion_tokens) },
      cutBy,
    };
  }
}
