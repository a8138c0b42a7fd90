// Runs the built command again and again in one process, since loading its code is most of what a command costs.
// Each message gives the arguments, folder, environment and input of one run, and is answered with its outcome.
import { Readable, Writable } from "node:stream";
import { pathToFileURL } from "node:url";
// It starts its program in the folder that it was loaded in, and a command's folder is removed with its test.
import "esbuild";

const [node, , command] = process.argv;
const { exit } = process;
const EVENTS = ["SIGINT", "SIGTERM", "SIGHUP", "unhandledRejection", "uncaughtException", "exit"];
let runs = 0;

const replace = (name, value) => Object.defineProperty(process, name, { value, configurable: true, writable: true });

/** Returns a function that reads all that has been written. */
function capture(name) {
  const chunks = [];
  const write = (chunk, _, done) => {
    chunks.push(chunk);
    done();
  };
  replace(name, new Writable({ write }));
  return () => Buffer.concat(chunks).toString();
}

async function run({ args, cwd, env, input }) {
  process.chdir(cwd);
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
  replace("argv", [node, command, ...args]);
  replace("stdin", Readable.from([Buffer.from(input)], { objectMode: false }));
  const [stdout, stderr] = [capture("stdout"), capture("stderr")];
  const code = await new Promise((done, failed) => {
    replace("exit", (code = process.exitCode ?? 0) => done(code));
    // A new URL has Node run the entry afresh, and keep what it imports.
    import(`${pathToFileURL(command)}?run=${++runs}`).catch(failed);
  });
  for (const listener of process.listeners("exit")) listener(code);
  for (const event of EVENTS) process.removeAllListeners(event);
  process.exitCode = undefined;
  return { code, stdout: stdout(), stderr: stderr() };
}

process.on("message", async (request) => process.send(await run(request)));
process.on("disconnect", () => exit());
