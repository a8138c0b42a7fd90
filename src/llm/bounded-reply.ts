import { setImmediate as nextTurn } from "node:timers/promises";
import { doneStreams, MAX_REPLY_LENGTH, tooLongError } from "./chunks.ts";

/** A stream wraps each token in some hundred bytes. */
const MAX_STREAM_BYTES = 128 * 1024 * 1024;
const ENDING_LENGTH = 64;

/** Limits a response's size. The `openai` package would buffer a body, or a stream's event, however long it got. */
export function withSizeLimit(response: Response): Response {
  let [total, sinceLastEvent] = [0, 0];
  let ending = "";
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    async transform(chunk, stream) {
      const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
      total += bytes.length;
      sinceLastEvent = bytes.includes("\n\n") || bytes.includes("\n\r\n") ? 0 : sinceLastEvent + bytes.length;
      if (total > MAX_STREAM_BYTES || sinceLastEvent > MAX_REPLY_LENGTH) throw tooLongError();
      // The package rescans an unfinished event for each chunk, so yield to keep it from blocking the event loop.
      if (sinceLastEvent > bytes.length) await nextTurn();
      ending = (ending + bytes.subarray(-ENDING_LENGTH).toString("latin1")).slice(-ENDING_LENGTH);
      if (/(^|[\r\n])data: ?\[DONE\]/.test(ending)) doneStreams.add(passed);
      stream.enqueue(chunk);
    },
  });
  const { body, status, headers } = response;
  const passed = body ? new Response(body.pipeThrough(counter), { status, headers }) : response;
  return passed;
}
