import type { Parent } from "../core/call/call.ts";
import type { CallResult } from "../core/call/call-result.ts";
import { resultOfJob } from "../core/call/call-result.ts";
import { awaitsPerson, hasEnded, type Job } from "../core/call/job.ts";
import type { Caller, Origin } from "../core/call/origin.ts";
import type { ChatCall } from "../core/call/thread.ts";
import { describeEarlierCalls, isWaiting, type Outcome, toResult } from "../core/call/waiting.ts";
import { lettersOf, namesPrivateParameter, programWords, wordsIn } from "../core/registry/private-in-program.ts";
import { canRunInParallel } from "../core/registry/reach.ts";
import type { Skill } from "../core/registry/skill.ts";
import type { View } from "../core/registry/view.ts";
import { blocksOf } from "../core/values/content.ts";
import { fullText } from "../core/values/render.ts";
import { redacted } from "../core/values/secrets.ts";
import type { Jobs } from "../jobs/jobs.ts";
import { INTERRUPTED } from "../jobs/row.ts";
import { argumentsOf } from "../llm/replies.ts";
import type { ToolCall } from "../llm/types.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import type { Settings } from "../settings/settings.ts";
import type { Json } from "../util/json.ts";
import { mapWithBarriers } from "../util/parallel.ts";
import type { ChatEvent } from "./events.ts";
import { awaitsEvent, followJob, releaseSlotOf } from "./follow-job.ts";
import type { AgentThread } from "./thread.ts";
import { isPending, type ToolEntry } from "./transcript.ts";
import type { TruncatedResults } from "./truncated-results.ts";

/** A larger result is kept in a thread as the text that the model saw. */
const MAX_KEPT_RESULT_LENGTH = 200_000;

export interface StepParts {
  pipeline: Pipeline;
  settings: Settings;
  jobs: Jobs;
  truncatedResults: TruncatedResults;
}

export interface StepContext {
  thread: AgentThread;
  origin: Origin;
  parent?: Parent;
  signal: AbortSignal;
  viewFor(name: string): View;
  emit(event: ChatEvent): void;
}

/** What a call has come to, now that its job has ended. That may be the job of an inner call at which it stopped. */
export function resultAfter({ call, stop }: Pick<ToolEntry, "call" | "stop">, job: Job): CallResult {
  const { skill, callId } = call;
  const result = resultOfJob(job);
  if (job.skill === skill) return result;
  const message = `"${skill}" stopped at its call of "${job.skill}", and did nothing after that. Calling it again repeats what it did before. That call has since given: ${fullText(result)}${describeEarlierCalls(stop?.earlierCalls)}`;
  return { ok: false, skill, callId, error: { code: "SKILL_ERROR", message } };
}

/** It goes by the text, since a model's call may be malformed or misspelt, and is stored as it wrote it. */
export function mayHoldWriteOnly(call: ToolCall, view: View): boolean {
  const [args, family] = [argumentsOf(call), view.lookup(call.name)?.family];
  if (!family) return namesPrivateParameter(wordsIn(args), view, "writeOnly");
  const isWritten = (name: string) => lettersOf(JSON.stringify(args)).includes(lettersOf(name));
  const holdsOne = (skill: Skill) =>
    [...skill.writeOnly].some(isWritten) || namesPrivateParameter(programWords(skill, args), view, "writeOnly");
  return family.versions.some(holdsOne);
}

/** `view` is what the model may call. */
export async function resultEntry(
  { settings, truncatedResults }: StepParts,
  call: ChatCall,
  caller: Caller,
  view: View,
): Promise<ToolEntry> {
  const skill = view.skill(call.skill);
  const [text, limit] = [fullText(call, skill), truncatedResults.limitFor(skill)];
  const isCut = text.length > limit;
  const content = isCut ? await truncatedResults.cut(caller, view, call.callId, text, limit) : text;
  const blocks = (call.ok && settings.llmImages && blocksOf(call.result)) || [];
  const images = blocks
    .filter(({ type }) => type === "image")
    .map(({ mimeType, data }) => `data:${mimeType};base64,${data}`);
  const isHuge = call.ok && JSON.stringify(call.result).length > MAX_KEPT_RESULT_LENGTH;
  const kept = isHuge ? { ...call, result: content, job: undefined } : call;
  return {
    role: "tool",
    callId: call.id,
    content,
    call: kept,
    ...(isCut && { isCut }),
    ...(images.length > 0 && { images }),
  };
}

