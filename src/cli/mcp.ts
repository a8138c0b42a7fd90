import { spawn } from "node:child_process";
import { once } from "node:events";
import { Socket } from "node:net";
import type { Readable, Writable } from "node:stream";
import { frozenCaller } from "../core/call/origin.ts";
import { onAbort } from "../util/async.ts";
import type { CallerOptions } from "./as-caller.ts";
import { chosenCaller } from "./as-caller.ts";
import type { Output } from "./output.ts";
import { serveLinksOnDemand, type WatchOptions, watchMode, withSession } from "./session.ts";

/** One pipe per direction: on Windows, a pending read on a pipe can block a write to it. */
const [INPUT_FD, OUTPUT_FD] = [3, 4];

interface McpOptions extends WatchOptions, CallerOptions {
  scope?: string;
  inner?: boolean;
}

/**
 * Node cannot move its own stdout, which a skill's child process would inherit. So the skills run in a second
 * process, whose stdout is our stderr, and which speaks the protocol on descriptors of its own.
 */
async function relay(out: Output): Promise<number> {
  const child = spawn(process.execPath, [...process.execArgv, ...process.argv.slice(1), "--inner"], {
    stdio: ["ignore", 2, 2, "pipe", "pipe"],
  });
  const [input, output] = [child.stdio[INPUT_FD], child.stdio[OUTPUT_FD]] as [Writable, Readable];
  process.stdin.pipe(input).on("error", () => {});
  output.setEncoding("utf8").on("data", out.write);
  // Windows has no signals to pass on: there, a kill ends the process before it has finished its calls.
  const stop = (name: NodeJS.Signals) => (process.platform === "win32" ? input.end() : child.kill(name));
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(name, () => stop(name));
  const [code] = await once(child, "close");
  return code ?? 1;
}

const serveInner = (options: McpOptions) =>
  withSession({ ...options, watch: watchMode(options), runsJobs: true }, async ({ service, signal }) => {
    const chosen = await chosenCaller(service, options);
    const caller = options.scope ? frozenCaller({ ...chosen, scope: options.scope }) : chosen;
    const whole = caller.scope === undefined ? service.registry.root : service.reloader.scope(caller.scope);
    // `--scope` is meant to confine the client, so it drops the local user's admin rights.
    const scope = service.registry.followSaved(whole.for({ admin: caller.admin && !options.scope }), caller);
    await scope.refresh();
    const { serveOnPipes } = await import("../mcp-server/stdio.ts");
    const input = new Socket({ fd: INPUT_FD, writable: false });
    const output = new Socket({ fd: OUTPUT_FD, readable: false });
    const ended = new Promise<void>((resolve) => {
      onAbort(signal, resolve);
      input.on("end", resolve);
      for (const pipe of [input, output]) pipe.on("error", () => resolve());
    });
    serveLinksOnDemand(service);
    serveOnPipes(service, { scope, origin: { caller } }, input, output);
    process.on("SIGHUP", () => void service.reloader.reload());
    service.reloader.reportAfterStart();
    await ended;
    return 0;
  });

export const mcp = (out: Output, options: McpOptions) => (options.inner ? serveInner(options) : relay(out));
