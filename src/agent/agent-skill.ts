// How the call of an `agent` skill becomes a run, and the run its result.

import type { Call } from "../core/call/call.ts";
import { DispatchError, SkillError } from "../core/call/errors.ts";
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
import type { RunResult } from "./events.ts";
import { type Conversation, newConversation, runSubagent, type SubagentParts } from "./subagent.ts";

const STOPS: Record<string, string> = {
  max_steps: "used all its steps",
  timeout: "ran out of time",
  length: "reached its model's token limit",
  content_filter: "was stopped by its provider's content filter",
  incomplete: "was cut off by its model's provider",
};

/** Why a run has no answer, for whoever asked. */
export function whyUnfinished({ stopReason, job }: RunResult, subject: string): string {
  if (!job) return `${subject} ${STOPS[stopReason] ?? "was stopped"} before it could answer.`;
  if (job.question) return `"${job.skill}" waits for a person to answer job ${job.id}: ${job.question.question}`;
  return `"${job.skill}" has not run: a person must approve job ${job.id}, which then runs by itself.`;
}

/** The answer as a value, mended where that is certain. */
function valueIn(text: string, returns: Validator): Json {
  const value = parseJson(text) ?? (text.trim() ? parseModelArguments(objectTextIn(text)).value : undefined) ?? text;
  if (!returns.errors(value)) return value;
  if (!returns.errors(text)) return text;
  return (isObject(value) && repair(value, returns)?.args) || value;
}

/** One more request, with no tools, if the answer does not meet `returns`. */
async function structured(parts: SubagentParts, call: Call, conversation: Conversation, run: RunResult) {
  const returns = call.loaded.returns as Validator;
  const schema = call.skill.record.returns as JsonSchema;
  const value = valueIn(run.text, returns);
  const errors = returns.errors(value);
  if (!errors) return { ...run, text: JSON.stringify(value) };
  const content = `Give that answer as only JSON that meets this schema: ${JSON.stringify(schema)}\n${summarize(describeErrors(errors))}`;
  const history = conversation.transcript.history(parts.settings.historyLength);
  const { message, usage, cutBy } = await parts.model.complete({
    ...conversation.asking,
    messages: withoutToolRoles([...history, { role: "user", content }]),
    format: schema.type === "object" ? portableSchema(schema).schema : undefined,
    isExact: true,
    origin: { ...call.origin, agent: call.skill.record.name },
    signal: call.lifetime.signal,
  });
  const text = JSON.stringify(valueIn(message.content, returns));
  return { ...run, text, usage: sumOf(run.usage, usage), stopReason: cutBy ?? "done" };
}

/** With `returns`, the text of a run that is done is JSON. */
export async function runAgent(parts: SubagentParts, call: Call, given: Conversation): Promise<RunResult> {
  const { record, code } = call.skill;
  const { returns } = record;
  const form = returns && `When you are done, answer with only JSON that meets this schema: ${JSON.stringify(returns)}`;
  const conversation = {
    ...given,
    streams: given.streams && !returns,
    instructions: [code.agent?.instructions, ...(given.instructions ?? []), form].flatMap((text) => text ?? []),
    asking: { ...given.asking, model: code.agent?.model ?? record.model },
  };
  await parts.registry.arrivalOf();
  const run = await runSubagent(parts, call, conversation);
  return returns && run.stopReason === "done" ? structured(parts, call, conversation, run) : run;
}

/** A run as its call's result. Throws if it has no answer. */
export function resultOfRun(call: Call, run: RunResult): Json {
  const { name, returns } = call.skill.record;
  if (run.stopReason === "done") return returns ? JSON.parse(run.text) : run.text;
  if (!run.job) throw new SkillError(`${whyUnfinished(run, `"${name}"`)} It may have done part of its work.`);
  call.job = run.job;
  const code = run.job.question ? "INPUT_REQUIRED" : "APPROVAL_REQUIRED";
  const waiting = new DispatchError(code, `${whyUnfinished(run, "")} "${name}" has stopped there.`);
  const hasOnlyRead = run.calls.every((made) => {
    const family = call.layer.find(made.skill);
    const isHeld = !made.ok && made.error.code === "APPROVAL_REQUIRED" && made.job?.id === run.job?.id;
    return isHeld || (family && isReadOnly(family.stable, family.layer));
  });
  // Thrown, it becomes a SKILL_ERROR, since the code would promise that nothing has been done.
  if (hasOnlyRead) call.lifetime.abort(waiting);
  throw waiting;
}

export async function runAsAgent(parts: SubagentParts, call: Call): Promise<Json> {
  const { message, ...others } = call.args;
  const prompt = typeof message === "string" && Object.keys(others).length === 0 ? message : JSON.stringify(call.args);
  return resultOfRun(call, await runAgent(parts, call, newConversation(call, prompt)));
}
