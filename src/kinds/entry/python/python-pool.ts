import { DispatchError } from "../../../core/call/errors.ts";
import type { Invocation } from "../../../core/call/runner.ts";
import { LOAD_TIMEOUT_MS } from "../../../core/registry/loadable.ts";
import { loadError } from "../../../modules/resolve-entry.ts";
import { once } from "../../../util/async.ts";
import { type Sources, signatureOf, sourcesOf } from "../../../util/sources.ts";
import type { OpenCall } from "../../asking/open-call.ts";
import type { Host } from "../../kind.ts";
import { describeModule } from "./describe-module.ts";
import { Interpreter, type PythonCall, type PythonReply } from "./interpreter.ts";
import { Lease } from "./lease.ts";

/**
 * A partition of the pool with its own limit. Async calls share one interpreter, and any other call gets one to itself.
 * If functions can call skills, each nesting depth is a lane: otherwise callers holding every interpreter would
 * deadlock on their own nested calls.
 */
export type Lane = number | "shared";

interface Waiter {
  call: Invocation;
  lane: Lane;
  settle(error?: Error): void;
}

/** The warm interpreters of one module. It grows while calls wait, and shrinks when they stop coming. */
export class PythonPool {
  readonly sources: Sources;
  /** How the latest start went. */
  loaded: Promise<PythonReply>;
  failed = false;
  readonly describe = once(() => describeModule(this.file, this.root, this.host.settings));
  /** The calls that have asked a question, by id, with those of the pools that this one replaced. */
  readonly heldCalls: Map<string, OpenCall<PythonReply>>;
  readonly #all = new Set<Interpreter>();
  readonly #starting = new Set<Interpreter>();
  #idle: { interpreter: Interpreter; since: number }[] = [];
  readonly #waiting = new Set<Waiter>();
  readonly #leases = new Map<Invocation, Lease>();
  /** How many interpreters each lane holds. */
  readonly #leasedByLane = new Map<Lane, number>();
  #shared?: Lease;
  readonly #sweep: NodeJS.Timeout;
  readonly #untrack: () => void;

  constructor(
    private readonly file: string,
    private readonly root: string,
    private readonly host: Host,
  ) {
    this.sources = sourcesOf([file]);
    this.#untrack = host.modules.trackProcess(this.sources);
    this.heldCalls = host.heldCalls.of(`module ${file}`);
    this.loaded = this.#start();
    this.#sweep = setInterval(() => this.#stopIdle(), host.settings.idleMs / 2).unref();
  }

