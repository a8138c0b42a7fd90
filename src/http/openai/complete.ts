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
import type { CompletionRequest } from "./read-request.ts";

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
  const owner = { ...caller, admin: false, seesOwnOnly: true };
  const found = await Promise.all([...ids].map((id) => jobs.get(owner, id).catch(() => [])));
  return found.flat().map((job) => {
    const outcome = hasEnded(job) ? ` It gave: ${renderForModel(resultOfJob(job), settings.modelTextLength)}` : "";
    return `[The state of job ${job.id}, a call of ${job.skill}, is now ${job.state}. Do not repeat it.${outcome}]`;
  });
}

/** Runs one turn for an OpenAI client. `emit` is notified of each call and, when streaming, of all the text. */
export async function complete(
  parts: AgentParts,
  { model, entries, instructions, options, streams }: CompletionRequest,
  requester: Requester,
  emit: (event: ChatEvent) => void,
) {
  const view = requester.scope.view();
  const agent = model === PLAIN_LOOP && !agentsIn(view).includes(model) ? undefined : model;
  if (agent !== undefined) requireAgent(view, agent);
  parts.model.requireConfigured();
  const last = entries.at(-1) as Entry;
  const content = [...(await jobStatusNotes(parts, requester.origin.caller, entries)), last.content].join("\n\n");
  const transcript = new Transcript(entries.with(-1, { ...last, content }));
  const turn = { agent, message: last.content || "…", transcript, instructions, options, emit, streams };
  const run = await parts.pipeline.inFlight.during(requester, (held) =>
    takeTurn(parts, held, { ...turn, onWait: "stop" }),
  );

  const isExplained = ["done", "length", "content_filter", "incomplete"].includes(run.stopReason);
  const note = isExplained ? "" : describeUnfinished(run, "The assistant");
  if (streams && note) emit({ type: "text", text: note });
  const { inputTokens, outputTokens } = run.usage;
  return {
    text: [run.text, note].filter(Boolean).join("\n\n"),
    finishReason: FINISH_REASONS[run.stopReason] ?? "stop",
    usage: { prompt_tokens: inputTokens, completion_tokens: outputTokens, total_tokens: inputTokens + outputTokens },
  };
}
