import type { OutgoingHttpHeaders } from "node:http";
import { finished } from "node:stream";
import type { FastifyReply } from "fastify";
import { DispatchError } from "../core/errors.ts";

const MAX_STREAMS = 1000;
const MAX_UNREAD_BYTES = 64 * 1024 * 1024;
const MAX_UNREAD_NOTICES = 1024 * 1024;
const KEEP_ALIVE_MS = 15_000;

export interface EventStream {
  send(event: string, data: unknown): void;
  end(): void;
}

/** The server-sent event streams that are open. */
export class EventStreams {
  readonly #open = new Set<EventStream>();
  readonly #endless = new Set<EventStream>();

  /** An `endless` stream has no last event, so shutdown ends it. A client that stops reading is dropped. */
  open(reply: FastifyReply, { endless = false, onClose = () => {} } = {}): EventStream {
    if (this.#open.size >= MAX_STREAMS) {
      throw new DispatchError("OVERLOADED", `${MAX_STREAMS} event streams are open. Close one.`, {
        retryAfterSeconds: 5,
      });
    }
    const { raw } = reply.hijack();
    raw.writeHead(200, {
      ...(reply.getHeaders() as OutgoingHttpHeaders),
      "content-type": "text/event-stream; charset=utf-8",
      "cache-control": "no-store",
      "x-accel-buffering": "no",
    });
    const write = (text: string) => {
      if (raw.writableLength > (endless ? MAX_UNREAD_NOTICES : MAX_UNREAD_BYTES)) raw.destroy();
      else if (!raw.writableEnded) raw.write(text);
    };
    const stream: EventStream = {
      send: (event, data) => write(`event: ${event}\ndata: ${JSON.stringify(data)}\n\n`),
      end: () => raw.end(),
    };
    const keepAlive = setInterval(write, KEEP_ALIVE_MS, ": still here\n\n");
    write(": open\n\n");
    this.#open.add(stream);
    if (endless) this.#endless.add(stream);
    finished(raw, () => {
      clearInterval(keepAlive);
      this.#open.delete(stream);
      this.#endless.delete(stream);
      onClose();
    });
    return stream;
  }

  endEndless(): void {
    for (const stream of this.#endless) stream.end();
  }
}
