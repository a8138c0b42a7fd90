import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { DispatchError } from "../core/call/errors.ts";
import { awaitsPerson } from "../core/call/job.ts";
import type { Model } from "../llm/model.ts";
import { isTooLong } from "../llm/refusals.ts";
import { withUsableIds } from "../llm/replies.ts";
import { type ModelRequest, sumOf } from "../llm/types.ts";
import { onAbort } from "../util/async.ts";
import { CallStep, type StepContext, type StepParts } from "./call-step.ts";
import type { ChatEvent, RunResult, StopReason } from "./events.ts";
import type { Choice, OfferParts } from "./shortlist.ts";
import type { Standing } from "./thread-state.ts";
import { toolOffer } from "./tool-offer.ts";

export type AgentParts = StepParts & OfferParts & { model: Model };

export interface Run extends Omit<StepContext, "viewFor" | "request"> {
  request: Omit<StepContext["request"], "signal"> & { signal?: AbortSignal };
  /** Asked anew for every step and call, so that a reload takes effect in mid-run. */
  choice(): Choice;
  /** That of its thread, if it has one, so that a later turn counts as the same run. */
  id?: string;
  streams: boolean;
  /** They follow the operator's system prompt. */
  instructions?: string[];
  maxSteps?: number;
  /** Asked anew for every step, since a call may change it. */
  standing?(): Promise<Standing>;
  /** Adds what has been sent to a run while it works, and says whether there was anything. */
  takeMessages?(): Promise<boolean>;
  /** For each request to the model. */
  asking?: Pick<ModelRequest, "model" | "options" | "deadline">;
}

/** Model, calls, results, model, until it answers or has to stop. */
export async function runLoop(parts: AgentParts, run: Run): Promise<RunResult> {
  const { settings, model } = parts;
  const { transcript, id: runId = randomUUID() } = run;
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

  let standing: Standing | undefined;
  let budget = settings.historyLength;

  /** What has been streamed of a reply that is not whole yet. */
  let begun = "";
  const onText = (text: string) => {
    begun += text;
    emit({ type: "text", text });
  };

  /** Only the endpoint knows how much its model can read, so the history is halved until it fits. */
  async function complete() {
    const request = {
      ...run.asking,
      ...(await offer.now()),
      origin: run.request.origin,
      signal,
      onText: run.streams ? onText : undefined,
    };
    const prompt = [settings.systemPrompt, ...(run.instructions ?? []), ...(standing?.reminders ?? [])];
    const system = prompt.some(Boolean)
      ? [{ role: "system" as const, content: prompt.filter(Boolean).join("\n\n") }]
      : [];
    for (;;) {
      const history = transcript.history(budget);
      try {
        return await model.complete({ ...request, messages: [...system, ...history] });
      } catch (error) {
        const sizeOf = (messages: object[]) => JSON.stringify(messages).length;
        budget = Math.min(budget, sizeOf(history)) / 2;
        if (!isTooLong(error) || sizeOf(transcript.history(budget)) >= sizeOf(history)) throw error;
      }
    }
  }

  async function askModel() {
    const { message, usage, cutBy } = await complete();
    begun = "";
    const earlier = transcript.entries.flatMap(
      (entry) => (entry.role === "assistant" && entry.calls?.map(({ id }) => id)) || [],
    );
    message.calls &&= withUsableIds(message.calls, earlier);
    await transcript.add(message);
    result.text = message.content;
    result.usage = sumOf(result.usage, usage);
    emit({ type: "usage", ...usage });
    return message.calls ? undefined : end(cutBy ?? "done");
  }

  try {
    for (let steps = 0; ; steps++) {
      standing = await run.standing?.();
      const origin = { ...run.request.origin, runId, ...(standing?.isPlanning && { isPlanning: true }) };
      const request = { ...run.request, origin, signal };
      const step = new CallStep(parts, { ...run, emit, request, viewFor: offer.viewFor });
      const calls = await step.run(transcript.openCalls());
      result.calls.push(...calls);
      if (step.pausedFor && awaitsPerson(step.pausedFor)) return { ...end(step.pausedFor.state), job: step.pausedFor };
      if (signal.aborted || step.pausedFor || parts.pipeline.closing) return stopped();
      if (steps >= (run.maxSteps ?? settings.maxSteps)) return end("max_steps");
      if (calls.length > 0) standing = await run.standing?.();
      await run.takeMessages?.();
      const answer = await askModel();
      if (answer && !(await run.takeMessages?.())) return answer;
    }
  } catch (error) {
    // The person has read it, so the thread and the model should have it too.
    if (begun.trim()) await transcript.add({ role: "assistant", content: begun, isStopped: true }).catch(() => {});
    if (signal.aborted) return { ...stopped(), ...(begun && { text: begun }) };
    throw error;
  } finally {
    clearTimeout(timer);
    unfollow();
    stop.abort();
  }
}
