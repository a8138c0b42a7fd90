import { isObject, type Json, type JsonObject, parseJson } from "../util/json.ts";
import {
  brokenOff,
  countOf,
  endless,
  MAX_REPLY_LENGTH,
  objectsIn,
  soundChunk,
  textOf,
  withUsableIds,
} from "./replies.ts";
import { BadReply, type Reply, type ToolCall } from "./types.ts";

export const REASONING_FIELDS = ["reasoning_content", "reasoning", "reasoning_text", "reasoning_details"];

/** Builds one reply from a stream's chunks. A whole completion is read as a stream of one chunk. */
export class ReplyAssembler {
  #content = "";
  #finish = "";
  #size = 0;
  #usage: JsonObject = {};
  readonly #echo: JsonObject = {};
  readonly #calls: (ToolCall & { index?: Json })[] = [];
  #sawChoice = false;

  constructor(private readonly onText?: (text: string) => void) {}

  add(received: unknown): void {
    const chunk = soundChunk(received);
    if (isObject(chunk.usage)) this.#usage = chunk.usage;
    const [choice] = objectsIn(chunk.choices);
    if (!choice) return;
    const isWhole = isObject(choice.message) && !isObject(choice.delta);
    const part = isWhole ? choice.message : choice.delta;
    this.#sawChoice = true;
    this.#finish = textOf(choice.finish_reason) || this.#finish || (isWhole ? "stop" : "");
    if (!isObject(part)) return;
    this.#size += JSON.stringify(part).length;
    if (this.#size > MAX_REPLY_LENGTH) throw endless();
    const blocks = objectsIn(part.content).map((block) => block.text);
    const text = [part.content, ...blocks, part.refusal].map(textOf).join("");
    this.#content += text;
    if (text) this.onText?.(text);
    for (const field of REASONING_FIELDS) {
      const piece = part[field];
      if (typeof piece === "string") this.#echo[field] = textOf(this.#echo[field]) + piece;
      else if (Array.isArray(piece)) this.#echo[field] = [...objectsIn(this.#echo[field]), ...piece];
    }
    for (const piece of objectsIn(part.tool_calls)) this.#addCall(piece, isWhole);
  }

  /** Servers leave out the index, or give every call the same one, so a new id always opens a new call. */
  #addCall({ index, id, type: _, function: target, ...echo }: JsonObject, isWhole: boolean): void {
    const open = this.#calls.findLast(
      (call) => (index ?? call.index) === call.index && (!id || !call.id || call.id === id),
    );
    const { name, arguments: piece } = isObject(target) ? target : ({} as JsonObject);
    const text = typeof piece === "object" && piece ? JSON.stringify(piece) : textOf(piece);
    // With neither index nor id, a name after finished arguments is the only sign of the next call.
    const startsAnother = open && !id && name && text.startsWith("{") && isObject(parseJson(open.arguments));
    const call = open && !isWhole && !startsAnother ? open : { id: "", name: "", arguments: "", index };
    if (call !== open) this.#calls.push(call);
    call.id ||= textOf(id);
    call.name = textOf(name) || call.name;
    call.arguments += text;
    if (Object.keys(echo).length > 0) Object.assign(call, { echo: { ...(call as ToolCall).echo, ...echo } });
  }

  finish(): Reply {
    if (!this.#sawChoice) throw new BadReply("no choices");
    if (!this.#finish) throw brokenOff();
    const truncated = this.#finish === "length";
    const calls = truncated
      ? []
      : withUsableIds(this.#calls.filter(({ name }) => name).map(({ index: _, ...call }) => call));
    return {
      message: {
        role: "assistant",
        content: this.#content,
        ...(calls.length > 0 && { calls }),
        ...(Object.keys(this.#echo).length > 0 && { echo: this.#echo }),
      },
      usage: { inputTokens: countOf(this.#usage.prompt_tokens), outputTokens: countOf(this.#usage.completion_tokens) },
      truncated,
    };
  }
}
