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

let host;
let lastRun = Promise.resolve();

function startHost() {
  const stdio = ["ignore", "ignore", "inherit", "ipc"];
  const options = { env: BASE_ENV, execArgv: [], serialization: "advanced", stdio };
  return fork(join(import.meta.dirname, "cli-host.mjs"), [CLI], options);
}

function runInHost(request) {
  if (!host?.connected || host.killed) host = startHost();
  return new Promise((done, failed) => {
    host.removeAllListeners("exit").once("exit", (code, signal) => failed(new Error(`Ended by ${signal ?? code}`)));
    host.once("message", done).send(request);
  });
}

/** Node and OpenTelemetry read these once in a process's life. */
const isReadAtStart = (name) => /^(NODE_|OTEL_)/.test(name);

/**
 * Runs the built command in a process that is kept, which is many times quicker than `spawnCli`.
 * Commands take turns there, and a handler's module keeps its state from one to the next.
 */
export function cli(args, { cwd = tmpdir(), env = {}, input = "" } = {}) {
  // Coverage is mapped by a file's URL, which the host changes.
  if (process.env.NODE_V8_COVERAGE || Object.keys(env).some(isReadAtStart)) return spawnCli(args, { cwd, env, input });
  const defined = Object.entries({ ...BASE_ENV, ...env }).filter(([, value]) => value !== undefined);
  const outcome = lastRun.then(() => runInHost({ args, cwd, env: Object.fromEntries(defined), input }));
  let hasEnded = false;
  lastRun = outcome.catch(() => {}).then(() => (hasEnded = true));
  // A command that hangs must not hold up the next test's.
  onTestFinished(() => void (hasEnded || host?.kill("SIGKILL")));
  return outcome;
}
