import type { ContextData, ContextRequests } from "../../../core/call/context.ts";
import type { ErrorInfo } from "../../../core/call/errors.ts";
import type { Paths } from "../../../core/values/types.ts";
import type { Json, JsonObject } from "../../../util/json.ts";
import type { SerializedError } from "../serialized-error.ts";

/** A worker's own descriptors, so that nothing that a handler reads or prints can touch them. */
export const [TO_WORKER_FD, FROM_WORKER_FD] = [3, 4];

export interface WorkerSetup {
  file: string;
  functionName: string;
  name: string;
  config?: Json;
  paths: Paths;
}

/** A ticket names one run. A call's id would not do, since a job that asks a question runs twice under the same id. */
export type ToWorker =
  | { type: "load"; setup: WorkerSetup }
  | ({ type: "call"; ticket: number; args: JsonObject; reportsStart?: true; isDryRun?: boolean } & Omit<
      ContextData,
      "config" | "paths"
    >)
  | { type: "abort"; ticket: number; reason: ErrorInfo }
  | { type: "answer"; id: number; value?: unknown; thrown?: SerializedError }
  | { type: "ping" }
  | { type: "close" };

export type FromWorker =
  | { type: "loaded"; failure?: string; convertsArguments?: boolean }
  | { type: "sources"; sources: [string, string][] }
  | { type: "began"; ticket: number }
  | { type: "result"; ticket: number; value?: Json; thrown?: SerializedError }
  | { type: "service"; id: number; ticket: number; method: keyof ContextRequests; params: unknown }
  | { type: "unhandled"; stack: string }
  | { type: "uncaught"; message: string; stack: string }
  | { type: "pong" };

/** Batches the messages of one event-loop turn into one line, which saves writes. */
export class Outbox<Message> {
  #messages: Message[] = [];

  constructor(private readonly writeLine: (line: string) => void) {}

  send(message: Message): void {
    if (this.#messages.push(message) === 1) setImmediate(() => this.flush());
  }

  flush(): void {
    const messages = this.#messages;
    this.#messages = [];
    if (messages.length > 0) this.writeLine(JSON.stringify(messages));
  }
}
