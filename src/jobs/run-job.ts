import { neededAccountIn } from "../core/call/account.ts";
import { DispatchError, type ErrorInfo } from "../core/call/errors.ts";
import { awaitsPerson, hasEnded, isSuspended, type Job, type JobState, type RunEnd } from "../core/call/job.ts";
import { holdsWriteOnly } from "../core/call/journal.ts";
import type { RunningJob } from "../core/call/mode.ts";
import { isWaiting, toResult } from "../core/call/waiting.ts";
import type { Progress } from "../core/values/types.ts";
import { CipherError } from "../store/cipher.ts";
import type { JobRow } from "../store/tables.ts";
import { messageOf } from "../util/text.ts";
import { waitForAccount } from "./account-waits.ts";
import { dispatchJob, originOf, type RunControl } from "./dispatch-job.ts";
import { awaitingKey, unlessUnreadable } from "./encryption.ts";
import type { JobParts, JobPipeline } from "./parts.ts";
import { MAX_ATTEMPTS, retryFor } from "./retries.ts";
import { admissionOf, cancellationOf, ending, INTERRUPTED, isResumable, type JobHead, type JobInput } from "./row.ts";
import { stopping } from "./workflows/stop.ts";
import { runWorkflow } from "./workflows/workflow-job.ts";

const PROGRESS_MS = 200;

type Changes = Partial<JobRow>;

/**
 * What becomes of a job whose run was cut off. Only one that is read-only or idempotent is safe to run again. One that is
 * made of steps has a journal that says, for each step, whether it is.
 */
export const afterInterruption = (job: JobHead): Changes =>
  job.workflow_phase || ((job.read_only || job.idempotent) && !job.cancel_requested && job.attempts < MAX_ATTEMPTS)
    ? { state: "queued" }
    : ending("interrupted", "INTERRUPTED", INTERRUPTED);

function afterFailure(job: JobHead, error: ErrorInfo, isClosing: boolean): Changes {
  if (error.code === "CANCELLED" && isClosing) return afterInterruption(job);
  return { state: error.code === "CANCELLED" ? "cancelled" : "failed", error: JSON.stringify(error) };
}

const CANCELLED_WAITING = ending("cancelled", "CANCELLED", "The job was cancelled as it began to wait.");

function suspension(
  job: Job,
  input: JobInput,
  suspended: Required<RunningJob>["suspended"],
  patienceMs: number,
): Changes {
  return {
    state: job.state as JobState,
    input: JSON.stringify({ ...input, journal: suspended.journal }),
    question: job.question ? JSON.stringify(job.question) : null,
    waits_for: job.waitsFor ?? null,
    // A wait for another job ends with that job, which has a limit of its own.
    expires_at: awaitsPerson(job) ? Date.now() + patienceMs : null,
    unavailable_since: null,
    ...(suspended.hasActed && { has_acted: 1 }),
    ...(holdsWriteOnly(suspended.journal) && { is_encrypted: 1 }),
  };
}

async function runCall(parts: JobParts, pipeline: JobPipeline, job: JobHead, control: RunControl): Promise<Changes> {
  const { targets, rights, settings } = parts;
  const { signal, onProgress, releaseSlot } = control;
  const input = await control.input.catch(unlessUnreadable);
  // A reload may have come since the job was claimed.
  const target = targets.toRun(job);
  if (signal.aborted || job.cancel_requested) return cancellationOf(job);
  if (!input || target instanceof DispatchError || target.skill.code.steps) return { state: "queued" };

  const caller = await rights.refresh(input.caller, admissionOf(job)).catch(messageOf);
  if (typeof caller === "string") return ending("failed", "FORBIDDEN", `${caller} The job did not run.`);
  const origin = { ...originOf(input), caller, approved: input.approved || job.decision !== null };
  const { outcome, running } = await dispatchJob(
    parts,
    pipeline,
    { job, input, target, releaseSlot },
    { origin, signal, onProgress },
  );
  if (isWaiting(outcome) && running.suspended) {
    const changes = suspension(outcome.job, input, running.suspended, settings.approvalSeconds * 1000);
    return signal.aborted ? { ...changes, ...CANCELLED_WAITING } : changes;
  }
  const result = toResult(outcome);
  if (result.ok) return { state: "succeeded", result: JSON.stringify(result.result) };
  if (signal.aborted) return { state: "cancelled", error: JSON.stringify(result.error) };
  if (running.mayHaveActed) return afterFailure(job, result.error, pipeline.isClosing());
  const account = neededAccountIn(result.error);
  if (account)
    return {
      ...waitForAccount(account, job.updated_at),
      state: "awaiting_authorization",
      expires_at: Date.now() + settings.approvalSeconds * 1000,
      attempts: job.attempts - 1,
    };
  const isCutOff = pipeline.isClosing() && ["CANCELLED", "OVERLOADED"].includes(result.error.code);
  const retry = isCutOff ? {} : retryFor(job, result.error, target.isUnchanged, settings.replicaWaitSeconds * 1000);
  // Only a try that may have brought its process down counts.
  return retry ? { ...retry, state: "queued", attempts: job.attempts - 1 } : afterFailure(job, result.error, false);
}

function runEndOf(
  { id, skill, version, owner, workflow_phase }: JobHead,
  { state = "running", error }: Changes,
): RunEnd {
  const isStopped = workflow_phase !== "" && ["denied", "cancelled", "expired"].includes(state);
  const failure: ErrorInfo | undefined = error ? JSON.parse(error) : undefined;
  const outcome = isStopped ? state : (failure?.code ?? "ok");
  return { id, skill, version: version ?? undefined, caller: owner, state, outcome };
}

/** Runs a job that this process has claimed, and stores what became of it. */
export async function runJob(parts: JobParts, pipeline: JobPipeline, job: JobHead, control: RunControl): Promise<void> {
  const { table, store, steps } = parts;
  let progress: string | undefined;
  let timer: NodeJS.Timeout | undefined;
  const storeProgress = async () => {
    await table.change(job, { progress }).catch(() => {});
    timer = undefined;
  };
  const onProgress = (latest: Progress) => {
    control.onProgress?.(latest);
    progress = JSON.stringify(latest);
    timer ??= setTimeout(storeProgress, PROGRESS_MS);
  };
  const run = job.workflow_phase ? runWorkflow : runCall;
  const changes = await run(parts, pipeline, job, { ...control, onProgress }).catch((error) => {
    if (!(error instanceof CipherError)) throw error;
    onProgress({ done: 0, message: error.message });
    return awaitingKey(job);
  });
  clearTimeout(timer);
  // Before it is stored, so that the call is logged even while the database is down.
  parts.runEnds.emit(runEndOf(job, changes));
  await store.persist(async () => {
    const changed = await table.change(job, { ...changes, progress });
    // A cancellation that was asked for as the run ended has nobody else to act on it.
    if (changed?.cancel_requested && isSuspended(changed))
      await table.change(changed, stopping(changed.workflow_phase, CANCELLED_WAITING), { event: "cancelled" });
    if (changed?.workflow_phase && hasEnded(changed) && !isResumable(changed)) await steps.eraseInputs(job.id);
    if (changed) return;
    // A process that was wrongly taken for dead still knows the true outcome.
    if (changes.result) await table.change({ ...job, state: "interrupted" }, { ...changes, error: null });
  });
}