/** Runs the calls of one message: read-only ones together, any other alone. Results keep the model's order. */
export class CallStep {
  /** Set once a call waits and the run has to stop. */
  pausedFor?: Job;

  constructor(
    private readonly parts: StepParts,
    private readonly context: StepContext,
  ) {}

  async run(calls: ToolCall[]): Promise<ChatCall[]> {
    const overlaps = ({ name }: ToolCall) => canRunInParallel(this.context.viewFor(name).lookup(name)?.family);
    const made = await mapWithBarriers(calls, overlaps, async (call) =>
      this.pausedFor ? [] : [await this.#run(call)],
    );
    return made.flat();
  }

  async #run(toolCall: ToolCall): Promise<ChatCall> {
    const { thread, origin, viewFor, emit } = this.context;
    const { id, name } = toolCall;
    const args: Json = redacted(
      argumentsOf(toolCall),
      viewFor(name).skill(name)?.writeOnly ?? new Set(),
      (text) => text,
    );
    const note = async (outcome: Outcome) => {
      const call = { ...toResult(outcome), id, args };
      const stop = isWaiting(outcome) ? outcome.stop : undefined;
      const entry = await resultEntry(this.parts, call, origin.caller, viewFor(name));
      // The entry is a copy of the job, whose question or result may repeat a value that no model wrote.
      await thread.transcript.add({ ...entry, stop }, call.job && (await this.parts.jobs.isEncrypted(call.job.id)));
      return { call, stop };
    };
    let noted: Pick<ToolEntry, "call" | "stop"> | undefined = thread.transcript.results().get(id);
    if (!noted) {
      emit({ type: "call", id, skill: name, args });
      // What the thread says if the process dies before there is a result.
      await note({ ok: false, skill: name, callId: "", error: { code: "INTERRUPTED", message: INTERRUPTED } });
      noted = await note(await this.#dispatch(toolCall));
    }
    if (isPending(noted.call)) {
      const { job, goesOnAlone } = await this.#waitFor(noted.call);
      if (hasEnded(job)) noted = await note(resultAfter(noted, job));
      else if (goesOnAlone)
        noted = await note({ skill: noted.call.skill, callId: noted.call.callId, job, stop: noted.stop });
      else {
        this.pausedFor = job;
        return { ...noted.call, job };
      }
    }
    emit({ type: "result", ...noted.call });
    return noted.call;
  }

  #dispatch({ id, name, arguments: args }: ToolCall): Promise<Outcome> {
    const { thread, origin, parent, signal, viewFor, emit } = this.context;
    return this.parts.pipeline.dispatch(name, args, {
      origin,
      signal,
      view: viewFor(name),
      author: "model",
      parent: parent && { ...parent, suspends: thread.onWait === "suspend" },
      onProgress: (progress) => emit({ type: "progress", id, ...progress }),
      onPause: thread.onWait === "stop" ? undefined : (job) => emit({ type: "paused", id, job }),
    });
  }

  /** Gives the call's job if that has ended or goes on without this run, and otherwise the job at which the run stops. */
  async #waitFor({ id, callId, job: known }: ChatCall): Promise<{ job: Job; goesOnAlone?: boolean }> {
    const { thread, origin, parent, signal, emit } = this.context;
    const { jobs } = this.parts;
    const caller = { ...origin.caller, seesInner: true };
    const jobId = (known as Job).id;
    if (thread.onWait === "suspend" && !signal.aborted) return { job: await jobs.get(caller, jobId) };

    const onPerson = (job: Job) => {
      emit({ type: "paused", id, job });
      return thread.onWait === "stay";
    };
    const takeSlot = releaseSlotOf(parent?.call);
    const { job, blocker } = await followJob(jobs, jobId, { caller, signal, onPerson }).finally(takeSlot);
    // It may outlast any turn, so the model is told where it stands, as a direct caller is.
    if (awaitsEvent(blocker) && !signal.aborted) return { job, goesOnAlone: true };
    // No later run can take it up. A job with another id was waiting already, for an earlier call.
    const isAbandoned = !thread.isStored && jobId === callId;
    if (!signal.aborted || hasEnded(job) || (awaitsPerson(blocker) && !isAbandoned)) return { job: blocker };
    return { job: await jobs.cancel(caller, jobId).catch(() => jobs.get(caller, jobId)) };
  }
}
