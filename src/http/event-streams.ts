import type { OutgoingHttpHeaders } from "node:http";
import { finished } from "node:stream";
import type { FastifyReply } from "fastify";
import { DispatchError } from "../core/call/errors.ts";
import type { FairShare } from "../core/call/fair-share.ts";
import type { Caller } from "../core/call/origin.ts";
import type { SlowReaders } from "./slow-readers.ts";

const MAX_STREAMS = 1000;
const MAX_UNREAD_BYTES = 64 * 1024 * 1024;
/** The console takes a longer silence for a lost connection. */
const KEEP_ALIVE_MS = 5000;

export interface EventStream {
  /** `data` must not change afterwards. */
  send(event: string, data: object): void;
  /** An event with no name. `line` has no line break. */
  sendData(line: string): void;
  end(): void;
}

/** The server-sent event streams that are open. */
export class EventStreams {
  readonly #open = new Map<EventStream, { caller: string; endless: boolean }>();
  /** An event that goes to many streams is serialized once. */
  readonly #frames = new WeakMap<object, Buffer>();

  constructor(
    private readonly shares: FairShare,
    private readonly slowReaders: SlowReaders,
  ) {}

  /** An `endless` stream has no last event, so shutdown ends it. A client that stops reading is dropped. */
  open(reply: FastifyReply, { name: caller }: Caller, { endless = false, onClose = () => {} } = {}): EventStream {
    if (!this.shares.allowsAmong(caller, this.#open.values(), (stream) => stream.caller, MAX_STREAMS)) {
      throw new DispatchError("OVERLOADED", `${this.#open.size} event streams are open. Close one.`, {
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
    const write = (chunk: string | Buffer) => {
      if (raw.writableLength > MAX_UNREAD_BYTES) raw.destroy();
      else if (!raw.writableEnded) raw.write(chunk);
    };
    const stream: EventStream = {
      send: (event, data) => write(this.#frameOf(event, data)),
      sendData: (line) => write(`data: ${line}\n\n`),
      end: () => raw.end(),
    };
    const keepAlive = setInterval(write, KEEP_ALIVE_MS, ": still here\n\n");
    write(": open\n\n");
    this.#open.set(stream, { caller, endless });
    this.slowReaders.watch(raw, caller);
    finished(raw, () => {
      clearInterval(keepAlive);
      this.#open.delete(stream);
      onClose();
    });
    return stream;
  }

  endEndless(): void {
    for (const [stream, { endless }] of this.#open) if (endless) stream.end();
  }

  #frameOf(event: string, data: object): Buffer {
    const frame = this.#frames.get(data) ?? Buffer.from(`event: ${event}\ndata: ${JSON.stringify(data)}\n\n`);
    this.#frames.set(data, frame);
    return frame;
  }
}
