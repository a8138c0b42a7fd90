import type { Call } from "../core/call/call.ts";
import { awaitsPerson, hasEnded, type Job } from "../core/call/job.ts";
import type { Caller } from "../core/call/origin.ts";
import type { ChatCall } from "../core/call/thread.ts";
import type { Jobs } from "../jobs/jobs.ts";

/** A job that waits for another tells nobody when that one comes to need a person, so this looks again. */
const POLL_MS = 1000;

/** Gives up the slot of the job that a call is part of, if it is part of one. Returns the undo. */
export function releaseSlotOf(call: Call | undefined): (() => void) | undefined {
  return call && (call.runningJob?.releaseSlot() ?? releaseSlotOf(call.parent));
}

/** The open job that holds this one up: itself, or the last in its chain of children. */
async function blockerOf(jobs: Jobs, caller: Caller, job: Job): Promise<Job> {
  const child = job.waitsFor === undefined ? undefined : await jobs.get(caller, job.waitsFor).catch(() => undefined);
  return child && !hasEnded(child) ? blockerOf(jobs, caller, child) : job;
}

/** A workflow at a `wait` step, which may last for days. */
export const awaitsEvent = ({ state, waitsAt, waitsFor }: Job): boolean =>
  state === "waiting" && waitsAt !== undefined && waitsFor === undefined;

/** The job that a call was waiting for when its thread last heard of it, as it is now. */
export async function awaitedJobOf(jobs: Jobs, caller: Caller, call: ChatCall): Promise<Job | undefined> {
  if (!call.job || hasEnded(call.job)) return undefined;
  return jobs.get({ ...caller, seesInner: true }, call.job.id).catch(() => undefined);
}

interface Following {
  caller: Caller;
  signal: AbortSignal;
  /** Is notified of each new wait for a person. Returns whether to go on following. */
  onPerson(job: Job): boolean;
}

/** Follows a job until it has ended, awaits an event or is followed no longer. Gives it, and the job that holds it up. */
export async function followJob(jobs: Jobs, id: string, { caller, signal, onPerson }: Following) {
  for (let announced = ""; ; ) {
    const job = await jobs.get(caller, id);
    const blocker = await blockerOf(jobs, caller, job);
    if (hasEnded(job) || awaitsEvent(blocker) || signal.aborted || jobs.closing) return { job, blocker };
    const version = `${blocker.id} ${blocker.updatedAt}`;
    if (awaitsPerson(blocker) && version !== announced && !onPerson(blocker)) return { job, blocker };
    announced = version;
    await jobs.get(caller, blocker.id, { waitMs: POLL_MS, signal });
  }
}
