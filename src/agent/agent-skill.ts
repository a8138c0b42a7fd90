// How the call of an `agent` skill becomes a run, and the run its result.

import type { Call } from "../core/call/call.ts";
import { SkillError } from "../core/call/errors.ts";
import { endWaiting } from "../core/call/outcome.ts";
import { reasonFor } from "../core/call/waiting.ts";
import { isReadOnly } from "../core/registry/reach.ts";
import { withoutToolRoles } from "../llm/json-prompts.ts";
import { objectTextIn } from "../llm/replies.ts";
import { sumOf } from "../llm/types.ts";
import { portableSchema } from "../schema/portable.ts";
import { parseModelArguments, repair } from "../schema/repair.ts";
import type { Validator } from "../schema/validator.ts";
import { describeErrors, summarize } from "../schema/violations.ts";
import type { JsonSchema } from "../schema/walk.ts";
import { isObject, type Json, parseJson } from "../util/json.ts";
import { type Agent, agentFor } from "./agent.ts";
import type { RunResult } from "./events.ts";
import { type AgentParts, runAgent } from "./loop.ts";
import { type SuspendParts, suspendFor } from "./suspend.ts";
import { type AgentThread, journaledTranscript, newTranscript, type Turn, threadFor } from "./thread.ts";

const STOPS: Record<string, string> = {
  max_steps: "used all its steps",
  timeout: "ran out of time",
  length: "reached its model's token limit",
  content_filter: "was stopped by its provider's content filter",
  incomplete: "was cut off by its model's provider",
};

/** Why a run has no answer, for whoever asked. */
export function describeUnfinished({ stopReason, job }: RunResult, subject: string): string {
  if (!job) return `${subject} ${STOPS[stopReason] ?? "was stopped"} before it could answer.`;
  if (job.question) return `"${job.skill}" waits for a person to answer job ${job.id}: ${job.question.question}`;
  return reasonFor(job).message;
}

/** The answer as a value, mended where that is certain. */
function valueIn(text: string, returns: Validator): Json {
  const value = parseJson(text) ?? (text.trim() ? parseModelArguments(objectTextIn(text)).value : undefined) ?? text;
  if (!returns.errors(value)) return value;
  if (!returns.errors(text)) return text;
  return (isObject(value) && repair(value, returns)?.args) || value;
}

/** One more request, with no tools, if the answer does not meet `returns`. */
async function structured(parts: AgentParts, call: Call, agent: Agent, thread: AgentThread, run: RunResult) {
  const returns = call.loaded.returns as Validator;
  const schema = call.skill.record.returns as JsonSchema;
  const value = valueIn(run.text, returns);
  const errors = returns.errors(value);
  if (!errors) return { ...run, text: JSON.stringify(value) };
  const content = `Give that answer as only JSON that meets this schema: ${JSON.stringify(schema)}\n${summarize(describeErrors(errors))}`;
  const history = thread.transcript.history(parts.settings.historyLength);
  const { message, usage, cutBy } = await parts.model.complete({
    model: agent.model,
    options: thread.options,
    messages: withoutToolRoles([...history, { role: "user", content }]),
    format: schema.type === "object" ? portableSchema(schema).schema : undefined,
    isDeterministic: true,
    origin: { ...call.origin, agent: call.skill.record.name },
    signal: call.lifetime.signal,
  });
  const text = JSON.stringify(valueIn(message.content, returns));
  return { ...run, text, usage: sumOf(run.usage, usage), stopReason: cutBy ?? "done" };
}

/** With `returns`, the text of a run that is done is JSON. */
async function answer(parts: SuspendParts, call: Call, thread: Turn): Promise<RunResult> {
  await thread.begin?.();
  await parts.registry.whenListed();
  const agent = agentFor(call, parts.registry);
  const run = await runAgent(parts, agent, thread);
  return agent.answerFormat && run.stopReason === "done" ? structured(parts, call, agent, thread, run) : run;
}

function hasOnlyRead({ layer }: Call, { transcript }: AgentThread, run: RunResult): boolean {
  return run.calls.every((made) => {
    const family = layer.find(made.skill);
    const stop = transcript.results().get(made.id)?.stop;
    const isHeld =
      made.job?.id === run.job?.id && made.job?.state === "awaiting_approval" && !made.job.waitsAt && !stop?.hasActed;
    return isHeld || (family && isReadOnly(family.stable, family.layer));
  });
}

function ownThread(call: Call): Turn {
  const { message, ...others } = call.args;
  const prompt = typeof message === "string" && Object.keys(others).length === 0 ? message : JSON.stringify(call.args);
  const transcript = call.maySuspend ? journaledTranscript(call, prompt) : newTranscript(prompt);
  return { ...threadFor(call, transcript, true), id: call.id, message: prompt };
}

/** The handler of an `agent` skill. It runs on the thread of a chat's turn, or else on one of its own. */
export async function runAsAgent(parts: SuspendParts, call: Call): Promise<Json> {
  const { mode } = call.request;
  const { name, returns } = call.skill.record;
  const thread = mode?.kind === "turn" ? (mode.thread as Turn) : ownThread(call);
  thread.run = answer(parts, call, thread);
  const run = await thread.run;
  if (run.stopReason === "done") return returns ? JSON.parse(run.text) : run.text;
  if (!run.job) throw new SkillError(`${describeUnfinished(run, `"${name}"`)} It may have done part of its work.`);
  if (thread.onWait === "suspend") await suspendFor(parts, call, run.job);
  const isResumed = Boolean(call.runningJob?.journal.length);
  throw endWaiting(call, run.job, { hasActed: isResumed || !hasOnlyRead(call, thread, run) });
}
