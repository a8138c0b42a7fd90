import type { ServerResponse } from "node:http";
import type { Socket } from "node:net";

const LOOK_MS = 250;
const MAX_TOTAL_BYTES = 64 * 1024 * 1024;
// In looks and not in time, since nobody can read while our own thread is busy.
const STALLED_LOOKS = 1000 / LOOK_MS;
const ABANDONED_LOOKS = 30_000 / LOOK_MS;

interface Watched {
  caller: string;
  /** What Node holds for it. This falls only when a whole write is done. */
  heldBytes: number;
  /** What is left of the write that is under way. */
  leftBytes: number;
  looksWithoutProgress: number;
}

/** Node's own socket timeout reads the same field, which is the only sign of progress within one large write. */
const leftOf = (socket: Socket) => (socket as { _handle?: { writeQueueSize?: number } })._handle?.writeQueueSize ?? 0;

/** Closes connections that do not read what they asked for, since it stays in memory until they do. */
export class UnreadResponses {
  readonly #watched = new Map<ServerResponse, Watched>();
  #timer?: NodeJS.Timeout;

  watch(response: ServerResponse, caller: string): void {
    this.#watched.set(response, { caller, heldBytes: 0, leftBytes: 0, looksWithoutProgress: 0 });
    response.once("finish", () => this.#watched.delete(response));
    this.#timer ??= setInterval(() => this.#look(), LOOK_MS).unref();
  }

  #look(): void {
    for (const [response, watched] of this.#watched) {
      // A pipelined response has no socket of its own until those before it are out.
      const { socket } = response.req;
      const [heldBytes, leftBytes] = [response.writableLength, leftOf(socket)];
      const hasProgressed = heldBytes === 0 || heldBytes < watched.heldBytes || leftBytes !== watched.leftBytes;
      const looksWithoutProgress = hasProgressed ? 0 : watched.looksWithoutProgress + 1;
      Object.assign(watched, { heldBytes, leftBytes, looksWithoutProgress });
      if (socket.destroyed) this.#watched.delete(response);
      else if (looksWithoutProgress >= ABANDONED_LOOKS) this.#close(response);
    }
    this.#shed();
    if (this.#watched.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  /** Past the total, closes the stalled connections of callers who hold the average or more. */
  #shed(): void {
    const byCaller = new Map<string, number>();
    let total = 0;
    for (const { caller, heldBytes } of this.#watched.values()) {
      byCaller.set(caller, (byCaller.get(caller) ?? 0) + heldBytes);
      total += heldBytes;
    }
    for (const [response, { caller, heldBytes, looksWithoutProgress }] of this.#watched) {
      if (total <= MAX_TOTAL_BYTES) return;
      const held = byCaller.get(caller) ?? 0;
      if (looksWithoutProgress < STALLED_LOOKS || held < total / byCaller.size) continue;
      this.#close(response);
      byCaller.set(caller, held - heldBytes);
      total -= heldBytes;
    }
  }

  #close(response: ServerResponse): void {
    this.#watched.delete(response);
    response.req.socket.destroy();
  }
}
