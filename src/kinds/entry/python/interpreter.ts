import { join } from "node:path";
import type { ContextRequests } from "../../../core/call/context.ts";
import type { ErrorInfo } from "../../../core/call/errors.ts";
import type { Invocation } from "../../../core/call/runner.ts";
import { MAX_VALUE_SIZE } from "../../../core/values/json-value.ts";
import type { Violation } from "../../../schema/violations.ts";
import type { Settings } from "../../../settings/settings.ts";
import { within } from "../../../util/async.ts";
import { DISPOSE_MS } from "../../../util/dispose.ts";
import { isObject, type Json, parseReply } from "../../../util/json.ts";
import { packagePath } from "../../../util/package.ts";
import { describeExit } from "../../../util/run-process.ts";
import { isFile } from "../../../util/sources.ts";
import { HostProcess } from "../../host-process.ts";
import { serializeError } from "../serialized-error.ts";

/** JSON escapes each non-ASCII character as six. */
const MAX_LINE_LENGTH = 6 * MAX_VALUE_SIZE;
const LOAD_TICKET = 0;

/** What an interpreter needs of the call that it runs. */
export type PythonCall = Pick<Invocation, "lifetime" | "effects" | "useService"> & {
  /** It does nothing until a person has answered. */
  readonly isWaiting?: boolean;
};

export interface PythonReply {
  value?: Json;
  error?: string;
  expected?: boolean;
  stack?: string;
  /** An error from a `ctx` request, which the function did not catch. */
  passedOn?: Omit<ErrorInfo, "code"> & { code?: string };
  /** The arguments that are not of their types. */
  violations?: Violation[];
  /** Why the result is not JSON. */
  invalidResult?: string;
  /** The project's files that have been imported. */
  files?: string[];
}

/** A `ctx` request from Python. An id of 0 marks a notification, which gets no response. */
interface ServiceRequest {
  id: number;
  ticket: number;
  method: keyof ContextRequests;
  params: Json;
}

function pythonFor(root: string, { python, paths }: Settings): string {
  const venv = [root, paths.root]
    .flatMap((folder) => [join(folder, ".venv/bin/python"), join(folder, ".venv/Scripts/python.exe")])
    .find(isFile);
  return python ?? venv ?? (process.platform === "win32" ? "python" : "python3");
}

/** One Python process, which has imported one module. */
export class Interpreter {
  /** Settles when the module is imported. Its `value` describes the module's functions. */
  readonly loaded: Promise<PythonReply>;
  readonly exited: Promise<void>;
  readonly #process: HostProcess;
  readonly #pending = new Map<number, { call?: PythonCall; resolve(reply: PythonReply): void }>();
  #lastTicket = LOAD_TICKET;
  #isEnding = false;

  constructor(file: string, root: string, settings: Settings) {
    // With bytecode, Python would miss an edit that keeps the size within the same second.
    const args = ["-B", "-u", "-X", "utf8", packagePath("dist/python"), file, root, `${MAX_LINE_LENGTH}`];
    this.#process = new HostProcess(pythonFor(root, settings), args, {
      cwd: root,
      env: settings.env,
      stdio: ["pipe", "pipe", "inherit"],
    });
    this.loaded = new Promise((resolve) => this.#pending.set(LOAD_TICKET, { resolve }));
    this.#process.readLines((line) => this.#receive(line), {
      maxLength: MAX_LINE_LENGTH,
      onExceeded: () => this.kill(),
    });
    this.exited = this.#process.ended.then((end) => {
      this.#isEnding = true;
      const error = end.startError
        ? `Python cannot be started (${end.startError}). Install it, or set SKILLS_PYTHON.`
        : `Python ${describeExit(end)}.`;
      for (const { call, resolve } of this.#pending.values()) {
        call?.effects.doubt();
        resolve({ error });
      }
      this.#pending.clear();
    });
  }

  get isAlive(): boolean {
    return !this.#isEnding && !this.#process.hasExited;
  }

  /** `members` is the inside of a JSON object, so that a caller can keep the digits of large integers. */
  send(members: string, call?: PythonCall): Promise<PythonReply> {
    if (this.#process.hasExited) return Promise.resolve({ error: "Python ended as the call began." });
    const ticket = ++this.#lastTicket;
    this.#process.writeLine(`{"ticket":${ticket},${members}}`);
    return new Promise((resolve) => this.#pending.set(ticket, { call, resolve }));
  }

  /** Cancels the task of an async function, which replies once it has wound down. */
  cancel(call: PythonCall): void {
    for (const [ticket, pending] of this.#pending)
      if (pending.call === call) this.#process.writeLine(`{"cancel":${ticket}}`);
  }

  kill(): void {
    this.#isEnding = true;
    this.#process.kill();
  }

  /** Lets the module's `dispose` run first. */
  async stop(): Promise<void> {
    this.#isEnding = true;
    this.#process.endInput();
    await within(DISPOSE_MS, this.exited, () => this.kill());
  }

  #receive(line: string): void {
    const message = line && parseReply(line);
    // Python may print during start-up, before the channel takes over stdout.
    if (!isObject(message)) return;
    if (message.method) return void this.#answer(message as unknown as ServiceRequest);
    const ticket = message.ticket as number;
    this.#pending.get(ticket)?.resolve(message);
    this.#pending.delete(ticket);
  }

  async #answer({ id, ticket, method, params }: ServiceRequest): Promise<void> {
    const reply = (outcome: object) => id && this.#process.writeLine(JSON.stringify({ answer: id, ...outcome }));
    try {
      const call = this.#pending.get(ticket)?.call;
      if (!call) throw new Error("The call has ended.");
      reply({ value: await call.useService(method, params as never) });
    } catch (thrown) {
      const { kind, error } = serializeError(thrown);
      reply({ error: kind === "expected" ? { code: "SKILL_ERROR", ...error } : error });
    }
  }
}
