import { execFile, fork } from "node:child_process";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { onTestFinished } from "vitest";

export const CLI = resolve(import.meta.dirname, "../../dist/cli.js");
export const BASE_ENV = { PATH: process.env.PATH, HOME: process.env.HOME };

/** Runs the built command in a new process. For a test of how a process starts or ends, or of what it must not share. */
export function spawnCli(args, { cwd = tmpdir(), env = {}, input = "" } = {}) {
  return new Promise((done) => {
    const child = execFile(
      process.execPath,
      [CLI, ...args],
      { cwd, env: { ...BASE_ENV, ...env }, maxBuffer: Infinity },
      (error, stdout, stderr) => done({ code: error?.code ?? 0, stdout, stderr }),
    );
    child.stdin.end(input);
  });
}

const idleHosts = [];

const startHost = () =>
  fork(join(import.meta.dirname, "cli-host.mjs"), [CLI], {
    env: BASE_ENV,
    execArgv: [],
    serialization: "advanced",
    stdio: ["ignore", "ignore", "inherit", "ipc"],
  });

/** Node and OpenTelemetry read these once in a process's life. */
const isReadAtStart = (name) => /^(NODE_|OTEL_)/.test(name);

/** Runs the built command in a process that has run others before it, which is many times quicker than `spawnCli`. */
export async function cli(args, { cwd = tmpdir(), env = {}, input = "" } = {}) {
  // Coverage is mapped by a file's URL, which a host changes.
  if (process.env.NODE_V8_COVERAGE || Object.keys(env).some(isReadAtStart)) return spawnCli(args, { cwd, env, input });
  const host = idleHosts.pop() ?? startHost();
  const defined = Object.entries({ ...BASE_ENV, ...env }).filter(([, value]) => value !== undefined);
  let isRunning = true;
  onTestFinished(() => void (isRunning && host.kill("SIGKILL")));
  const outcome = await new Promise((done, failed) => {
    host
      .removeAllListeners("exit")
      .once("exit", (code, signal) => failed(new Error(`The host ended: ${signal ?? code}`)));
    host.once("message", done).send({ args, cwd, env: Object.fromEntries(defined), input });
  });
  isRunning = false;
  idleHosts.push(host);
  return outcome;
}
