import { listed, STEPS_THAT_RAN } from "../workflow/step-report.ts";
import { howToConnect, type NeededAccount } from "./account.ts";
import type { CallResult, ResultBase } from "./call-result.ts";
import { DispatchError } from "./errors.ts";
import type { Job } from "./job.ts";

/** A call that ended at an inner call which has to wait. The inner call's job goes on, and the outer call does not. */
export interface Stop {
  /** It may have changed something before it stopped. */
  hasActed: boolean;
  /** Its calls with side effects, as its caller may see them. */
  earlierCalls?: string[];
}

/** A call that is neither done nor failed. `job` is what it has become or, with `stop`, what it stopped at. */
export interface Waiting extends ResultBase {
  ok?: undefined;
  job: Job;
  stop?: Stop;
}

/** How a call leaves the pipeline: done, failed or waiting. */
export type Outcome = CallResult | Waiting;

export const isWaiting = (outcome: Outcome): outcome is Waiting => outcome.ok === undefined;

/** The error codes that callers see in place of a waiting outcome. */
export const WAITING_CODES: readonly string[] = ["APPROVAL_REQUIRED", "INPUT_REQUIRED", "WAITING"];

const MAX_LISTED_CALLS = 30;

/** Empty if there were none. */
export function describeEarlierCalls(calls: string[] = []): string {
  if (calls.length === 0) return "";
  const omitted = calls.length - MAX_LISTED_CALLS;
  const lines = [...calls.slice(-MAX_LISTED_CALLS), ...(omitted > 0 ? [`and, before those, ${omitted} more`] : [])];
  return `\nBefore that it made these calls, which must not be made again:\n- ${lines.join("\n- ")}`;
}

/** For a job that waits at one of its steps, and so has begun. */
export function describeStepWait({ skill, waitsAt, steps = [], isUndoing }: Job): string {
  if (isUndoing) return `"${skill}" has failed or been stopped, and its steps are being undone. `;
  if (!waitsAt) return "";
  const signal = waitsAt.signal === undefined ? "" : ` for the signal ${JSON.stringify(waitsAt.signal)}`;
  const ran = steps.filter(({ state }) => state === "succeeded").map(({ id }) => id);
  return `"${skill}" waits at step "${waitsAt.step}"${signal}.${listed(STEPS_THAT_RAN, ran)} `;
}

/** Here and below, `advice` says what to do meanwhile. */
export function approvalWaitError(job: Job, advice: string): DispatchError {
  const place = describeStepWait(job);
  const start = place ? `${place}A` : `"${job.skill}" has not run: a`;
  return new DispatchError(
    "APPROVAL_REQUIRED",
    `${start} person must approve job ${job.id}, which then runs by itself. ${advice}`,
  );
}

export function accountWaitError(job: Job, account: NeededAccount, advice: string): DispatchError {
  const { name, url } = account;
  const need = `Job ${job.id} needs an account for "${name}", and goes on by itself once that is connected ${howToConnect(account)}.`;
  const message = `${describeStepWait(job)}${need} ${advice}`;
  return new DispatchError("AUTHORIZATION_REQUIRED", message, { account: name, ...(url && { url }) });
}

/**
 * An inner call's question may quote its private arguments, which the outer call cannot redact when it logs or stores
 * this error. So that question is left to the job.
 */
export function reasonFor(job: Job, isInner = job.waitsAt !== undefined): DispatchError {
  const { id, skill, state, question, account, waitsFor } = job;
  const place = describeStepWait(job);
  if (account) return accountWaitError(job, account, "Do not call it again.");
  if (state === "awaiting_input") {
    const asked = isInner ? ". That job has the question." : `: ${question?.question}`;
    return new DispatchError("INPUT_REQUIRED", `${place}A person must answer job ${id} first${asked}`);
  }
  if (state === "awaiting_approval") return approvalWaitError(job, "Do not call it again.");
  const cause = waitsFor ? `, once job ${waitsFor} has ended` : "";
  return new DispatchError(
    "WAITING",
    `${place ? `${place}It` : `"${skill}"`} goes on by itself as job ${id}${cause}. Do not call it again.`,
  );
}

export function waitingError({ skill, job, stop }: Waiting): DispatchError {
  if (!stop) return reasonFor(job);
  const reason = reasonFor(job, true);
  const stopped = `"${skill}" has stopped at its call of "${job.skill}", and will not go on.`;
  // APPROVAL_REQUIRED would promise that nothing has been done.
  const code = stop.hasActed ? "SKILL_ERROR" : reason.code;
  return new DispatchError(code, `${stopped} ${reason.message}${describeEarlierCalls(stop.earlierCalls)}`);
}

/** An outcome as callers get it. They have only `ok` and `error`, so waiting is an error that comes with its job. */
export function toResult(outcome: Outcome): CallResult {
  if (!isWaiting(outcome)) return outcome;
  const { skill, callId, stop: _, ...tags } = outcome;
  return {
    ok: false as const,
    skill,
    callId,
    error: waitingError(outcome).toJSON(),
    ...(tags as Pick<Waiting, "job">),
  };
}
