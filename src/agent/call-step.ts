import type { Call, CallRequest, RunningJob } from "../core/call/call.ts";
import type { CallResult } from "../core/call/call-result.ts";
import { outcomeOf } from "../core/call/call-result.ts";
import { awaitsPerson, hasEnded, type Job } from "../core/call/job.ts";
import type { Caller } from "../core/call/origin.ts";
import type { ChatCall } from "../core/call/thread.ts";
import { mayOverlap } from "../core/registry/reach.ts";
import type { View } from "../core/registry/view.ts";
import { blocksOf } from "../core/values/content.ts";
import { wholeText } from "../core/values/render.ts";
import { redacted } from "../core/values/secrets.ts";
import type { Jobs } from "../jobs/jobs.ts";
import { INTERRUPTED } from "../jobs/row.ts";
import { argumentsOf } from "../llm/replies.ts";
import type { ToolCall } from "../llm/types.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import type { Settings } from "../settings/settings.ts";
import type { Json } from "../util/json.ts";
import { mapWithBarriers } from "../util/parallel.ts";
import { earlierCallsIn } from "./chosen-calls.ts";
import type { CutResults } from "./cut-results.ts";
import type { ChatEvent } from "./events.ts";
import { isWaiting, type ToolEntry, type Transcript } from "./transcript.ts";

/** A larger result is kept in a thread as the text that the model saw. */
const MAX_KEPT_RESULT_LENGTH = 200_000;
const JOB_WAIT_MS = 30_000;

export interface StepParts {
  pipeline: Pipeline;
  settings: Settings;
  jobs: Jobs;
  cutResults: CutResults;
}

export interface StepContext {
  transcript: Transcript;
  request: Pick<CallRequest, "origin" | "parent" | "isDelegated"> & { signal: AbortSignal };
  viewFor(name: string): View;
  emit(event: ChatEvent): void;
  /** Stay while a call waits for a person. Otherwise the run stops there, and can be resumed. */
  waits: boolean;
  /** Stop at a call of this run's own even so. A nested agent, which could not be resumed, still waits. */
  pauses?: boolean;
}

/** What a call has come to, now that its job has ended. An agent's job may be that of the one call at which it stopped. */
export function outcomeAfter(call: CallResult, job: Job): CallResult {
  const { skill, callId } = call;
  const outcome = outcomeOf(job);
  if (job.skill === skill) return outcome;
  const message = `"${skill}" stopped at its call of "${job.skill}", and did nothing after that. Calling it again repeats what it did before. That call has since given: ${wholeText(outcome)}${earlierCallsIn(call)}`;
  return { ok: false, skill, callId, error: { code: "SKILL_ERROR", message } };
}

export const runningJobOf = (call: Call | undefined): RunningJob | undefined =>
  call && (call.request.job ?? runningJobOf(call.request.parent));

/** `view` is what the model may call. */
export async function resultEntry(
  { settings, cutResults }: StepParts,
  call: ChatCall,
  caller: Caller,
  view: View,
): Promise<ToolEntry> {
  const skill = view.skill(call.skill);
  const [text, limit] = [wholeText(call, skill), cutResults.limitFor(skill)];
  const isCut = text.length > limit;
  const content = isCut ? await cutResults.cut(caller, view, call.callId, text, limit) : text;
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
  /** Set once a call waits for a person and the run has to stop. */
  pausedFor?: Job;

  constructor(
    private readonly parts: StepParts,
    private readonly context: StepContext,
  ) {}

  async run(calls: ToolCall[]): Promise<ChatCall[]> {
    const overlaps = ({ name }: ToolCall) => mayOverlap(this.context.viewFor(name).lookup(name)?.family);
    const made = await mapWithBarriers(calls, overlaps, async (call) =>
      this.pausedFor ? [] : [await this.#run(call)],
    );
    return made.flat();
  }

  async #run(toolCall: ToolCall): Promise<ChatCall> {
    const { transcript, request, viewFor, emit } = this.context;
    const { id, name } = toolCall;
    const args: Json = redacted(
      argumentsOf(toolCall),
      viewFor(name).skill(name)?.writeOnly ?? new Set(),
      (text) => text,
    );
    const note = async (outcome: CallResult) => {
      await transcript.add(
        await resultEntry(this.parts, { ...outcome, id, args }, request.origin.caller, viewFor(name)),
      );
      return { ...outcome, id, args };
    };
    let call = transcript.results().get(id)?.call;
    if (!call) {
      emit({ type: "call", id, skill: name, args });
      // What the thread says if the process dies before there is a result.
      await note({ ok: false, skill: name, callId: "", error: { code: "INTERRUPTED", message: INTERRUPTED } });
      const outcome = await this.parts.pipeline.call(name, toolCall.arguments, {
        ...request,
        view: viewFor(name),
        repair: true,
        onProgress: (progress) => emit({ type: "progress", id, ...progress }),
        onPause: this.context.waits ? (job) => emit({ type: "paused", id, job }) : undefined,
      });
      call = await note(outcome);
    }
    if (call.job && isWaiting(call)) {
      const takePlace = runningJobOf(request.parent)?.standAside();
      const job = await this.#follow(id, call.job, call.callId).finally(takePlace);
      if (!hasEnded(job)) {
        this.pausedFor = job;
        return { ...call, job };
      }
      call = await note(outcomeAfter(call, job));
    }
    emit({ type: "result", ...call });
    return call;
  }

  /** Follows a job until it has ended, or the run can wait no longer. */
  async #follow(id: string, { id: jobId }: Job, callId: string): Promise<Job> {
    const { request, emit, waits, pauses } = this.context;
    const { jobs } = this.parts;
    let job = await jobs.get(request.origin.caller, jobId);
    let announced = "";
    while (!hasEnded(job) && !request.signal.aborted && !jobs.closing) {
      if (awaitsPerson(job) && announced !== job.updatedAt) emit({ type: "paused", id, job });
      if (awaitsPerson(job) && (pauses || !waits)) break;
      announced = job.updatedAt;
      job = await jobs.get(request.origin.caller, jobId, { waitMs: JOB_WAIT_MS, signal: request.signal });
    }
    // One that still waits for a person is left for a thread to resume, and an agent that was called as a skill has none.
    const hasNoThread = request.parent?.skill.code.agent && !request.parent.request.converse;
    // A job with another id was waiting already, for an earlier call.
    const isAbandoned = hasNoThread && jobId === callId;
    const mustStop = request.signal.aborted && !hasEnded(job) && (isAbandoned || !awaitsPerson(job));
    return mustStop
      ? jobs.cancel(request.origin.caller, jobId).catch(() => jobs.get(request.origin.caller, jobId))
      : job;
  }
}
