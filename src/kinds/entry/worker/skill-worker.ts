import type { Invocation } from "../../../core/call/runner.ts";
import { LOAD_TIMEOUT_MS } from "../../../core/registry/loadable.ts";
import { within } from "../../../util/async.ts";
import { DISPOSE_MS } from "../../../util/dispose.ts";
import { packagePath } from "../../../util/package.ts";
import { describeExit, type ExitStatus } from "../../../util/run-process.ts";
import type { Sources } from "../../../util/sources.ts";
import { HostProcess } from "../../host-process.ts";
import type { Host } from "../../kind.ts";
import { deserializeError, serializeError } from "../serialized-error.ts";
import { type FromWorker, Outbox, type ToWorker, type WorkerSetup } from "./worker-channel.ts";

/** A worker that does not answer a ping within this time, after a deadline has passed, is stuck. */
const PING_MS = 100;
/** How long a handler has to end by itself once its call is cancelled. */
const GRACE_PERIOD_MS = 1000;

interface Pending {
  call: Invocation;
  resolve(value: unknown): void;
  reject(error: unknown): void;
  /** Tracked only for a job or a call with an idempotency key, since the extra message would slow a quick call. */
  hasStarted?: boolean;
  graceTimer?: NodeJS.Timeout;
}

/** V8 aborts or traps when its heap is full, and says why only on stderr. Windows has a code in place of the signal. */
const isAbort = ({ exitCode, signal }: ExitStatus) => signal === "SIGABRT" || signal === "SIGTRAP" || exitCode === 134;

/** The worker exited before it started this call, so the call is safe to retry. */
export class NotStartedError extends Error {}

/** One process that runs one skill's calls. A thread would not do: filling its heap can abort the whole service. */
export class SkillWorker {
  /** Rejects if the module does not load. */
  readonly loaded: Promise<void>;
  isLoaded = false;
  convertsArguments = false;
  /** False once it is shutting down, and new calls need a new worker. */
  acceptsCalls = true;
  readonly exited: Promise<void>;
  readonly #process: HostProcess;
  readonly #outbox: Outbox<ToWorker>;
  readonly #pending = new Map<number, Pending>();
  readonly #idleTimer: NodeJS.Timeout;
  #onLoaded: (failure?: string) => void = () => {};
  #pingTimer?: NodeJS.Timeout;
  #lastTicket = 0;
  #lastMessageAt = performance.now();
  #cause?: string;

