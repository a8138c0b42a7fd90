import { randomUUID } from "node:crypto";
import { describeUnfinished } from "../../agent/agent-skill.ts";
import type { ChatEvent } from "../../agent/events.ts";
import type { AgentParts } from "../../agent/loop.ts";
import { type Entry, Transcript } from "../../agent/transcript.ts";
import { agentsIn, requireAgent, takeTurn } from "../../agent/turn.ts";
import { resultOfJob } from "../../core/call/call-result.ts";
import { hasEnded } from "../../core/call/job.ts";
import type { Caller } from "../../core/call/origin.ts";
import type { Requester } from "../../core/call/requester.ts";
import type { View } from "../../core/registry/view.ts";
import { renderForModel } from "../../core/values/render.ts";
import { asOwner } from "../../jobs/row.ts";
import { shortId } from "../../llm/replies.ts";
import { type AnswerFormat, instructionFor, jsonIn } from "./answer-format.ts";
import type { CompletionRequest } from "./read-request.ts";
import { refusal } from "./refusal.ts";
import type { SkillUse } from "./skill-use.ts";

/** The model name for the default agent loop over the caller's skills. An agent of this name takes precedence. */
const PLAIN_LOOP = "skills";
const JOBS_LOOKED_UP = 5;
const FINISH_REASONS: Record<string, string> = {
  length: "length",
  max_steps: "length",
  timeout: "length",
  incomplete: "length",
  cancelled: "length",
  content_filter: "content_filter",
};

/** An agent's instructions may tell it to act, and a model that cannot will often say that it has. */
const SKILL_NOTES: Partial<Record<SkillUse, string>> = {
  none: "You have no tools for this request. Do not claim to have used any.",
  readOnly: "You can look things up for this request, but not change them. Do not claim to have changed anything.",
};

export const modelsIn = (view: View): string[] => [...new Set([...agentsIn(view), PLAIN_LOOP])];

/** The client's history has no results, so without this the model would ask again for a call that has since run. */
async function jobStatusNotes({ jobs, settings }: AgentParts, caller: Caller, entries: Entry[]): Promise<string[]> {
  const answers = entries.filter(({ role }) => role === "assistant").map(({ content }) => content);
  const ids = new Set(
    answers
      .join("\n")
      .match(/(?<=job )[\da-f-]{36}/g)
      ?.slice(-JOBS_LOOKED_UP),
  );
  const owner = asOwner(caller);
  const found = await Promise.all([...ids].map((id) => jobs.get(owner, id).catch(() => [])));
  return found.flat().map((job) => {
    const outcome = hasEnded(job) ? ` It gave: ${renderForModel(resultOfJob(job), settings.modelTextLength)}` : "";
    return `[The state of job ${job.id}, a call of ${job.skill}, is now ${job.state}. Do not repeat it.${outcome}]`;
  });
}

/** The turn's limits and the model's instructions about them. */
function termsOf({ instructions, skillUse, format, options, streams }: CompletionRequest) {
  return {
    instructions: [...instructions, SKILL_NOTES[skillUse], format && instructionFor(format)].filter(
      (text) => text !== undefined,
    ),
    toolIds: skillUse === "none" ? [] : undefined,
    onlyReads: skillUse === "readOnly",
    format: format?.schema,
    options,
    // JSON is checked before any of it is sent.
    streams: streams && !format,
  };
}

function agentOf(view: View, { model, format }: CompletionRequest): string | undefined {
  if (model === PLAIN_LOOP && !agentsIn(view).includes(model)) return undefined;
  requireAgent(view, model);
  if (format?.schema && view.skill(model)?.record.returns)
    throw refusal(
      format.functionName ? "/tool_choice" : "/response_format",
      `cannot replace the "returns" of "${model}".`,
    );
  return model;
}

export interface Answer {
  text: string;
  /** In place of text, where the client demanded a call of its function. */
  call?: { id: string; type: "function"; function: { name: string; arguments: string } };
  finishReason: string;
}

function formatted(text: string, format: AnswerFormat): Answer {
  const json = jsonIn(text, format);
  if (!format.functionName) return { text: json, finishReason: "stop" };
  const called = { name: format.functionName, arguments: json };
  return {
    text: "",
    call: { id: `call_${shortId(randomUUID())}`, type: "function", function: called },
    finishReason: "tool_calls",
  };
}

/** Runs one turn for an OpenAI client. `emit` is notified of each call and, when streaming, of all the text. */
export async function complete(
  parts: AgentParts,
  request: CompletionRequest,
  requester: Requester,
  emit: (event: ChatEvent) => void,
) {
  const { entries, format, streams } = request;
  const agent = agentOf(requester.scope.view(), request);
  parts.model.requireConfigured();
  const last = entries.at(-1) as Entry;
  const content = [...(await jobStatusNotes(parts, requester.origin.caller, entries)), last.content].join("\n\n");
  const transcript = new Transcript(entries.with(-1, { ...last, content }));
  const turn = { agent, message: last.content || "…", transcript, emit, ...termsOf(request) };
  const run = await parts.pipeline.inFlight.during(requester, (held) =>
    takeTurn(parts, held, { ...turn, onWait: "stop" }),
  );

  const isExplained = ["done", "length", "content_filter", "incomplete"].includes(run.stopReason);
  const note = isExplained ? "" : describeUnfinished(run, "The assistant");
  // The sentence about a job that waits must not pass for the JSON that was asked for.
  const finishReason = FINISH_REASONS[run.stopReason] ?? (format ? "length" : "stop");
  const answer: Answer =
    format && run.stopReason === "done"
      ? formatted(run.text, format)
      : { text: [run.text, note].filter(Boolean).join("\n\n"), finishReason };
  const unsent = turn.streams ? note : answer.text;
  if (streams && unsent) emit({ type: "text", text: unsent });
  const { inputTokens, outputTokens } = run.usage;
  return {
    ...answer,
    usage: { prompt_tokens: inputTokens, completion_tokens: outputTokens, total_tokens: inputTokens + outputTokens },
  };
}
