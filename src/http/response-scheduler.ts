import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { FastifyReply } from "fastify";

const QUICK_MS = 1;
const HEAVY_MS = 20;
/** Node accepts one connection per event loop turn, so a pause of a single turn would be too short. */
const PAUSE_MS = 3;
const MAX_QUEUED = 1000;

/** Decides when an HTTP call starts, and when its response is written. */
export class ResponseScheduler {
  /** Calls that are queued, by skill, because a call to that skill has just blocked the event loop. */
  readonly #queues = new Map<string, (() => void)[]>();
  #latestSocket?: unknown;

  /** Runs `work`, which must not reject, and sends its outcome. */
  run<T>(skill: string, reply: FastifyReply, work: () => Promise<T>, send: (outcome: T) => void): void {
    const isAlone = reply.raw.socket === this.#latestSocket;
    this.#latestSocket = reply.raw.socket;
    const queue = this.#queues.size > 0 ? this.#queues.get(skill) : undefined;
    if (!queue || queue.length >= MAX_QUEUED) this.#start(skill, work, send, isAlone);
    else queue.push(() => reply.raw.destroyed || this.#start(skill, work, send, false));
  }

  /**
   * A quick response is deferred to the end of this event loop turn: running all of a turn's calls and then writing all
   * their responses is faster than alternating between the two. A connection whose calls follow one another `isAlone`,
   * and has no others to wait for.
   */
  #start<T>(skill: string, work: () => Promise<T>, send: (outcome: T) => void, isAlone: boolean): void {
    const began = performance.now();
    const working = work();
    const startMs = performance.now() - began;
    void working.then((outcome) => {
      const ended = performance.now();
      if (!isAlone && ended - began < QUICK_MS) return void setImmediate(send, outcome);
      send(outcome);
      if (startMs + performance.now() - ended > HEAVY_MS && !this.#queues.has(skill)) void this.#throttle(skill);
    });
  }

  /** Pauses after each heavy call, so that a burst of large responses does not starve other skills. */
  async #throttle(skill: string): Promise<void> {
    const queue: (() => void)[] = [];
    this.#queues.set(skill, queue);
    await sleep(PAUSE_MS);
    while (queue.length > 0) {
      const began = performance.now();
      queue.shift()?.();
      await nextTurn();
      if (performance.now() - began < HEAVY_MS) break;
      await sleep(PAUSE_MS);
    }
    this.#queues.delete(skill);
    for (const start of queue) start();
  }
}
