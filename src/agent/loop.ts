import { setMaxListeners } from "node:events";
import { DispatchError } from "../core/errors.ts";
import { awaitsPerson } from "../core/job.ts";
import type { Model } from "../llm/model.ts";
import { withUsableIds } from "../llm/replies.ts";
import { onAbort } from "../util/async.ts";
import { CallStep, type StepContext, type StepParts } from "./call-step.ts";
import type { ChatEvent, RunResult, StopReason } from "./events.ts";
import type { Choice, OfferParts } from "./shortlist.ts";
import { toolOffer } from "./tool-offer.ts";

export type AgentParts = StepParts & OfferParts & { model: Model };

export interface Run extends Omit<StepContext, "viewFor" | "request"> {
  request: Omit<StepContext["request"], "signal"> & { signal?: AbortSignal };
  /** Asked anew for every step and call, so that a reload takes effect in mid-run. */
  choice(): Choice;
  streams: boolean;
}

/** Model, calls, results, model, until it answers or has to stop. */
export async function runLoop(parts: AgentParts, run: Run): Promise<RunResult> {
  const { settings, model } = parts;
  const { transcript } = run;
  const stop = new AbortController();
  const { signal } = stop;
  setMaxListeners(0, signal);
  const timeUp = new DispatchError("TIMEOUT", `The run was stopped after ${settings.chatTimeoutMs} ms.`);
  const startClock = () => setTimeout(() => stop.abort(timeUp), settings.chatTimeoutMs);
  let timer: NodeJS.Timeout | undefined = startClock();
  // The time that a person takes is not held against the run.
  const emit = (event: ChatEvent) => {
    if (event.type === "paused") {
      clearTimeout(timer);
      timer = undefined;
    } else if (event.type === "result") timer ??= startClock();
    run.emit(event);
  };
  const unfollow = onAbort(run.request.signal, () => stop.abort(run.request.signal?.reason));
  const offer = toolOffer(parts, run.choice, transcript);
  const result: RunResult = { text: "", calls: [], stopReason: "done", usage: { inputTokens: 0, outputTokens: 0 } };
  const end = (stopReason: StopReason) => ({ ...result, stopReason });
  const stopped = () => end(signal.reason === timeUp ? "timeout" : "cancelled");

  async function askModel() {
    const system = settings.systemPrompt ? [{ role: "system" as const, content: settings.systemPrompt }] : [];
    const messages = [...system, ...transcript.history(settings.historyLength)];
    const onText = run.streams ? (text: string) => emit({ type: "text", text }) : undefined;
    const { message, usage, truncated } = await model.complete({
      messages,
      tools: await offer.tools(),
      signal,
      onText,
    });
    const earlier = transcript.entries.flatMap(
      (entry) => (entry.role === "assistant" && entry.calls?.map(({ id }) => id)) || [],
    );
    message.calls &&= withUsableIds(message.calls, earlier);
    await transcript.add(message);
    result.text = message.content;
    result.usage.inputTokens += usage.inputTokens;
    result.usage.outputTokens += usage.outputTokens;
    emit({ type: "usage", ...usage });
    return message.calls ? undefined : end(truncated ? "length" : "done");
  }

  try {
    for (let steps = 0; ; steps++) {
      const step = new CallStep(parts, { ...run, emit, request: { ...run.request, signal }, viewFor: offer.viewFor });
      const calls = await step.run(transcript.openCalls());
      result.calls.push(...calls);
      if (step.pausedFor && awaitsPerson(step.pausedFor)) return { ...end(step.pausedFor.state), job: step.pausedFor };
      if (signal.aborted || step.pausedFor || parts.pipeline.closing) return stopped();
      if (steps >= settings.maxSteps) return end("max_steps");
      const answer = await askModel();
      if (answer) return answer;
    }
  } catch (error) {
    if (signal.aborted) return stopped();
    throw error;
  } finally {
    clearTimeout(timer);
    unfollow();
    stop.abort();
  }
}