  constructor(
    private readonly setup: WorkerSetup,
    private readonly sources: Sources,
    private readonly host: Host,
  ) {
    const { workerHeapMb, idleMs } = host.settings;
    this.#process = new HostProcess(
      process.execPath,
      [`--max-old-space-size=${workerHeapMb}`, packagePath("dist/worker.js"), `${process.pid}`],
      { stdio: ["ignore", 2, 2, "pipe", "pipe"] },
    );
    this.#outbox = new Outbox((line) => this.#process.writeLine(line));
    this.#outbox.send({ type: "load", setup });
    this.loaded = new Promise((resolve, reject) => {
      this.#onLoaded = (failure) => (failure === undefined ? resolve() : reject(new Error(failure)));
    });
    setTimeout(() => this.isLoaded || this.retire(), LOAD_TIMEOUT_MS).unref();
    this.#idleTimer = setTimeout(
      () => (this.#pending.size > 0 || !this.isLoaded ? this.#idleTimer.refresh() : this.retire()),
      idleMs,
    ).unref();
    this.#process.readLines((line) => {
      for (const message of JSON.parse(line) as FromWorker[]) this.#receive(message);
      this.#idleTimer.refresh();
      this.#lastMessageAt = performance.now();
    });
    this.exited = this.#process.ended.then((end) => this.#onEnd(end));
  }

  /** How long it has been idle. 0 if it is busy or cannot take a call. */
  get idleMs(): number {
    return this.isLoaded && this.acceptsCalls && this.#pending.size === 0 ? performance.now() - this.#lastMessageAt : 0;
  }

  run(call: Invocation): Promise<unknown> {
    if (this.#process.hasExited) return Promise.reject(new NotStartedError("its worker ended as it started."));
    const {
      args,
      isDryRun,
      origin: { caller, threadId },
    } = call;
    const reportsStart = call.storedAs && true;
    const ticket = ++this.#lastTicket;
    this.#outbox.send({ type: "call", ticket, callId: call.id, caller, threadId, args, reportsStart, isDryRun });
    return new Promise((resolve, reject) => {
      const pending: Pending = { call, resolve, reject, hasStarted: reportsStart && false };
      this.#pending.set(ticket, pending);
      call.lifetime.whenAborted((reason) => {
        this.#outbox.send({ type: "abort", ticket, reason: reason.toJSON() });
        if (reason.code === "TIMEOUT") this.#abandon(ticket);
        else pending.graceTimer = setTimeout(() => this.#stopCancelled(ticket, pending), GRACE_PERIOD_MS).unref();
      });
    });
  }

  /** Takes no more calls, and stops once the running ones have ended. */
  retire(): void {
    this.acceptsCalls = false;
    if (this.#hasActiveCalls) return;
    this.#outbox.send({ type: "close" });
    void within(this.isLoaded ? DISPOSE_MS : 0, this.exited).then(() => this.#process.kill());
  }

  get #hasActiveCalls(): boolean {
    return [...this.#pending.values()].some(({ call }) => !call.lifetime.ended && !call.lifetime.abortReason);
  }

  /**
   * Only a cancelled running job justifies killing a worker that has other calls. After a client disconnects, the
   * worker is drained first.
   */
  #stopCancelled(ticket: number, pending: Pending): void {
    if (!this.#pending.has(ticket)) return;
    if ((pending.hasStarted && pending.call.storedAs === "job") || !this.#hasActiveCalls)
      return void this.#abandon(ticket);
    this.retire();
    pending.graceTimer = setTimeout(() => this.#abandon(ticket), pending.call.deadline - performance.now()).unref();
  }

  #abandon(ticket: number): void {
    if (!this.#pending.delete(ticket)) return;
    this.#outbox.send({ type: "ping" });
    this.#pingTimer ??= setTimeout(() => {
      this.#cause ??= "was stopped, because another of its calls kept it busy past a deadline or a cancellation";
      this.#process.kill();
    }, PING_MS);
    this.retire();
  }

  #receive(message: FromWorker): void {
    if (message.type === "result") {
      const pending = this.#pending.get(message.ticket);
      this.#pending.delete(message.ticket);
      clearTimeout(pending?.graceTimer);
      if (message.thrown) pending?.reject(deserializeError(message.thrown));
      else pending?.resolve(message.value);
      if (!this.acceptsCalls) this.retire();
    } else if (message.type === "began") Object.assign(this.#pending.get(message.ticket) ?? {}, { hasStarted: true });
    else if (message.type === "service") void this.#answer(message);
    else if (message.type === "unhandled") this.host.log.error("An error was left unhandled", { stack: message.stack });
    else if (message.type === "uncaught") this.#crashed(`had an uncaught exception: ${message.message}`, message.stack);
    else if (message.type === "pong") {
      clearTimeout(this.#pingTimer);
      this.#pingTimer = undefined;
    } else if (message.type === "sources") {
      // The first signature stands, so that a restart on edited code does not hide the edit from a reload.
      for (const [path, signature] of message.sources) if (!this.sources.has(path)) this.sources.set(path, signature);
      this.host.onSourcesAdded();
    } else {
      this.isLoaded = message.failure === undefined;
      this.convertsArguments = message.convertsArguments === true;
      if (!this.isLoaded) this.retire();
      this.#onLoaded(message.failure);
    }
  }

  async #answer({ id, ticket, method, params }: FromWorker & { type: "service" }): Promise<void> {
    try {
      const call = this.#pending.get(ticket)?.call;
      if (!call) throw new Error("The call has ended.");
      const value = await call.useService(method, params as never);
      if (id) this.#outbox.send({ type: "answer", id, value });
    } catch (error) {
      if (id) this.#outbox.send({ type: "answer", id, thrown: serializeError(error) });
    }
  }

  #crashed(cause: string, stack?: string): void {
    this.#cause ??= cause;
    this.acceptsCalls = false;
    this.host.log.error(`The worker of "${this.setup.name}" ${cause}`, { stack });
  }

  #onEnd(end: Awaited<HostProcess["ended"]>): void {
    const { workerHeapMb } = this.host.settings;
    if (end.startError) this.#crashed(`cannot be started (${end.startError})`);
    else if (isAbort(end)) this.#crashed(`aborted, most likely at its heap limit of ${workerHeapMb} MB`);
    this.acceptsCalls = false;
    clearTimeout(this.#idleTimer);
    clearTimeout(this.#pingTimer);
    const message = `its worker ${this.#cause ?? describeExit(end)}.`;
    this.#onLoaded(`"${this.setup.name}" does not load: ${message}`);
    for (const { call, reject, graceTimer, hasStarted } of this.#pending.values()) {
      clearTimeout(graceTimer);
      if (hasStarted !== false) call.effects.doubt();
      reject(hasStarted === false ? new NotStartedError(message) : new Error(message));
    }
    this.#pending.clear();
  }
}
