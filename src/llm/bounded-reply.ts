import { setImmediate as nextTurn } from "node:timers/promises";
import { endless, MAX_REPLY_LENGTH } from "./replies.ts";

/** A stream wraps each token in some hundred bytes. */
const MAX_STREAM_BYTES = 128 * 1024 * 1024;

/** The package would buffer a body, or an event of a stream, however long it got. */
export function bounded(response: Response): Response {
  let [total, sinceLastEvent] = [0, 0];
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    async transform(chunk, stream) {
      const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
      total += bytes.length;
      sinceLastEvent = bytes.includes("\n\n") || bytes.includes("\n\r\n") ? 0 : sinceLastEvent + bytes.length;
      if (total > MAX_STREAM_BYTES || sinceLastEvent > MAX_REPLY_LENGTH) throw endless();
      // The package scans an unfinished event afresh for each chunk, and would not let other calls in between.
      if (sinceLastEvent > bytes.length) await nextTurn();
      stream.enqueue(chunk);
    },
  });
  const { body, status, headers } = response;
  return body ? new Response(body.pipeThrough(counter), { status, headers }) : response;
}
