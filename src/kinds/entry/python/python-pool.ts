import { join } from "node:path";
import { DispatchError } from "../../../core/errors.ts";
import { LOAD_TIMEOUT_MS } from "../../../core/loadable.ts";
import type { Invocation } from "../../../core/runner.ts";
import { loadError } from "../../../modules/resolve-entry.ts";
import { isFile, type Sources, signatureOf } from "../../../util/sources.ts";
import type { Host } from "../../kind.ts";
import { Interpreter, type PythonReply } from "./interpreter.ts";

type Waiter = (outcome: Interpreter | Error) => void;

/** The warm interpreters of one module. It grows while calls wait, and shrinks when they stop coming. */
export class PythonPool {
  readonly sources: Sources;
  /** How the latest start went. */
  loaded: Promise<PythonReply>;
  failed = false;
  readonly #all = new Set<Interpreter>();
  readonly #starting = new Set<Interpreter>();
  #idle: { interpreter: Interpreter; since: number }[] = [];
  readonly #waiting = new Set<Waiter>();
  readonly #reserved = new Map<Invocation, Interpreter>();
  readonly #sweep: NodeJS.Timeout;

  constructor(
    private readonly file: string,
    private readonly root: string,
    private readonly host: Host,
  ) {
    this.sources = host.settings.envFile.asSources().set(file, signatureOf(file));
    this.loaded = this.#start();
    this.#sweep = setInterval(() => this.#stopIdle(), host.settings.idleMs / 2).unref();
  }

  /** Sets an interpreter aside for a call. Undefined if one was free. */
  reserve(call: Invocation): Promise<void> | undefined {
    const idle = this.#takeIdle();
    if (!idle) return this.#wait(call).then((interpreter) => this.#setAside(interpreter, call));
    this.#setAside(idle, call);
    return undefined;
  }

  /** Comes after `reserve`. */
  async call(name: string, argsJson: string, call: Invocation): Promise<PythonReply> {
    const interpreter = this.#reserved.get(call) as Interpreter;
    const reply = await interpreter.call(name, argsJson);
    this.#reserved.delete(call);
    this.#note(reply);
    this.#offer(interpreter);
    return reply;
  }

  async close(): Promise<void> {
    clearInterval(this.#sweep);
    await Promise.all([...this.#all].map((interpreter) => interpreter.stop()));
  }

  #setAside(interpreter: Interpreter, call: Invocation): void {
    this.#reserved.set(call, interpreter);
    call.lifetime.whenAborted(() => {
      if (!this.#reserved.delete(call)) return;
      if (call.lifetime.ran) interpreter.kill();
      else this.#offer(interpreter);
    });
  }

  #takeIdle(): Interpreter | undefined {
    let next = this.#idle.pop();
    while (next && !next.interpreter.isAlive) next = this.#idle.pop();
    return next?.interpreter;
  }

  #wait(call: Invocation): Promise<Interpreter> {
    return new Promise((resolve, reject) => {
      const waiter: Waiter = (outcome) => {
        clearTimeout(timer);
        this.#waiting.delete(waiter);
        if (outcome instanceof Interpreter) resolve(outcome);
        else reject(outcome);
      };
      const message = `"${call.skill.record.name}" has not run: all its Python interpreters are busy. Try again.`;
      const refuse = () => waiter(new DispatchError("OVERLOADED", message, { retryAfterSeconds: 1 }));
      const timer = setTimeout(refuse, Math.max(call.timeoutMs, LOAD_TIMEOUT_MS));
      this.#waiting.add(waiter);
      call.lifetime.whenAborted(waiter);
      call.lifetime.followCaller();
      this.#grow();
    });
  }

  #grow(): void {
    if (this.#waiting.size > this.#starting.size && this.#all.size < this.host.settings.pythonProcesses)
      this.loaded = this.#start();
  }

  /** To the call that has waited longest, or else back to the pool. */
  #offer(outcome: Interpreter | Error): void {
    if (outcome instanceof Interpreter && !outcome.isAlive) return;
    const [waiter] = this.#waiting;
    if (waiter) waiter(outcome);
    else if (outcome instanceof Interpreter) this.#idle.push({ interpreter: outcome, since: performance.now() });
  }

  async #start(): Promise<PythonReply> {
    const { python, env, paths } = this.host.settings;
    const venv = [this.root, paths.root]
      .flatMap((root) => [join(root, ".venv/bin/python"), join(root, ".venv/Scripts/python.exe")])
      .find(isFile);
    const interpreter = new Interpreter(
      python ?? venv ?? (process.platform === "win32" ? "python" : "python3"),
      this.file,
      this.root,
      env,
    );
    this.#all.add(interpreter);
    this.#starting.add(interpreter);
    const reply = await interpreter.loaded;
    this.#starting.delete(interpreter);
    this.#note(reply);
    this.failed = reply.error !== undefined;
    if (this.failed) interpreter.kill();
    // After a broken edit, the interpreters that are still running have the last good code, and can take the calls.
    const othersServe = [...this.#all].some((other) => other.isAlive && !this.#starting.has(other));
    if (!this.failed || !othersServe) this.#offer(this.failed ? loadError(reply.error) : interpreter);
    void interpreter.exited.then(() => {
      this.#all.delete(interpreter);
      if (reply.error === undefined || !othersServe) this.#grow();
    });
    return reply;
  }

  #note({ files }: PythonReply): void {
    if (!files) return;
    for (const file of files) if (!this.sources.has(file)) this.sources.set(file, signatureOf(file));
    this.host.sourcesGrew();
  }

  #stopIdle(): void {
    const oldest = performance.now() - this.host.settings.idleMs;
    for (const { interpreter, since } of this.#idle) if (since < oldest) void interpreter.stop();
    this.#idle = this.#idle.filter(({ since }) => since >= oldest);
  }
}
