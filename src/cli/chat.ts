import { createInterface } from "node:readline";
import type { ChatEvent } from "../agent/events.ts";
import { howToConnect } from "../core/call/account.ts";
import { DispatchError } from "../core/call/errors.ts";
import type { Job } from "../core/call/job.ts";
import { LOCAL_CALLER } from "../core/call/origin.ts";
import { renderForModel } from "../core/values/render.ts";
import type { JobControl } from "../service/api.ts";
import { clip } from "../util/text.ts";
import { visible } from "../util/visible.ts";
import { reportLeftOut } from "./left-out.ts";
import { storeLocalFile } from "./local-files.ts";
import { type Output, printErr } from "./output.ts";
import { type CommonOptions, type Session, serveLinksOnDemand, withSession } from "./session.ts";
import { stepText } from "./step-text.ts";

interface ChatOptions extends CommonOptions {
  thread?: string;
  tools?: string;
  agent?: string;
  plan?: boolean;
  attach?: string[];
}

/** Gives the next line of input, or undefined at its end. */
type Read = (prompt: string) => Promise<string | undefined>;

function lineReader(signal: AbortSignal): Read {
  const lines = createInterface({ input: process.stdin, terminal: false, signal })[Symbol.asyncIterator]();
  return async (prompt) => {
    if (process.stdin.isTTY) process.stderr.write(prompt);
    return (await lines.next()).value;
  };
}

/** False if the input ended before there was an answer. */
async function askPerson(paused: Job, jobs: JobControl, read: Read): Promise<boolean> {
  if (paused.account) {
    printErr(`Waiting for an account for "${paused.account.name}". Connect it ${howToConnect(paused.account)}.`);
    return true;
  }
  // The event has only what the model may see of a step or a program.
  const { id, skill, args, question, waitsAt, updatedAt } = paused.question ? paused : await jobs.get(paused.id);
  const options = question?.options ? ` (${question.options.join(" / ")})` : "";
  const call = `${skill} ${visible(JSON.stringify(args))}`;
  const request = waitsAt ? `${call} waits. Approve its ${stepText(waitsAt)}` : `Run ${call}`;
  printErr(question ? question.question + options : `${request}? (y/n)`);
  const answer = await read("? ");
  if (answer === undefined) return false;
  if (question) await jobs.answer(id, answer, { askedAt: updatedAt });
  else if (/^(y|yes|是)$/i.test(answer.trim())) await jobs.approve(id, { step: waitsAt?.step });
  else await jobs.deny(id, { step: waitsAt?.step });
  return true;
}

/** The model's text goes to stdout, unless that is for JSON, and its calls to stderr. */
function eventPrinter(out: Output, json = false): (event: ChatEvent) => void {
  let midLine = false;
  return (event) => {
    if (event.type === "text" && !json) out.write(event.text);
    else if (midLine) out.line("");
    midLine = event.type === "text" && !json;
    if (event.type === "call") printErr(`→ ${event.skill} ${clip(JSON.stringify(event.args), 200)}`);
    if (event.type === "result") printErr(`← ${clip(renderForModel(event).replaceAll("\n", " "), 200)}`);
  };
}

async function converse(
  out: Output,
  first: string | undefined,
  options: ChatOptions,
  session: Session,
): Promise<number> {
  const { service, skills, signal } = session;
  service.model.requireConfigured();
  const read = lineReader(signal);
  const toolIds = options.tools?.split(/[\s,，]+/).filter(Boolean);
  let { thread: threadId, plan } = options;
  const attached: string[] = [];
  for (const path of options.attach ?? [])
    attached.push(await storeLocalFile(service.files, LOCAL_CALLER, path, signal));
  // One turn ends the process, so its links are left to a service.
  if (first === undefined) serveLinksOnDemand(service);

  async function turn(message: string): Promise<boolean> {
    const noInput = new AbortController();
    const print = eventPrinter(out, options.json);
    const onEvent = (event: ChatEvent) => {
      print(event);
      if (event.type === "start") threadId = event.threadId;
      if (event.type !== "paused") return;
      askPerson(event.job, skills.jobs, read).then(
        (answered) => answered || noInput.abort(),
        (error) => printErr(error.message),
      );
    };
    const stop = AbortSignal.any([signal, noInput.signal]);
    const result = await skills.chat(
      { message, files: attached, threadId, toolIds, agent: options.agent, plan },
      { onEvent, signal: stop },
    );
    // The thread keeps the mode from here on.
    plan = undefined;
    attached.length = 0;
    if (options.json) out.json(result, true);
    if (result.stopReason !== "done") printErr(`Stopped: ${result.stopReason}.`);
    return result.stopReason === "done";
  }

  if (first !== undefined) return (await turn(first)) ? 0 : 1;
  for (let line = await read("> "); line !== undefined; line = await read("> ")) {
    if (!line.trim()) continue;
    await turn(line).catch((error) => {
      if (!(error instanceof DispatchError) || !process.stdin.isTTY) throw error;
      printErr(`${error.code}: ${error.message}`);
    });
  }
  if (threadId) printErr(`Go on with: skill-dispatcher chat --thread ${threadId}`);
  return 0;
}

/** One turn if there is a message, and otherwise a turn for each line of input, with reloads as the settings say. */
export function chat(out: Output, first: string | undefined, options: ChatOptions): Promise<number> {
  const watch = first === undefined ? undefined : false;
  return withSession({ ...options, runsJobs: true, schedules: false, watch }, async (session) => {
    await session.skills.ready();
    reportLeftOut(session.service.catalog, options);
    return converse(out, first, options, session);
  });
}
