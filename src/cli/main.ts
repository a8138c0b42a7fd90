#!/usr/bin/env node
import { Command, CommanderError, InvalidArgumentError, Option } from "commander";
import { DispatchError } from "../core/call/errors.ts";
import { ManifestError } from "../manifest/problem.ts";
import { SOURCES } from "../store/known-requests.ts";
import { packageVersion } from "../util/package.ts";
import { SetupError } from "../util/setup-error.ts";
import { stackOf } from "../util/text.ts";
import { visible } from "../util/visible.ts";
import { connect, disconnect, listAccounts } from "./accounts.ts";
import { call } from "./call.ts";
import { chat } from "./chat.ts";
import { check } from "./check.ts";
import { evaluate } from "./evaluate.ts";
import { addFeedback, generateFeedback, listFeedback, removeFeedback } from "./feedback.ts";
import { cancel, decide, deny, listJobs, resume, signal } from "./jobs.ts";
import { list } from "./list.ts";
import { claimStdout, type Output, printErr, problemLine, UsageError } from "./output.ts";
import { route } from "./route.ts";
import { serve } from "./serve.ts";
import { fire, listTriggers } from "./triggers.ts";

const repeated = (value: string, earlier: string[] = []) => [...earlier, value];

function port(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("Use a number from 0 to 65535.");
}

function percent(text: string): number {
  const number = Number(text.replace(/%$/, ""));
  const isFraction = number > 0 && number < 1;
  if (/^[\d.]+%?$/.test(text) && number <= 100 && !isFraction) return number;
  throw new InvalidArgumentError("Use a percentage, such as 90.");
}

function timeAgo(text: string): number {
  const [, count, unit] = /^(\d{1,4})([dh])$/.exec(text) ?? [];
  const time = unit ? Date.now() - Number(count) * (unit === "d" ? 24 : 1) * 3_600_000 : Date.parse(text);
  if (unit || (/^\d{4}-\d\d-\d\d/.test(text) && !Number.isNaN(time))) return time;
  throw new InvalidArgumentError("Use days or hours, such as 7d or 12h, or a date, such as 2027-01-31.");
}

