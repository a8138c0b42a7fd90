import { spawn } from "node:child_process";
import { once } from "node:events";
import { Socket } from "node:net";
import { type Duplex, PassThrough, type Readable } from "node:stream";
import { MAX_VALUE_SIZE } from "../core/json-value.ts";
import { frozenCaller } from "../core/origin.ts";
import { onAbort } from "../util/async.ts";
import { quoteLargeIntegers } from "../util/large-integers.ts";
import { readLines } from "../util/lines.ts";
import type { CallerOptions } from "./as-caller.ts";
import { chosenCaller } from "./as-caller.ts";
import type { Output } from "./output.ts";
import { type WatchOptions, watchMode, withSession } from "./session.ts";

const PROTOCOL_FD = 3;

interface McpOptions extends WatchOptions, CallerOptions {
  scope?: string;
  inner?: boolean;
}

/**
 * Node cannot move its own stdout, which a skill's child process would inherit. So the skills run in a second
 * process, whose stdout is our stderr, and which speaks the protocol on a descriptor of its own.
 */
async function relay(out: Output): Promise<number> {
  const child = spawn(process.execPath, [...process.execArgv, ...process.argv.slice(1), "--inner"], {
    stdio: ["ignore", 2, 2, "pipe"],
  });
  const channel = child.stdio[PROTOCOL_FD] as Duplex;
  process.stdin.pipe(channel).on("error", () => {});
  channel.setEncoding("utf8").on("data", out.write);
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(name, () => child.kill(name));
  const [code] = await once(child, "close");
  return code ?? 1;
}

/** The SDK's parser would round them. */
function withExactIntegers(input: Readable): Readable {
  const output = new PassThrough();
  const onPassed = () => output.destroy(new Error(`A message is over ${MAX_VALUE_SIZE} characters.`));
  readLines(input, (line) => output.write(`${quoteLargeIntegers(line)}\n`), { maxLength: MAX_VALUE_SIZE, onPassed });
  return output;
}

const serveInner = (options: McpOptions) =>
  withSession({ ...options, watch: watchMode(options), runsJobs: true }, async ({ service, signal }) => {
    const chosen = await chosenCaller(service, options);
    const caller = options.scope ? frozenCaller({ ...chosen, scope: options.scope }) : chosen;
    const scope = caller.scope === undefined ? service.registry.root : service.reloader.scope(caller.scope);
    const [{ serveStdio, StdioServerTransport }, { createMcpServer }] = await Promise.all([
      import("@modelcontextprotocol/server/stdio"),
      import("../mcp/server.ts"),
    ]);

    const channel = new Socket({ fd: PROTOCOL_FD, allowHalfOpen: true });
    const createServer = () => {
      const server = createMcpServer(service, { scope, origin: { caller } });
      server.onclose = scope.onChange(() => void server.sendToolListChanged().catch(() => {}));
      return server;
    };
    const ended = new Promise<void>((resolve) => {
      onAbort(signal, resolve);
      channel.on("end", resolve).on("error", () => resolve());
    });
    serveStdio(createServer, {
      transport: new StdioServerTransport(withExactIntegers(channel), channel),
      onerror: ({ message }) => service.log.warn(`MCP: ${message}`),
    });
    process.on("SIGHUP", () => void service.reloader.reload());
    service.reloader.reportAfterStart();
    await ended;
    return 0;
  });

export const mcp = (out: Output, options: McpOptions) => (options.inner ? serveInner(options) : relay(out));
