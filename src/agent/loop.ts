import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { DispatchError } from "../core/call/errors.ts";
import { awaitsPerson } from "../core/call/job.ts";
import type { Registry } from "../core/registry/registry.ts";
import type { Model } from "../llm/model.ts";
import { isTooLong } from "../llm/refusals.ts";
import { withUsableIds } from "../llm/replies.ts";
import { sumOf } from "../llm/types.ts";
import { onAbort } from "../util/async.ts";
import type { Agent } from "./agent.ts";
import { CallStep, mayHoldWriteOnly, type StepParts } from "./call-step.ts";
import { type ChatEvent, emptyRun, type RunResult, type StopReason } from "./events.ts";
import { EXIT_PLAN_MODE, type PlanExit } from "./plan-exit.ts";
import { choiceOf, type OfferParts, readOnlyIn } from "./shortlist.ts";
import type { AgentThread } from "./thread.ts";
import type { PromptState } from "./thread-state.ts";
import { toolOffer } from "./tool-offer.ts";
import { READ_RESULT } from "./truncated-results.ts";

export type AgentParts = StepParts & OfferParts & { model: Model; registry: Registry; planExit: PlanExit };

/** Model, calls, results, model, until it answers or has to stop. */
export async function runAgent(parts: AgentParts, agent: Agent, thread: AgentThread): Promise<RunResult> {
  const { settings, model, registry } = parts;
  const { caller } = agent.origin;
  if (registry.saved) await registry.saved.of(caller).catchUp(registry.scopeOf(caller).view());
  const { transcript, id: runId = randomUUID() } = thread;
  const suspends = thread.onWait === "suspend";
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
    thread.emit(event);
  };
  const unfollow = onAbort(agent.signal, () => stop.abort(agent.signal?.reason));
  const skills = () => {
    const view = agent.skills();
    // No saved skill is read-only, so all callers can share one view, and its search index.
    return thread.onlyReads ? readOnlyIn(view.parts?.shared ?? view) : view;
  };
  let promptState: PromptState | undefined;
  const offer = toolOffer(parts, () => choiceOf(skills(), thread.toolIds), {
    request: () => transcript.request?.content ?? "",
    recent: [...transcript.results().values()].map(({ call }) => call.skill).reverse(),
    helpers() {
      const lacks = (name: string) => !choiceOf(skills(), thread.toolIds).view.find(name);
      const hasCutResult = transcript.entries.some((entry) => entry.role === "tool" && entry.isCut);
      // A subagent reports to its chat's model, which makes the plan.
      const makesPlan = promptState?.isPlanning && agent.origin.subagentId === undefined;
      return [
        ...(hasCutResult && lacks(READ_RESULT) ? [parts.truncatedResults.reader()] : []),
        ...(makesPlan && lacks(EXIT_PLAN_MODE) ? [parts.planExit.view] : []),
      ];
    },
  });
  const result = emptyRun();
  const end = (stopReason: StopReason) => ({ ...result, stopReason });
  const stopped = () => end(signal.reason === timeUp ? "timeout" : "cancelled");

  let budget = settings.historyLength;

  /** What has been streamed of a reply that is not whole yet. */
  let begun = "";
  const onText = (text: string) => {
    begun += text;
    emit({ type: "text", text });
  };

  /** Only the endpoint knows how much its model can read, so the history is halved until it fits. */
  async function complete() {
    const offered = await offer.now();
    const request = {
      model: agent.model,
      options: thread.options,
      deadline: agent.parent?.call.deadline,
      ...offered,
      // Some servers hold every reply to a schema, which would leave the model no way to call a tool.
      ...(offered.tools.length === 0 && { format: thread.format, isClientFormat: true }),
      origin: agent.origin,
      signal,
      onText: thread.streams && !agent.answerFormat ? onText : undefined,
    };
    const instructions = [agent.instructions, ...(thread.instructions ?? []), agent.answerFormat];
    const prompt = [settings.systemPrompt, ...instructions, ...(promptState?.reminders ?? [])];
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
    await transcript.add(
      cutBy && !message.calls ? { ...message, isStopped: true, stopReason: cutBy } : message,
      message.calls?.some((call) => mayHoldWriteOnly(call, offer.viewFor(call.name))),
    );
    result.text = message.content;
    result.usage = sumOf(result.usage, usage);
    emit({ type: "usage", ...usage });
    return message.calls ? undefined : end(cutBy ?? "done");
  }

  try {
    // A run that is resumed by its job is the same run, and has used some of its steps.
    for (let steps = suspends ? transcript.stepsTaken : 0; ; steps++) {
      promptState = await thread.promptState?.();
      const origin = { ...agent.origin, runId, ...(promptState?.isPlanning && { isPlanning: true }) };
      const step = new CallStep(parts, { thread, origin, parent: agent.parent, signal, emit, viewFor: offer.viewFor });
      const calls = await step.run(transcript.openCalls());
      result.calls.push(...calls);
      const job = step.pausedFor;
      if (job && awaitsPerson(job)) return { ...end(job.state), job };
      if (job && suspends && !signal.aborted) return { ...end("waiting"), job };
      if (signal.aborted || job || parts.pipeline.closing) return stopped();
      if (steps >= (agent.maxSteps ?? settings.maxSteps)) return end("max_steps");
      if (calls.length > 0) promptState = await thread.promptState?.();
      await thread.takeMessages?.();
      const answer = await askModel();
      if (answer && !(await thread.takeMessages?.())) return answer;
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
