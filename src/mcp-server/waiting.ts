import { DispatchError } from "../core/call/errors.ts";
import { awaitsPerson, hasEnded, type Job } from "../core/call/job.ts";
import {
  accountWaitError,
  approvalWaitError,
  describeEarlierCalls,
  describeStepWait,
  isWaiting,
  type Outcome,
  toResult,
} from "../core/call/waiting.ts";
import type { JsonSchema } from "../schema/walk.ts";
import type { JsonObject } from "../util/json.ts";
import { askedAt, inputRequestsOf } from "./elicitation.ts";
import { HelperTools, MAX_WAIT_SECONDS, SHORT_WAIT_SECONDS, WAIT_FOR_JOB, type WaitRequest } from "./helper-tools.ts";
import { OwnJobs } from "./own-jobs.ts";
import type { Peer } from "./peer.ts";
import { statusMessageOf, taskOf } from "./task.ts";
import { type ToolResult, toolResult } from "./tool-result.ts";

/** What a `tools/call` answers with: a result, a task, or a question for the user. */
export type ToolAnswer = ToolResult | (JsonObject & { resultType: "task" | "input_required" });

/** What a model should do about a job that has not ended. */
function adviceOn(job: Job, blocker: Job | undefined, hasWaitTool: boolean): DispatchError {
  const { id, skill, state, question } = job;
  const next = (args: object, what: string) =>
    hasWaitTool
      ? `call ${WAIT_FOR_JOB} with ${JSON.stringify({ id, ...args, poll: true })} to get its result`
      : `leave it to ${what}`;
  const place = describeStepWait(job);
  const once = `Do not call "${skill}" again for this.`;
  if (state === "awaiting_input") {
    const options = question?.options?.length ? ` (${question.options.join(" / ")})` : "";
    const step = next({ question: askedAt(job), answer: "…" }, "them to answer the job in the console");
    const message = `${place}A person must answer job ${id} first: ${question?.question}${options}\nAsk the user, then ${step}. ${once}`;
    return new DispatchError("INPUT_REQUIRED", message);
  }
  const step = `Tell the user, then ${next({}, "them to look up the job in the console")}. ${once}`;
  const account = job.account ?? blocker?.account;
  if (account) return accountWaitError(job, account, step);
  if (blocker) return new DispatchError("WAITING", `${place}Job ${id} is held up. ${statusMessageOf(blocker)} ${step}`);
  if (state === "waiting" && place) return new DispatchError("WAITING", `${place}It goes on as job ${id}. ${step}`);
  if (state !== "awaiting_approval") return new DispatchError("CONFLICT", `Job ${id} is still ${state}. ${step}`);
  return approvalWaitError(job, step);
}

/**
 * Responds with a job that has not ended: as a task or a form if the client supports it, and otherwise as an error with
 * advice. `outcome` is the call's own, if any.
 */
export async function respondWithOpenJob(peer: Peer, job: Job, outcome?: Outcome): Promise<ToolAnswer> {
  // A task or a form would end with the inner call's result, as if it were that of the call that stopped.
  const stop = outcome && isWaiting(outcome) ? outcome.stop : undefined;
  const asks = job.state === "awaiting_input";
  if (!stop && peer.supportsTasks && (!asks || peer.supportsElicitation))
    return { resultType: "task", ...(await taskOf(job, peer)) };
  if (!stop && asks && peer.supportsElicitation)
    return {
      resultType: "input_required",
      inputRequests: inputRequestsOf(job),
      requestState: `${job.id}@${askedAt(job)}`,
    };
  const hasWaitTool = HelperTools.of(peer.service, peer.scope).need(WAIT_FOR_JOB);
  const error = adviceOn(job, await new OwnJobs(peer).blockerOf(job), hasWaitTool).toJSON();
  if (outcome && stop)
    error.message += ` "${outcome.skill}" has stopped at that call and will not go on. Calling it again repeats what it did before.${describeEarlierCalls(stop.earlierCalls)}`;
  return toolResult(peer, {
    skill: job.skill,
    callId: job.id,
    ...(outcome && toResult(outcome)),
    ok: false,
    error,
    job,
  });
}

const answerFor = (peer: Peer, job: Job, returns?: JsonSchema) =>
  hasEnded(job) ? new OwnJobs(peer).resultOf(job, returns) : respondWithOpenJob(peer, job);

/** No request says when its client will give up. One that shows forms or follows tasks is made to wait for people. */
const longestWaitFor = ({ isUnnamedPython, supportsElicitation, supportsTasks }: Peer) =>
  isUnnamedPython && !supportsElicitation && !supportsTasks ? SHORT_WAIT_SECONDS : MAX_WAIT_SECONDS;

/** The `wait_for_job` tool. An answer names its question, so that a repeated call does not answer the next one. */
export async function waitForJob(
  peer: Peer,
  { id, question, answer, seconds, poll }: WaitRequest,
  signal?: AbortSignal,
): Promise<ToolAnswer> {
  const jobs = new OwnJobs(peer);
  let job = await jobs.get(id);
  if (answer && job.state === "awaiting_input" && question === askedAt(job)) job = await jobs.answer(job, answer);
  job = await jobs.wait(job, Math.min(seconds, longestWaitFor(peer)) * 1000, signal);
  const reply = await answerFor(peer, job);
  // Some frameworks end a run at a tool's second error in a row.
  return poll && !hasEnded(job) && "isError" in reply ? { ...reply, isError: false } : reply;
}

/** Resumes a call with the answer to a question. `state` grants no access: the job must belong to the caller. */
export async function resume(
  peer: Peer,
  state: string,
  responses: unknown,
  returns?: JsonSchema,
  signal?: AbortSignal,
) {
  const id = /^([\w-]+)@\d+$/.exec(state)?.[1];
  if (!id) throw new DispatchError("INVALID_REQUEST", "This requestState is not one of ours. Make the call anew.");
  const jobs = new OwnJobs(peer);
  const job = await jobs.wait(
    await jobs.applyResponses(await jobs.get(id), responses),
    MAX_WAIT_SECONDS * 1000,
    signal,
  );
  const isAbandoned = signal?.aborted && !hasEnded(job) && !awaitsPerson(job) && !peer.service.jobs.closing;
  return answerFor(peer, isAbandoned ? await jobs.cancel(job) : job, returns);
}
