import { createReadStream } from "node:fs";
import { resolve } from "node:path";
import { PassThrough, type Writable } from "node:stream";
import { DispatchError, SkillError } from "../../core/call/errors.ts";
import type { Handler, Invocation } from "../../core/call/runner.ts";
import { encodedForms, replaceAll } from "../../core/values/secrets.ts";
import { asText } from "../../templates/template.ts";
import { inputsOf, renderedJson, type TemplateCompiler } from "../../templates/template-compiler.ts";
import { onAbort } from "../../util/async.ts";
import { type Json, type JsonObject, parseReply } from "../../util/json.ts";
import { describeExit, minimalEnv, runProcess } from "../../util/run-process.ts";
import { isFile } from "../../util/sources.ts";
import { tail } from "../../util/text.ts";
import { withFilePaths } from "../file-arguments.ts";
import { type FileResultSpec, filenameTemplate } from "../file-result.ts";
import type { Host, Kind } from "../kind.ts";
import { templateRunner } from "../template-runner.ts";
import { argvTemplate } from "./argv.ts";

interface CommandSpec extends FileResultSpec {
  argv: (string | string[])[];
  stdin?: Json;
  cwd?: string;
  env?: JsonObject;
  output?: "text" | "json";
}

const MAX_STDOUT_LENGTH = 10 * 1024 * 1024;
const SHOWN_STDERR_LENGTH = 2000;

/** Runs a call's program to its end, and throws if it fails. Gives what it printed, unless `stdout` takes that. */
function programRunner(spec: CommandSpec, templates: TemplateCompiler, { settings }: Host) {
  const argv = argvTemplate(spec.argv, templates);
  const renderStdin = templates.value(spec.stdin, "/command/stdin");
  const rest = templates.value({ cwd: spec.cwd, env: spec.env } as JsonObject, "/command");

  return async (call: Invocation, stdout?: Writable): Promise<string> => {
    const inputs = inputsOf(call, settings.env);
    const files = call.skill.takesFiles ? await withFilePaths(call) : undefined;
    if (files) inputs.args = files.args;
    const [program = "", ...args] = await argv(inputs);
    const input = await renderStdin(inputs);
    const text =
      typeof input === "string" || input === undefined ? input : await renderedJson(input, renderStdin, call, inputs);
    const { cwd, env } = (await rest(inputs)) as JsonObject;
    const variables = Object.entries(env ?? {}).filter(([, value]) => value !== null);
    const stop = new AbortController();
    onAbort(call.lifetime.signal, () => stop.abort());
    stdout?.once("close", () => stop.abort());
    const output = { stdout: "", stderr: "" };
    const stdin = files?.paths.has(text) ? createReadStream(text as string).on("error", () => stop.abort()) : text;
    call.effects.begin();
    const end = await runProcess([/[\\/]/.test(program) ? resolve(call.skill.root, program) : program, ...args], {
      cwd: resolve(call.skill.root, asText(cwd ?? ".")),
      env: {
        ...minimalEnv(settings.env),
        TRACEPARENT: call.origin.trace?.traceparent,
        ...inputs.env,
        ...Object.fromEntries(variables.map(([name, value]) => [name, asText(value)])),
      },
      stdin,
      stdout,
      signal: stop.signal,
      onOutput(text, stream) {
        if (stream === "stderr") output.stderr = tail(output.stderr + text, 4 * SHOWN_STDERR_LENGTH);
        else if (!stop.signal.aborted) output.stdout += text;
        if (output.stdout.length > MAX_STDOUT_LENGTH) stop.abort();
      },
    })
      .catch((error) => {
        call.effects.retract();
        throw startFailure(error);
      })
      .finally(() => typeof stdin === "object" && stdin.destroy());
    if (end.signal) call.effects.doubt();
    if (call.lifetime.abortReason) throw call.lifetime.abortReason;
    if (output.stdout.length > MAX_STDOUT_LENGTH)
      throw new SkillError(
        `The program printed over ${MAX_STDOUT_LENGTH} characters. Ask for less, or give the skill "as": "file".`,
      );
    if (end.exitCode !== 0) {
      const stderr = tail(
        replaceAll(output.stderr.trim(), encodedForms(Object.values(inputs.env))),
        SHOWN_STDERR_LENGTH,
      );
      throw new SkillError(`The program ${describeExit(end)}${stderr ? `: ${stderr}` : "."}`);
    }
    call.effects.confirm();
    return output.stdout;
  };
}

function startFailure({ code }: NodeJS.ErrnoException): Error {
  if (code === "E2BIG") return new SkillError("The arguments are too long for a command line. Send less.");
  // Those files need a shell, which would interpret a caller's text as commands.
  const onWindows = process.platform === "win32" ? " It cannot be a .cmd or .bat file, as npm and npx are." : "";
  return new Error(
    `its program cannot be started (${code}). Check that it is installed and that "cwd" exists.${onWindows}`,
  );
}

function commandHandler(spec: CommandSpec, templates: TemplateCompiler, host: Host): Handler {
  const run = programRunner(spec, templates, host);
  const filename = filenameTemplate(spec, "/command", templates);
  if (spec.as && spec.output === "json")
    templates.error("/command/output", 'What it prints goes into a file. Remove "output" or "as".');

  /** It ends only once the program has succeeded, so a failure keeps no file. */
  async function* printed(call: Invocation) {
    const stdout = new PassThrough().on("error", () => {});
    run(call, stdout).then(
      () => stdout.end(),
      (error) => stdout.destroy(error),
    );
    yield* stdout;
  }

  return async (call) => {
    if (spec.as) {
      const name = (await filename(inputsOf(call, host.settings.env))) ?? call.skill.record.name;
      return call.files.create({ name }, printed(call));
    }
    const text = await run(call);
    const result = spec.output === "json" ? parseReply(text.trim()) : text;
    if (result === undefined)
      throw new DispatchError("INVALID_OUTPUT", `"${call.skill.record.name}" printed something that is not JSON.`);
    return result;
  };
}

export const command: Kind<{ command: CommandSpec }> = {
  open: (host) => (record) => ({
    ...templateRunner(record, "/command", (templates) => commandHandler(record.command, templates, host)),
    givesFile: record.command.as !== undefined,
  }),
  files: (record, root) => ({
    files: record.command.argv
      .flat()
      .map((word) => resolve(root, word))
      .filter(isFile),
    folders: [],
  }),
};
