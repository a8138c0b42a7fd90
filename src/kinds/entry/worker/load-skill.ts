import { format } from "node:util";
import type { UseService } from "../../../core/call/context.ts";
import { Context } from "../../../core/call/context.ts";
import { DispatchError } from "../../../core/call/errors.ts";
import { invalidResultError } from "../../../core/call/outcome.ts";
import { toJson } from "../../../core/values/json-value.ts";
import { findFunction } from "../../../modules/exports.ts";
import { moduleGraph } from "../../../modules/module-graph.ts";
import { moduleRefs } from "../../../modules/module-refs.ts";
import { loadFailure } from "../../../modules/resolve-entry.ts";
import { isThenable } from "../../../util/async.ts";
import { deepFreeze } from "../../../util/json.ts";
import { stackOf } from "../../../util/text.ts";
import { pathsFor } from "../paths.ts";
import { deserializeError, serializeError } from "../serialized-error.ts";
import type { FromWorker, Outbox, ToWorker, WorkerSetup } from "./worker-channel.ts";

/** Makes its signal only if the handler asks for one. */
class LazyAbort {
  #controller?: AbortController;

  get controller(): AbortController {
    this.#controller ??= new AbortController();
    return this.#controller;
  }

  get signal(): AbortSignal {
    return this.controller.signal;
  }
}

/** Runs inside a worker. Returns the handler for the service's messages, or undefined if the skill fails to load. */
export async function loadSkill({ file, functionName, name, config, paths }: WorkerSetup, outbox: Outbox<FromWorker>) {
  deepFreeze(config);
  const running = new Map<number, LazyAbort>();
  const pendingRequests = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();
  let lastRequest = 0;

  const onError = (error: unknown) => outbox.send({ type: "unhandled", stack: stackOf(error) });
  const { module, release } = moduleRefs().acquire(file, paths.data, onError);
  const reportSources = () => outbox.send({ type: "sources", sources: [...module.sources()] });
  let run: ReturnType<typeof findFunction>;
  try {
    run = findFunction(await module.exports.catch(loadFailure), functionName);
  } catch (error) {
    reportSources();
    outbox.send({ type: "loaded", failure: (error as Error).message });
    return undefined;
  }
  reportSources();
  moduleGraph().importListeners.add(reportSources);
  outbox.send({ type: "loaded", convertsArguments: run.checkArguments && true });

  const serviceFor = (ticket: number) =>
    ((method, params) => {
      const isNotification = method === "log" || method === "progress";
      const id = isNotification ? 0 : ++lastRequest;
      outbox.send({ type: "service", id, ticket, method, params: isNotification ? loggable(params) : toJson(params) });
      // Flushes now, since the handler may block the thread next.
      outbox.flush();
      return isNotification
        ? undefined
        : new Promise((resolve, reject) => pendingRequests.set(id, { resolve, reject }));
    }) as UseService;

  function succeed(ticket: number, returned: unknown): void {
    running.delete(ticket);
    try {
      outbox.send({ type: "result", ticket, value: toJson(returned) });
    } catch (error) {
      fail(ticket, invalidResultError(name, error));
    }
  }

  function fail(ticket: number, thrown: unknown): void {
    running.delete(ticket);
    outbox.send({ type: "result", ticket, thrown: serializeError(thrown) });
  }

  function begin({
    ticket,
    callId,
    caller,
    threadId,
    args,
    reportsStart,
    isDryRun,
  }: ToWorker & { type: "call" }): void {
    if (reportsStart) {
      outbox.send({ type: "began", ticket });
      outbox.flush();
    }
    const abort = new LazyAbort();
    try {
      const data = { callId, caller, threadId, config, paths: pathsFor(paths, caller) };
      const context = new Context(data, abort, serviceFor(ticket));
      const returned = isDryRun ? run.checkArguments?.(args) : run(args, context);
      if (!isThenable(returned)) succeed(ticket, returned);
      else {
        running.set(ticket, abort);
        returned.then(
          (value) => succeed(ticket, value),
          (thrown) => fail(ticket, thrown),
        );
      }
    } catch (thrown) {
      fail(ticket, thrown);
    }
  }

  return (message: ToWorker): void => {
    if (message.type === "call") begin(message);
    else if (message.type === "abort")
      running.get(message.ticket)?.controller.abort(DispatchError.from(message.reason));
    else if (message.type === "ping") outbox.send({ type: "pong" });
    else if (message.type === "close") void release().finally(() => process.exit());
    else if (message.type === "answer") {
      const waiting = pendingRequests.get(message.id);
      pendingRequests.delete(message.id);
      if (message.thrown) waiting?.reject(deserializeError(message.thrown));
      else waiting?.resolve(message.value);
    }
  };
}

/** Log fields may hold an error or a cycle, and logging must not throw for that. */
function loggable(params: object): object {
  const safely = (value: unknown) => {
    try {
      return value === undefined ? value : toJson(value);
    } catch {
      return format(value);
    }
  };
  const { fields, ...rest } = params as { fields?: object };
  const map = (object: object) =>
    Object.fromEntries(Object.entries(object).map(([key, value]) => [key, safely(value)]));
  return { ...map(rest), fields: fields && map(fields) };
}