function defineCommands(out: Output, finish: (code: number) => void): Command {
  const program = new Command("skill-dispatcher")
    .description("Serve the skills of a JSON manifest over REST and MCP, and to a model.")
    .version(packageVersion())
    .configureOutput({ writeOut: out.write })
    .showHelpAfterError('Run "skill-dispatcher --help" for usage.')
    .exitOverride();
  const command = (usage: string, description: string, parent = program) =>
    parent
      .command(usage)
      .description(description)
      .option("--registry <file>", "the manifest (default: registry/skills.json)");
  const servingCommand = (usage: string, description: string) =>
    command(usage, description)
      .option("--no-watch", "reload on SIGHUP only")
      .option("--poll", "poll for changes, for network file systems");
  const dataCommand = (usage: string, description: string, parent = program) =>
    command(usage, description, parent).option("--json", "print one line of JSON");

  const asCaller = (command: Command) =>
    command
      .option("--caller <name>", "run as this client or user")
      .option("--claims <json>", "run as a caller who has these claims");

  program
    .command("init [dir]")
    .description("start a project with a few skills")
    .option("--sql <url>", "start one that explores this database instead")
    .action(async (dir, { sql }) =>
      finish(
        await (sql === undefined
          ? (await import("./init.ts")).init(dir)
          : (await import("./init-sql.ts")).initSql(sql, dir)),
      ),
    );
  servingCommand("serve", "serve the skills over HTTP")
    .option("--port <number>", "default: PORT, or 3000", port)
    .option("--host <address>", "default: SKILLS_HOST, or 127.0.0.1")
    .option("--allow-anonymous", "serve other machines with no key")
    .action((options) => serve(options).then(finish));
  asCaller(servingCommand("mcp", "serve the skills to an MCP client over stdio"))
    .option("--scope <name>", "only this scope of the manifest")
    .option("--search", "list only a search tool and a call tool")
    .addOption(new Option("--inner").hideHelp())
    .action(async (options) => finish(await (await import("./mcp.ts")).mcp(out, options)));
  dataCommand("list", "list the skills")
    .option("--search <query>", "only the best matches, in order")
    .action((options) => list(out, options).then(finish));
  asCaller(dataCommand("call <name> [json]", "call a skill; pass - to read the arguments from stdin"))
    .option("--repair", "fix common mistakes in the arguments, as for a model")
    .option("--out <path>", "save the result's file there, or its files in that folder")
    .action((name, json, options) => call(out, name, json, options).then(finish));
  asCaller(dataCommand("accounts", "list the accounts that skills use, and whether each is connected")).action(
    (options) => listAccounts(out, options).then(finish),
  );
  asCaller(command("connect <name>", "connect an account in a browser, or read its personal token from stdin"))
    .option("--port <number>", "where the provider sends the browser back (default: PORT, or 3000)", port)
    .action((name, options) => connect(out, name, options).then(finish));
  asCaller(command("disconnect <name>", "forget an account, and revoke its token")).action((name, options) =>
    disconnect(name, options).then(finish),
  );
  dataCommand("check", "load every skill and report all problems")
    .option("--strict", "also fail on a warning, such as a skill that is left out")
    .option("--against <file>", "also report what would break the callers of an older manifest")
    .option("--print", "print the manifest as it is once merged, without its secrets")
    .option("--connect", "also try each connection, and have its database prepare each query")
    .option("--model", "also make a few tiny requests to the model, and say what works")
    .action((options) => check(out, options).then(finish));
  command("types", "generate TypeScript types for arguments and results")
    .option("--out <file>", "default: skills/types.generated.ts")
    .option("--check", "fail if the file is stale, and write nothing")
    .option("--no-calls", "leave call and ctx.call untyped, as a pack that others include should")
    .action(async (options) => finish(await (await import("./types.ts")).types(options)));
  dataCommand("stats", "sum the call log: which skills fail, are misused or are never used")
    .option("--since <time>", "such as 7d, 12h or 2027-01-31", timeAgo)
    .action(async (options) => finish(await (await import("./stats.ts")).stats(out, options)));
  asCaller(dataCommand("test [names...]", "run the skills' examples"))
    .option("--junit <file>", "also write the results as JUnit XML")
    .action(async (names, options) => finish(await (await import("./test.ts")).test(out, names, options)));
  dataCommand("route <message>", "let the model pick and fill skills")
    .option("--no-execute", "only propose the calls")
    .action((message, options) => route(out, message, options).then(finish));
  dataCommand("chat [message]", "talk to the model, which calls skills until it can answer")
    .option("--thread <id>", "go on with this thread")
    .option("--tools <names>", "only these skills, separated by commas")
    .option("--agent <name>", "talk to this agent skill")
    .option("--plan", "start in plan mode, where only read-only skills run")
    .option("--attach <path>", "send this file with the first message; may be repeated", repeated)
    .action((message, options) => chat(out, message, options).then(finish));
  dataCommand("eval <file>", 'measure search on a file of { "request", "skill" } lines')
    .option("--model", "also have the model pick; nothing is run")
    .option("--min <percent>", "fail if recall at 5 is lower", percent)
    .option("--min-first <percent>", "fail if recall at 1 is lower", percent)
    .option("--min-pick <percent>", "fail if the model picks right less often", percent)
    .action((file, options) => evaluate(out, file, options).then(finish));
  const feedback = program.command("feedback").description("teach search which requests belong to which skill");
  dataCommand("add <file>", 'store a file of { "request", "skill" } lines', feedback)
    .option("--skill <name>", "store one request, given in place of the file, for this skill")
    .action((text, options) => addFeedback(out, text, options).then(finish));
  dataCommand("generate", "have the model write requests for each skill", feedback)
    .option("--language <names>", "such as zh,en. It may be repeated (default: each description's own)", repeated)
    .option("--skill <name>", "only for this skill")
    .option("--count <number>", "for each skill and language (default: 5)", Number)
    .option("--concurrency <number>", "requests to the model at once (default: 2)", Number)
    .action((options) => generateFeedback(out, options).then(finish));
  dataCommand("list", "print the known requests, as lines that add and eval read", feedback)
    .alias("export")
    .option("--skill <name>", "only this skill's")
    .addOption(new Option("--source <source>", "only those from this source").choices(SOURCES))
    .action((options) => listFeedback(out, options).then(finish));
  dataCommand("remove [id]", "remove one known request, or all that match", feedback)
    .option("--skill <name>", "all of this skill's")
    .addOption(new Option("--source <source>", "all from this source").choices(SOURCES))
    .action((id, options) => removeFeedback(out, id, options).then(finish));
  const saved = program.command("saved").description("list or delete the skills that callers have saved");
  dataCommand("list", "list every caller's saved skills", saved)
    .option("--of <caller>", "only this caller's")
    .action(async (options) => finish(await (await import("./saved.ts")).listSaved(out, options)));
  command("delete <id>", "delete a saved skill", saved).action(async (id, options) =>
    finish(await (await import("./saved.ts")).deleteSaved(id, options)),
  );
  const remoteCommand = (usage: string, description: string) =>
    dataCommand(usage, description).option("--url <url>", "the running service (default: this machine, at PORT)");
  remoteCommand("jobs", "list the jobs of a running service")
    .option("--state <state>", "such as awaiting_approval")
    .option("--cursor <cursor>", "go on from an earlier page")
    .action((options) => listJobs(out, options).then(finish));
  remoteCommand("approve <id>", "approve a call that waits")
    .option("--reason <text>", "for the caller and the call log")
    .option("--step <id>", "only if the job waits at this step")
    .action((id, options) => decide(out, "approve", id, options).then(finish));
  remoteCommand("deny [id]", "deny a call that waits, or all that match")
    .option("--reason <text>", "for the caller and the call log")
    .option("--step <id>", "only if the job waits at this step")
    .option("--caller <name>", "all the waiting calls of this caller")
    .option("--skill <name>", "all the waiting calls to this skill")
    .action((id, options) => deny(out, id, options).then(finish));
  remoteCommand("cancel <id>", "cancel a job, and undo its steps")
    .option("--reason <text>", "for the call log")
    .action((id, options) => cancel(out, id, options).then(finish));
  remoteCommand("resume <id>", "have an interrupted workflow go on")
    .option("--retry", "its step did not take effect: run it again")
    .option("--result <json>", "its step took effect, with this result")
    .option("--step <id>", "only if it was interrupted at this step")
    .action((id, options) => resume(out, id, options).then(finish));
  remoteCommand("signal <name> [json]", "send a signal to the workflows that wait for it").action(
    (name, json, options) => signal(out, name, json, options).then(finish),
  );
  remoteCommand("triggers", "list the triggers of a running service, with their next times and last outcomes").action(
    (options) => listTriggers(out, options).then(finish),
  );
  remoteCommand("fire <trigger> [json]", "fire a trigger now, a webhook with this body").action((name, json, options) =>
    fire(out, name, json, options).then(finish),
  );
  const state = program
    .command("state")
    .description("back up, move or re-encrypt the jobs, threads and idempotency keys");
  command("backup <file>", "copy the SQLite database, even while the service runs", state).action(
    async (file, options) => finish((await import("./state.ts")).backUpState(file, options)),
  );
  command("move", "move the SQLite database's contents to SKILLS_DATABASE_URL", state).action(async (options) =>
    finish(await (await import("./state.ts")).moveState(options)),
  );
  command("rotate-key", "encrypt the stored secrets anew with the first key of SKILLS_ENCRYPTION_KEY", state).action(
    async (options) => finish(await (await import("./state.ts")).rotateStateKey(options)),
  );
  const importing = program.command("import").description("make skills from an API's description, or from Python");
  importing
    .command("python <path>")
    .description("write a manifest from the type hints and docstrings of a file's or folder's functions")
    .requiredOption("--out <file>", "the manifest to write")
    .option("--force", "replace the file if it exists")
    .action(async (path, options) => finish(await (await import("./import-python.ts")).importPython(path, options)));
  importing
    .command("openapi <file>")
    .description("write a manifest of http skills from a file or URL of Swagger 2.0 or OpenAPI 3")
    .requiredOption("--out <file>", "the manifest to write")
    .option("--base-url <url>", "use this instead of the document's server")
    .option("--tag <tag>", "only operations with this tag; may be repeated", repeated)
    .option("--operation <id>", "only this operation; may be repeated", repeated)
    .option("--env-prefix <name>", "how the credentials' variables begin (default: from the title)")
    .option("--per-user", "have each user connect an account of their own")
    .option("--issuer <url>", "with --per-user: the OAuth server, if the document does not name it")
    .option("--scope <scopes>", "with --per-user: what to ask for (default: what the operations need)")
    .option("--force", "replace the file if it exists")
    .action(async (file, options) => finish(await (await import("./import-openapi.ts")).importOpenApi(file, options)));
  return program;
}

function explain(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  if (error instanceof ManifestError) printErr(error.problems.map(problemLine).join("\n"));
  else if (error instanceof DispatchError) printErr(`${error.code}: ${visible(error.message)}`);
  else if (error instanceof SetupError || error instanceof UsageError || (error as NodeJS.ErrnoException)?.syscall)
    printErr((error as Error).message);
  else printErr(stackOf(error));
  return error instanceof UsageError ? 2 : 1;
}

const out = claimStdout();
const finish = (code: number) => {
  process.exitCode = code;
};
await defineCommands(out, finish)
  .parseAsync()
  .catch((error) => finish(explain(error)));
await out.flushed();
// A skill may have left a timer or a socket open.
process.exit();