  /** Reserves an interpreter for a call. Returns a promise only if the call has to wait. */
  reserve(call: Invocation, lane: Lane): Promise<void> | undefined {
    if (lane === "shared" && this.#shared?.acceptsCalls) return void this.#join(this.#shared, call);
    const idle = this.#freeSlots(lane) > 0 && this.#takeIdle();
    return idle ? void this.#lease(idle, call, lane) : this.#wait(call, lane);
  }

  /** Must be called after `reserve`. */
  call(message: string, call: Invocation): Promise<PythonReply> {
    const lease = this.#leases.get(call) as Lease;
    this.#leases.delete(call);
    return this.#send(lease, message, call);
  }

  /** The same, for a task that may outlast the call for which its interpreter was reserved. */
  callAs(task: PythonCall, message: string, call: Invocation): Promise<PythonReply> {
    const lease = this.#leases.get(call) as Lease;
    lease.join(task);
    task.lifetime.whenAborted(() => lease.stop(task));
    this.unreserve(call);
    return this.#send(lease, message, task);
  }

  unreserve(call: Invocation): void {
    this.#leases.get(call)?.leave(call);
    this.#leases.delete(call);
  }

  async close(): Promise<void> {
    clearInterval(this.#sweep);
    this.#untrack();
    await Promise.all([...this.#all].map((interpreter) => interpreter.stop()));
  }

  async #send(lease: Lease, message: string, call: PythonCall): Promise<PythonReply> {
    const reply = await lease.interpreter.send(message, call);
    this.#trackSources(reply);
    lease.leave(call);
    return reply;
  }

  #freeSlots(lane: Lane): number {
    return lane === "shared" ? 1 : this.host.settings.pythonProcesses - (this.#leasedByLane.get(lane) ?? 0);
  }

  #lease(interpreter: Interpreter, call: Invocation, lane: Lane): void {
    const count = (change: number) => this.#leasedByLane.set(lane, (this.#leasedByLane.get(lane) ?? 0) + change);
    const lease = new Lease(interpreter, lane === "shared", () => {
      count(-1);
      if (interpreter.isAlive) this.#assign(interpreter);
      else this.#grow();
    });
    count(1);
    if (lane === "shared") this.#shared = lease;
    this.#join(lease, call);
  }

  #join(lease: Lease, call: Invocation): void {
    this.#leases.set(call, lease);
    lease.join(call);
    call.lifetime.whenAborted(() => (this.#leases.delete(call) ? lease.leave(call) : lease.stop(call)));
  }

  #takeIdle(): Interpreter | undefined {
    let next = this.#idle.pop();
    while (next && !next.interpreter.isAlive) next = this.#idle.pop();
    return next?.interpreter;
  }

  #wait(call: Invocation, lane: Lane): Promise<void> {
    return new Promise((resolve, reject) => {
      const settle = (error?: Error) => {
        clearTimeout(timer);
        this.#waiting.delete(waiter);
        if (error) reject(error);
        else resolve();
      };
      const waiter = { call, lane, settle };
      const message = `"${call.skill.record.name}" has not run: all its Python interpreters are busy. Try again.`;
      const refuse = () => settle(new DispatchError("OVERLOADED", message, { retryAfterSeconds: 1 }));
      const timer = setTimeout(refuse, Math.max(call.timeoutMs, LOAD_TIMEOUT_MS));
      this.#waiting.add(waiter);
      call.lifetime.whenAborted(settle);
      call.lifetime.followCaller();
      this.#grow();
    });
  }

  #grow(): void {
    const wanted = new Map<Lane, number>();
    for (const { lane } of this.#waiting)
      wanted.set(lane, Math.min((wanted.get(lane) ?? 0) + 1, this.#freeSlots(lane)));
    if ([...wanted.values()].reduce((sum, count) => sum + count, 0) > this.#starting.size) this.loaded = this.#start();
  }

  /** Gives the interpreter to the longest-waiting call whose lane has a free slot, or returns it to the idle list. */
  #assign(interpreter: Interpreter): void {
    for (const { call, lane, settle } of this.#waiting) {
      if (this.#freeSlots(lane) <= 0) continue;
      settle();
      this.#lease(interpreter, call, lane);
      if (lane === "shared") this.#admitAsyncCalls();
      return;
    }
    this.#idle.push({ interpreter, since: performance.now() });
  }

  #admitAsyncCalls(): void {
    for (const { call, lane, settle } of this.#waiting) {
      if (lane !== "shared") continue;
      settle();
      this.#join(this.#shared as Lease, call);
    }
  }

  async #start(): Promise<PythonReply> {
    const interpreter = new Interpreter(this.file, this.root, this.host.settings);
    this.#all.add(interpreter);
    this.#starting.add(interpreter);
    const reply = await interpreter.loaded;
    this.#starting.delete(interpreter);
    this.#trackSources(reply);
    this.failed = reply.error !== undefined;
    if (this.failed) interpreter.kill();
    else if (interpreter.isAlive) this.#assign(interpreter);
    // After a broken edit, the interpreters that are still running have the last good code, and can take the calls.
    const hasRunningInterpreter = [...this.#all].some((other) => other.isAlive && !this.#starting.has(other));
    if (this.failed && !hasRunningInterpreter) for (const { settle } of this.#waiting) settle(loadError(reply.error));
    void interpreter.exited.then(() => {
      this.#all.delete(interpreter);
      if (reply.error === undefined) this.#grow();
    });
    return reply;
  }

  #trackSources({ files }: PythonReply): void {
    if (!files) return;
    for (const file of files) if (!this.sources.has(file)) this.sources.set(file, signatureOf(file));
    this.host.onSourcesAdded();
  }

  #stopIdle(): void {
    const oldest = performance.now() - this.host.settings.idleMs;
    for (const { interpreter, since } of this.#idle) if (since < oldest) void interpreter.stop();
    this.#idle = this.#idle.filter(({ since }) => since >= oldest);
  }
}
