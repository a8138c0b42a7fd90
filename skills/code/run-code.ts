import { type SkillContext, SkillError } from "skill-dispatcher";
import { clip } from "../parts.ts";
import { compile, type Program } from "./compile.ts";
import { InnerCalls } from "./inner-calls.ts";
import { type FromSandbox, MAX_MESSAGES, Sandbox } from "./sandbox.ts";
import type { RunCodeArgs } from "./types.generated.ts";

const DEFAULT_LIMITS = { cpuMs: 10_000, memoryMb: 128, maxCalls: 1000, maxResultLength: 100_000 };
const MAX_LOG_LENGTH = 3000;
/** For each direction: all that a program sends, and all that it is sent. */
const ROOM = 64 * 1024 * 1024;

type Limits = typeof DEFAULT_LIMITS;
type Context = SkillContext<Partial<Limits> | undefined>;
type Ending = { json: string; unanswered: number } | { failure: string };

function endingOf({ type, id, name, text }: FromSandbox, program: Program, limits: Limits): Ending {
  if (type === "returned" && text.length <= limits.maxResultLength) return { json: text, unanswered: id };
  const outOfMemory = `passed its limit of ${limits.memoryMb} MB of memory`;
  // QuickJS throws null when it has no room even for an error.
  if (type === "failed" && text === "Thrown: null") return { failure: `The code threw null, or ${outOfMemory}.` };
  if (type === "crashed" ? /memory/i.test(text) : type === "failed" && /out of memory/.test(text))
    return { failure: `The code ${outOfMemory}.` };
  const failures: Partial<Record<FromSandbox["type"], string>> = {
    returned: `The result has ${text.length} characters, and the limit is ${limits.maxResultLength}. Return less.`,
    failed: `The code failed${program.placeOf(name)}: ${clip(text, 2000)}`,
    busy: `The code computed for more than ${limits.cpuMs} ms. Look for an endless loop.`,
    stuck: "The code waits for a promise that nothing will settle.",
    flooded: `The code sent more than ${MAX_MESSAGES} calls and log lines, or ${ROOM} characters.`,
  };
  return { failure: failures[type] ?? `The sandbox failed: ${clip(text, 200)}` };
}

async function execute(program: Program, limits: Limits, ctx: Context) {
  const sandbox = Sandbox.take(limits.memoryMb);
  let [logs, received, hasEnded] = ["", 0, false];
  let end: (ending: Ending) => void = () => {};
  const ended = new Promise<Ending>((resolve) => {
    end = (ending) => {
      if (hasEnded) return;
      hasEnded = true;
      calls.dropWaiting();
      sandbox.release();
      resolve(ending);
    };
  });
  const calls = new InnerCalls(ctx, (answer) => {
    received += answer.json.length;
    if (received > ROOM) end({ failure: `The calls gave more than ${ROOM} characters. Ask for less.` });
    if (!hasEnded) sandbox.send(answer);
  });
  ctx.signal.addEventListener("abort", () => end({ failure: "The run was stopped." }));
  sandbox.run(program.code, { cpuMs: limits.cpuMs, room: ROOM }, (message) => {
    if (message.type === "log") logs = clip(`${logs}${message.text}\n`, MAX_LOG_LENGTH);
    else if (message.type !== "call") end(endingOf(message, program, limits));
    else if (calls.total < limits.maxCalls) calls.add(message);
    else end({ failure: `The code made more than ${limits.maxCalls} calls.` });
  });
  const ending = await ended;
  await calls.settled();
  return { ending, calls, logs: logs.trimEnd() };
}

function noteOn({ json, unanswered }: { json: string; unanswered: number }, logs: string): string | undefined {
  if (unanswered > 0)
    return "The code returned without awaiting some calls. They were made, but the result lacks what they gave, and errors after them are not seen.";
  return json || logs ? undefined : "The code returned nothing. End it with a return statement.";
}

export async function run_code({ code }: RunCodeArgs, ctx: Context) {
  const program = await compile(code);
  ctx.signal.throwIfAborted();
  const { ending, calls, logs } = await execute(program, { ...DEFAULT_LIMITS, ...ctx.config }, ctx);
  if ("failure" in ending) {
    const made =
      calls.succeeded && `These calls had succeeded, so do not repeat any with side effects: ${calls.succeeded}.`;
    throw new SkillError([ending.failure, made, logs && `Its log:\n${logs}`].filter(Boolean).join("\n"));
  }
  return {
    result: ending.json ? JSON.parse(ending.json) : null,
    logs: logs || undefined,
    calls: calls.total,
    failed_calls: clip(calls.failed, 1000) || undefined,
    note: noteOn(ending, logs),
  };
}

export const dispose = () => Sandbox.closeAll();
