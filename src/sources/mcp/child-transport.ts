import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import type { Readable } from "node:stream";
import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import spawn from "cross-spawn";
import type { Env } from "../../settings/env.ts";
import { within } from "../../util/async.ts";
import { isObject, parseReply } from "../../util/json.ts";
import { readLines } from "../../util/lines.ts";
import { guardGroup, IN_OWN_GROUP, signalGroup } from "../../util/process-groups.ts";
import { describeExit, minimalEnv } from "../../util/run-process.ts";
import { tail } from "../../util/text.ts";
import { RequestFailure } from "./request.ts";
import type { Program } from "./server-setting.ts";
import { MAX_MESSAGE_LENGTH, OutputThrottle, outgoing, TOO_LONG } from "./wire.ts";

/** How long each step of a shutdown may take: closing stdin, SIGTERM and SIGKILL. */
const STOP_WAIT_MS = 1000;
/** A process that has left the group may hold the pipes open for ever. */
const PIPE_WAIT_MS = 200;
const KEPT_STDERR_LENGTH = 1000;
const MAX_UNREAD_BYTES = 2 * MAX_MESSAGE_LENGTH;

function pauseIfFlooded(stream: Readable, throttle: OutputThrottle): void {
  const pauseMs = throttle.pauseMs();
  if (pauseMs === 0) return;
  stream.pause();
  setTimeout(() => stream.resume(), pauseMs).unref();
}

/**
 * A server on stdio. Unlike the official transport, this kills the server's whole process group, even if the service is
 * killed, and throttles floods of output.
 */
export class ChildTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** Why it ended, if not because it was told to. */
  failure?: string;
  #child?: ChildProcessWithoutNullStreams;
  #ended: Promise<unknown> = Promise.resolve();
  #stderr = "";
  #hasAnswered = false;

  constructor(
    private readonly program: Program,
    private readonly serviceEnv: Env,
    private readonly onStderr: (text: string) => void,
  ) {}

  async start(): Promise<void> {
    const { command, args, cwd } = this.program;
    const env = { ...minimalEnv(this.serviceEnv), ...this.program.env };
    // On Windows, npx is a .cmd file, which Node does not start by itself.
    const child = spawn(command, args, { cwd, env, ...IN_OWN_GROUP }) as ChildProcessWithoutNullStreams;
    const unguard = guardGroup(child);
    this.#child = child;
    const spawned = once(child, "spawn");
    this.#ended = spawned.then(() => this.#supervise(child).finally(unguard)).catch(() => {});
    await spawned.catch(({ code }) => {
      throw new Error(`Its program cannot be started (${code}). Check that it is installed and that "cwd" exists.`);
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    const input = this.#child?.stdin;
    if (!input?.writable) throw new RequestFailure("not run", "The connection is closed.");
    if (input.writableLength > MAX_UNREAD_BYTES) return this.#kill("It has stopped reading what it is sent.");
    // Batches the messages of one event-loop turn into one write.
    if (!input.writableCorked) {
      input.cork();
      setImmediate(() => input.uncork());
    }
    input.write(`${outgoing(JSON.stringify(message))}\n`);
  }

  async close(): Promise<void> {
    const child = this.#child;
    if (!child?.pid) return;
    child.stdin.end();
    if (this.#hasAnswered) await within(STOP_WAIT_MS, this.#ended);
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      if (this.#child) signalGroup(child, signal);
      await within(STOP_WAIT_MS, this.#ended);
    }
  }

  async #supervise(child: ChildProcessWithoutNullStreams): Promise<void> {
    const pipes = [child.stdin, child.stdout, child.stderr] as Socket[];
    for (const pipe of pipes) pipe.on("error", () => {});
    // A running call's deadline keeps the service alive, and an idle server should not.
    for (const handle of [child, ...pipes]) handle.unref();
    this.#readMessages(child.stdout);
    this.#readStderr(child.stderr);
    const closed = new Promise((done) => child.once("close", done));
    // For a program that cmd.exe does not find, an error comes in place of the exit.
    const [exitCode, signal] = await once(child, "exit").catch(() => [1, null]);
    signalGroup(child, "SIGKILL");
    this.#child = undefined;
    await within(PIPE_WAIT_MS, closed);
    for (const pipe of pipes) pipe.destroy();
    const stderr = this.#stderr.trim();
    this.failure ??= `Its program ${describeExit({ exitCode, signal })}${stderr ? `: ${stderr}` : "."}`;
    this.onclose?.();
  }

  #readMessages(output: Readable): void {
    const throttle = new OutputThrottle();
    const onLine = (line: string) => {
      const message = parseMessage(line);
      if (!message || "method" in message) throttle.record(line.length);
      else this.#hasAnswered = true;
      if (message) this.onmessage?.(message);
    };
    readLines(output, onLine, { maxLength: MAX_MESSAGE_LENGTH, onExceeded: () => this.#kill(TOO_LONG) });
    output.on("data", () => pauseIfFlooded(output, throttle));
  }

  #readStderr(stderr: Readable): void {
    const throttle = new OutputThrottle();
    stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = tail(this.#stderr + text, KEPT_STDERR_LENGTH);
      this.onStderr(text);
      throttle.record(text.length);
      pauseIfFlooded(stderr, throttle);
    });
  }

  #kill(failure: string): void {
    this.failure ??= failure;
    if (this.#child) signalGroup(this.#child, "SIGKILL");
  }
}

/** Many servers print a banner or a log on stdout too. The client checks the shape of the rest. */
function parseMessage(line: string): JSONRPCMessage | undefined {
  if (!line.includes('"jsonrpc"')) return undefined;
  const message = parseReply(line.trim());
  return isObject(message) && message.jsonrpc === "2.0" ? (message as JSONRPCMessage) : undefined;
}
