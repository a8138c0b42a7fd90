import type { CallRequest, RunningJob } from "../core/call/call.ts";
import { DispatchError, type ErrorInfo } from "../core/call/errors.ts";
import { awaitsPerson, isSuspended, type Job, type JobState } from "../core/call/job.ts";
import type { Origin } from "../core/call/origin.ts";
import { isWaiting, toResult } from "../core/call/waiting.ts";
import { View } from "../core/registry/view.ts";
import type { Progress } from "../core/values/types.ts";
import type { JobRow } from "../store/tables.ts";
import { messageOf } from "../util/text.ts";
import type { JobParts, JobPipeline } from "./parts.ts";
import {
  admissionOf,
  cancellationOf,
  ending,
  INTERRUPTED,
  type JobHead,
  type JobInput,
  jobOf,
  NO_VALUES,
} from "./row.ts";
import type { Target } from "./targets.ts";

const PROGRESS_MS = 200;
const [MIN_BACKOFF_MS, MAX_BACKOFF_MS] = [500, 15_000];
/** A job that brings its process down must not do so for ever. */
const MAX_ATTEMPTS = 10;

type Changes = Partial<JobRow>;
type Control = Pick<RunningJob, "releaseSlot"> & { signal: AbortSignal; input: Promise<JobInput | undefined> };

/** What becomes of a job whose run was cut off. Only one that is read-only or idempotent is safe to run again. */
export const afterInterruption = (job: JobHead): Changes =>
  (job.read_only || job.idempotent) && !job.cancel_requested && job.attempts < MAX_ATTEMPTS
    ? { state: "queued" }
    : ending("interrupted", "INTERRUPTED", INTERRUPTED);

/** The job's own skill, and for a nested agent, no more than its caller saw. */
function viewFor({ skill, layer }: Target, seen: View): View {
  const family = layer.find(skill.record.name);
  return !family || seen.find(family.name) === family ? seen : new View([...seen.families, family]);
}

/** While what it needs is down or busy, a job tries again at growing intervals, for `waitMs` in all. */
function afterOutage(job: JobHead, { retryAfterSeconds = 0 }: ErrorInfo, waitMs: number): Changes | undefined {
  const now = Date.now();
  const since = job.unavailable_since ?? now;
  const [earliest, latest] = [now + retryAfterSeconds * 1000, since + waitMs];
  if (earliest > latest) return undefined;
  const backoffMs = Math.min(Math.max((now - since) / 2, MIN_BACKOFF_MS), MAX_BACKOFF_MS);
  return { unavailable_since: since, run_at: Math.max(earliest, Math.min(now + backoffMs, latest)) };
}

/** For a job that failed with nothing done. Undefined unless it may run later, or in another process. */
function retryFor(job: JobHead, error: ErrorInfo, target: Target, waitMs: number): Changes | undefined {
  const { code, retryAfterSeconds } = error;
  // A hook may refuse at once, and the job would then go round as fast as the database allows.
  const run_at = Date.now() + MIN_BACKOFF_MS;
  if (code === "OVERLOADED") return { run_at };
  if (code === "SKILL_UNAVAILABLE" || retryAfterSeconds !== undefined) return afterOutage(job, error, waitMs);
  if (target.isUnchanged || !["INVALID_ARGS", "CONFLICT"].includes(code)) return undefined;
  return { run_at, admission: JSON.stringify({ ...admissionOf(job), isPinned: true }) };
}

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
  };
}

async function callFor(
  { targets, registry, rights, settings }: JobParts,
  pipeline: JobPipeline,
  job: JobHead,
  { input: reading, signal, releaseSlot, onProgress }: Control & Pick<CallRequest, "onProgress">,
): Promise<Changes> {
  const input = await reading;
  // A reload may have come since the job was claimed.
  const target = targets.toRun(job);
  if (signal.aborted || job.cancel_requested) return cancellationOf(job);
  if (!input || target instanceof DispatchError) return { state: "queued" };

  const { args, toolIds, journal, inherited, ...stored } = input;
  const running: RunningJob = {
    id: job.id,
    describe: () => jobOf({ ...job, ...NO_VALUES }),
    admission: admissionOf(job),
    journal,
    inherited,
    isBound: target.isUnchanged,
    releaseSlot,
  };
  const caller = await rights.refresh(stored.caller, running.admission).catch(messageOf);
  if (typeof caller === "string") return ending("failed", "FORBIDDEN", `${caller} The job did not run.`);
  const origin: Origin = { ...stored, caller, approved: stored.approved || job.decision !== null };
  const dispatched = await pipeline.dispatch(target.skill.id, args, {
    origin,
    view: viewFor(target, registry.scopeOf(origin.caller).view().narrow(toolIds)),
    signal,
    onProgress,
    mode: { kind: "job", job: running },
    timeoutMs: settings.jobTimeoutMs,
  });
  if (isWaiting(dispatched) && running.suspended) {
    const changes = suspension(dispatched.job, input, running.suspended, settings.approvalSeconds * 1000);
    return signal.aborted ? { ...changes, ...CANCELLED_WAITING } : changes;
  }
  const outcome = toResult(dispatched);
  if (outcome.ok) return { state: "succeeded", result: JSON.stringify(outcome.result) };
  if (signal.aborted) return { state: "cancelled", error: JSON.stringify(outcome.error) };
  if (running.mayHaveActed) return afterFailure(job, outcome.error, pipeline.closing);
  const isCutOff = pipeline.closing && ["CANCELLED", "OVERLOADED"].includes(outcome.error.code);
  const retry = isCutOff ? {} : retryFor(job, outcome.error, target, settings.replicaWaitSeconds * 1000);
  // Only a try that may have brought its process down counts.
  return retry ? { ...retry, state: "queued", attempts: job.attempts - 1 } : afterFailure(job, outcome.error, false);
}

/** Runs a job that this process has claimed, and stores what became of it. */
export async function runJob(parts: JobParts, pipeline: JobPipeline, job: JobHead, control: Control): Promise<void> {
  const { table, store } = parts;
  let progress: string | undefined;
  let timer: NodeJS.Timeout | undefined;
  const storeProgress = async () => {
    await table.change(job, { progress }).catch(() => {});
    timer = undefined;
  };
  const onProgress = (latest: Progress) => {
    progress = JSON.stringify(latest);
    timer ??= setTimeout(storeProgress, PROGRESS_MS);
  };
  const changes = await callFor(parts, pipeline, job, { ...control, onProgress });
  clearTimeout(timer);
  await store.persist(async () => {
    const changed = await table.change(job, { ...changes, progress });
    // A cancellation that was asked for as the run ended has nobody else to act on it.
    if (changed?.cancel_requested && isSuspended(changed)) await table.change(changed, CANCELLED_WAITING);
    if (changed) return;
    // A process that was wrongly taken for dead still knows the true outcome.
    if (changes.result) await table.change({ ...job, state: "interrupted" }, { ...changes, error: null });
  });
}
