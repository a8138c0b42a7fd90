import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { FastifyReply } from "fastify";

const QUICK_MS = 1;
const HEAVY_MS = 20;
/** Node accepts one connection a turn, so one turn would not do. */
const REST_MS = 3;
const MAX_IN_LINE = 1000;

/** Decides when a call over HTTP starts, and when its answer is written. */
export class Answers {
  /** By skill, the calls that wait because one of them has just held the thread for long. */
  readonly #lines = new Map<string, (() => void)[]>();

  /** Runs `work`, which must not reject, and sends its outcome. */
  give<T>(skill: string, reply: FastifyReply, work: () => Promise<T>, send: (outcome: T) => void): void {
    const line = this.#lines.size > 0 ? this.#lines.get(skill) : undefined;
    if (!line || line.length >= MAX_IN_LINE) this.#run(skill, work, send);
    else line.push(() => reply.raw.destroyed || this.#run(skill, work, send));
  }

  /**
   * A quick answer is sent at the end of this turn of the event loop: running a turn's calls and then writing their
   * answers, in place of going back and forth between the two, serves about 1.2 times the calls.
   */
  #run<T>(skill: string, work: () => Promise<T>, send: (outcome: T) => void): void {
    const began = performance.now();
    const working = work();
    const startMs = performance.now() - began;
    void working.then((outcome) => {
      const ended = performance.now();
      if (ended - began < QUICK_MS) return void setImmediate(send, outcome);
      send(outcome);
      if (startMs + performance.now() - ended > HEAVY_MS && !this.#lines.has(skill)) void this.#takeTurns(skill);
    });
  }

  /** Rests after each heavy call, so that forty large answers do not all come before another skill's small one. */
  async #takeTurns(skill: string): Promise<void> {
    const line: (() => void)[] = [];
    this.#lines.set(skill, line);
    await sleep(REST_MS);
    while (line.length > 0) {
      const began = performance.now();
      line.shift()?.();
      await nextTurn();
      if (performance.now() - began < HEAVY_MS) break;
      await sleep(REST_MS);
    }
    this.#lines.delete(skill);
    for (const start of line) start();
  }
}
