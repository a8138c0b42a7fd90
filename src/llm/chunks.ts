// A reply as it comes from the endpoint, in either API: its chunks, and how it ended.
import type { APIPromise } from "openai";
import { isObject, type Json, type JsonObject, objectsIn, parseJson } from "../util/json.ts";
import { errorIn } from "./endpoint-error.ts";
import { BadReply, type Reply } from "./types.ts";

export const MAX_REPLY_LENGTH = 8 * 1024 * 1024;

export const tooLongError = () => new BadReply("a reply that never ends");
export const incompleteStreamError = () => new BadReply("a stream that broke off before its end");

export const reportedError = (body: JsonObject) => new BadReply(`an error: ${errorIn(body).message}`);

/** A reply or a chunk of one. Throws if it is not JSON or reports an error. */
export function validateChunk(chunk: unknown): JsonObject {
  if (!isObject(chunk)) throw new BadReply("something that is not JSON, such as a web page");
  // A gateway whose provider fails in mid-reply puts the error on the choice.
  const failed = [chunk, ...objectsIn(chunk.choices)].find(({ error }) => error);
  if (failed) throw reportedError(failed);
  return chunk;
}

const FINISHED = /^(stop|stop_sequence|end_turn|eos|eos_token|complete|completed|tool_calls?|tool_use|function_call)$/i;

/** Why a reply was cut short, from its finish reason. An unknown reason counts as incomplete. */
export function cutByReason(reason: string): Reply["cutBy"] {
  if (FINISHED.test(reason)) return undefined;
  if (/^(length|model_length|max_(output_)?tokens)$/i.test(reason)) return "length";
  return /^(content_filter|safety|sensitive)$/i.test(reason) ? "content_filter" : "incomplete";
}

export const countOf = (value: Json | undefined): number => (typeof value === "number" && value > 0 ? value : 0);

/** The responses that have ended with `[DONE]`, which the package does not pass on. */
export const doneStreams = new WeakSet<Response>();
export const DONE = Symbol("[DONE]");

/** A reply's events. Some servers answer a request for a stream with plain JSON, which is then the only event. */
export async function* chunksOf(pending: APIPromise<unknown>): AsyncIterable<unknown> {
  const { data, response } = await pending.withResponse();
  if (typeof data !== "object" || data === null || !(Symbol.asyncIterator in data)) {
    yield typeof data === "string" ? parseJson(data) : data;
  } else if (/json|html/.test(response.headers.get("content-type") ?? "")) yield parseJson(await response.text());
  else {
    yield* data as AsyncIterable<unknown>;
    if (doneStreams.has(response)) yield DONE;
  }
}
