import { Worker } from "node:worker_threads";

export type ToSandbox =
  | { type: "run"; code: string; room: number }
  | { type: "answer"; id: number; isOk: boolean; json: string }
  | { type: "clean" };

export interface FromSandbox {
  type: "begun" | "call" | "log" | "returned" | "failed" | "stuck" | "flooded" | "clean" | "busy" | "crashed";
  /** A call's id. With a result, the number of calls that were still unanswered. */
  id: number;
  /** The skill of a call, or the stack of a failure. */
  name: string;
  text: string;
}

const CPU_CHECK_MS = 50;
const CLEANUP_TIMEOUT_MS = 500;
const IDLE_MS = 60_000;
const MAX_IDLE = 2;
export const MAX_MESSAGES = 100_000;

const idle = new Set<Sandbox>();

/** A thread with QuickJS in it. Stopping the thread stops any program, whatever it is doing. */
export class Sandbox {
  readonly #thread: Worker;
  #listener?: (message: FromSandbox) => void;
  #timer?: NodeJS.Timeout;

  private constructor(private readonly memoryMb: number) {
    this.#thread = new Worker(new URL("./sandbox-thread.mjs", import.meta.url), {
      workerData: { memoryMb, maxMessages: MAX_MESSAGES },
      env: {},
      execArgv: [],
      resourceLimits: { stackSizeMb: 16 },
    });
    this.#thread.on("message", (message) => this.#listener?.(message));
    this.#thread.on("error", ({ message }) => this.#emit("crashed", message));
    this.#thread.on("exit", () => idle.delete(this));
    this.#thread.unref();
  }

  static acquire(memoryMb: number): Sandbox {
    const sandbox = [...idle].find((each) => each.memoryMb === memoryMb) ?? new Sandbox(memoryMb);
    idle.delete(sandbox);
    clearTimeout(sandbox.#timer);
    return sandbox;
  }

  static async closeAll(): Promise<void> {
    await Promise.all([...idle].map((sandbox) => sandbox.#thread.terminate()));
  }

  /**
   * `listener` gets "busy" once the program has computed for `cpuMs`. Thread start-up and waiting for calls do not
   * count.
   */
  run(code: string, { cpuMs, room }: { cpuMs: number; room: number }, listener: (message: FromSandbox) => void): void {
    const worked = () => this.#thread.performance.eventLoopUtilization().active;
    const startClock = () => {
      const before = worked();
      this.#timer = setInterval(() => worked() - before > cpuMs && this.#emit("busy"), CPU_CHECK_MS);
    };
    this.#listener = (message) => (message.type === "begun" ? startClock() : listener(message));
    this.send({ type: "run", code, room });
  }

  send(message: ToSandbox): void {
    this.#thread.postMessage(message);
  }

  /** Returns the thread to the pool, if it cleans up this program in time. */
  release(): void {
    this.#stopAfter(CLEANUP_TIMEOUT_MS);
    this.#listener = ({ type }) => {
      if (type !== "clean" || idle.size >= MAX_IDLE) return;
      idle.add(this);
      this.#stopAfter(IDLE_MS);
    };
    this.send({ type: "clean" });
  }

  #stopAfter(ms: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#listener = undefined;
      idle.delete(this);
      void this.#thread.terminate();
    }, ms).unref();
  }

  #emit(type: FromSandbox["type"], text = ""): void {
    this.#listener?.({ type, id: 0, name: "", text });
  }
}
