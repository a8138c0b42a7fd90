import type { Call } from "../core/call/call.ts";
import type { Job } from "../core/call/job.ts";
import type { JobSystem } from "../jobs/system.ts";
import type { AgentParts } from "./loop.ts";

export type SuspendParts = AgentParts & { jobSystem: Pick<JobSystem, "intake"> };

/** Suspends a call until a job has ended, and throws to unwind it. Returns only if the call cannot be stored. */
export async function suspendFor({ jobSystem, jobs }: SuspendParts, call: Call, job: Job): Promise<void> {
  try {
    await jobSystem.intake.suspend(call, { state: "waiting", waitsFor: job.id });
  } catch (error) {
    if (!call.lifetime.abortReason) return;
    // It was cancelled just before it could be suspended, so no row says that its child has to go too.
    if (!call.waiting && job.parentId === call.id) await jobs.cancel(call.origin.caller, job.id).catch(() => {});
    throw error;
  }
}
