import { spawn } from "node:child_process";
import { once } from "node:events";
import { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { frozenCaller } from "../core/origin.ts";
import { onAbort } from "../util/async.ts";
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

const serveInner = (options: McpOptions) =>
  withSession({ ...options, watch: watchMode(options), runsJobs: true }, async ({ service, signal }) => {
    const chosen = await chosenCaller(service, options);
    const caller = options.scope ? frozenCaller({ ...chosen, scope: options.scope }) : chosen;
    const scope = caller.scope === undefined ? service.registry.root : service.reloader.scope(caller.scope);
    const { serveOnPipe } = await import("../mcp/stdio.ts");
    const channel = new Socket({ fd: PROTOCOL_FD, allowHalfOpen: true });
    const ended = new Promise<void>((resolve) => {
      onAbort(signal, resolve);
      channel.on("end", resolve).on("error", () => resolve());
    });
    serveOnPipe(service, { scope, origin: { caller } }, channel);
    process.on("SIGHUP", () => void service.reloader.reload());
    service.reloader.reportAfterStart();
    await ended;
    return 0;
  });

export const mcp = (out: Output, options: McpOptions) => (options.inner ? serveInner(options) : relay(out));
