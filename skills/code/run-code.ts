import { type SkillContext, SkillError } from "skill-dispatcher";
import { clip } from "../parts.ts";
import { compile, type Program } from "./compile.ts";
import { InnerCalls } from "./inner-calls.ts";
import { type FromSandbox, MAX_MESSAGES, Sandbox } from "./sandbox.ts";
import type { RunCodeArgs } from "./types.generated.ts";

const DEFAULT_LIMITS = { cpuMs: 10_000, memoryMb: 128, maxCalls: 1000, maxResultLength: 100_000 };
const MAX_LOG_LENGTH = 3000;
/** In characters, per direction: all that a program sends, and all that it receives. */
const MAX_TRANSFER_LENGTH = 64 * 1024 * 1024;

type Limits = typeof DEFAULT_LIMITS;
type Context = SkillContext<Partial<Limits> | undefined>;
type Outcome = { json: string; unanswered: number } | { failure: string; cause?: Error };

function outcomeOf({ type, id, name, text }: FromSandbox, program: Program, limits: Limits): Outcome {
  if (type === "returned" && text.length <= limits.maxResultLength) return { json: text, unanswered: id };
  const outOfMemory = `passed its limit of ${limits.memoryMb} MB of memory`;
  // QuickJS throws null when it has no room even for an error.
  if (type === "failed" && text === "Thrown: null") return { failure: `The code threw null, or ${outOfMemory}.` };
  if (type === "crashed" ? /memory/i.test(text) : type === "failed" && /out of memory/.test(text))
    return { failure: `The code ${outOfMemory}.` };
  const failures: Partial<Record<FromSandbox["type"], string>> = {
    returned: `The result has ${text.length} characters, and the limit is ${limits.maxResultLength}. Return less.`,
    failed: `The code failed${program.locationOf(name)}: ${clip(text, 2000)}`,
    busy: `The code computed for more than ${limits.cpuMs} ms. Look for an endless loop.`,
    stuck: "The code waits for a promise that nothing will settle.",
    flooded: `The code sent more than ${MAX_MESSAGES} calls and log lines, or ${MAX_TRANSFER_LENGTH} characters.`,
  };
  return { failure: failures[type] ?? `The sandbox failed: ${clip(text, 200)}` };
}

async function execute(program: Program, limits: Limits, ctx: Context) {
  const sandbox = Sandbox.acquire(limits.memoryMb);
  let [logs, received, hasEnded] = ["", 0, false];
  let end: (outcome: Outcome) => void = () => {};
  const ended = new Promise<Outcome>((resolve) => {
    end = (outcome) => {
      if (hasEnded) return;
      hasEnded = true;
      calls.dropWaiting();
      sandbox.release();
      resolve(outcome);
    };
  });
  const calls = new InnerCalls(ctx, (answer) => {
    received += answer.json.length;
    if (received > MAX_TRANSFER_LENGTH)
      end({ failure: `The calls gave more than ${MAX_TRANSFER_LENGTH} characters. Ask for less.` });
    if (!hasEnded) sandbox.send(answer);
  });
  ctx.signal.addEventListener("abort", () => end({ failure: "The run was stopped." }));
  sandbox.run(program.code, { cpuMs: limits.cpuMs, room: MAX_TRANSFER_LENGTH }, (message) => {
    if (message.type === "log") logs = clip(`${logs}${message.text}\n`, MAX_LOG_LENGTH);
    else if (message.type === "failed")
      end({ ...outcomeOf(message, program, limits), cause: calls.missingAccount(message.text) });
    else if (message.type !== "call") end(outcomeOf(message, program, limits));
    else if (calls.total < limits.maxCalls) calls.add(message);
    else end({ failure: `The code made more than ${limits.maxCalls} calls.` });
  });
  const outcome = await ended;
  await calls.settled();
  return { outcome, calls, logs: logs.trimEnd() };
}

function noteOn({ json, unanswered }: { json: string; unanswered: number }, logs: string): string | undefined {
  if (unanswered > 0)
    return "The code returned without awaiting some calls. They were made, but the result lacks what they gave, and errors after them are not seen.";
  return json || logs ? undefined : "The code returned nothing. End it with a return statement.";
}

export async function run_code({ code }: RunCodeArgs, ctx: Context) {
  const program = await compile(code);
  ctx.signal.throwIfAborted();
  const { outcome, calls, logs } = await execute(program, { ...DEFAULT_LIMITS, ...ctx.config }, ctx);
  if ("failure" in outcome) {
    const made =
      calls.succeeded && `These calls had succeeded, so do not repeat any with side effects: ${calls.succeeded}.`;
    const message = [outcome.failure, made, logs && `Its log:\n${logs}`].filter(Boolean).join("\n");
    // That error names the account, which a caller can connect and a job can wait for.
    throw outcome.cause ? Object.assign(outcome.cause, { message }) : new SkillError(message);
  }
  return {
    result: outcome.json ? JSON.parse(outcome.json) : null,
    logs: logs || undefined,
    calls: calls.total,
    failed_calls: clip(calls.failed, 1000) || undefined,
    note: noteOn(outcome, logs),
  };
}

export const dispose = () => Sandbox.closeAll();
