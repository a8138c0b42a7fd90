import type { ServerResponse } from "node:http";
import type { Socket } from "node:net";

const CHECK_INTERVAL_MS = 250;
const MAX_TOTAL_BYTES = 64 * 1024 * 1024;
// Counted in checks, not in time, since no client can read while our event loop is blocked.
const STALLED_CHECKS = 1000 / CHECK_INTERVAL_MS;
const ABANDONED_CHECKS = 30_000 / CHECK_INTERVAL_MS;

interface Watched {
  caller: string;
  /** What Node has buffered for it. This drops only when a whole write completes. */
  bufferedBytes: number;
  /** What is left of the write that is under way. */
  pendingWriteBytes: number;
  checksWithoutProgress: number;
}

/** Node's own socket timeout reads the same field, which is the only sign of progress within one large write. */
const writeQueueSizeOf = (socket: Socket) =>
  (socket as { _handle?: { writeQueueSize?: number } })._handle?.writeQueueSize ?? 0;

/** Closes connections that stop reading their response, since it stays in memory until it is read. */
export class SlowReaders {
  readonly #watched = new Map<ServerResponse, Watched>();
  #timer?: NodeJS.Timeout;

  watch(response: ServerResponse, caller: string): void {
    this.#watched.set(response, { caller, bufferedBytes: 0, pendingWriteBytes: 0, checksWithoutProgress: 0 });
    response.once("finish", () => this.#watched.delete(response));
    this.#timer ??= setInterval(() => this.#check(), CHECK_INTERVAL_MS).unref();
  }

  #check(): void {
    for (const [response, watched] of this.#watched) {
      // A pipelined response has no socket of its own until those before it are out.
      const { socket } = response.req;
      const [bufferedBytes, pendingWriteBytes] = [response.writableLength, writeQueueSizeOf(socket)];
      const hasProgressed =
        bufferedBytes === 0 || bufferedBytes < watched.bufferedBytes || pendingWriteBytes !== watched.pendingWriteBytes;
      const checksWithoutProgress = hasProgressed ? 0 : watched.checksWithoutProgress + 1;
      Object.assign(watched, { bufferedBytes, pendingWriteBytes, checksWithoutProgress });
      if (socket.destroyed) this.#watched.delete(response);
      else if (checksWithoutProgress >= ABANDONED_CHECKS) this.#close(response);
    }
    this.#shed();
    if (this.#watched.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  /** Above MAX_TOTAL_BYTES, closes the stalled connections of callers who have at least the average buffered. */
  #shed(): void {
    const byCaller = new Map<string, number>();
    let total = 0;
    for (const { caller, bufferedBytes } of this.#watched.values()) {
      byCaller.set(caller, (byCaller.get(caller) ?? 0) + bufferedBytes);
      total += bufferedBytes;
    }
    for (const [response, { caller, bufferedBytes, checksWithoutProgress }] of this.#watched) {
      if (total <= MAX_TOTAL_BYTES) return;
      const held = byCaller.get(caller) ?? 0;
      if (checksWithoutProgress < STALLED_CHECKS || held < total / byCaller.size) continue;
      this.#close(response);
      byCaller.set(caller, held - bufferedBytes);
      total -= bufferedBytes;
    }
  }

  #close(response: ServerResponse): void {
    this.#watched.delete(response);
    response.req.socket.destroy();
  }
}
