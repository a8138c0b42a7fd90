import type { Call } from "../core/call/call.ts";
import type { Job } from "../core/call/job.ts";
import type { JobSystem } from "../jobs/system.ts";
import type { AgentParts } from "./loop.ts";

export type SuspendParts = AgentParts & { jobSystem: Pick<JobSystem, "intake" | "parts"> };

/** Suspends a call until a job has ended, and throws to unwind it. Returns only if the call cannot be stored. */
export async function suspendFor({ jobSystem }: SuspendParts, call: Call, job: Job): Promise<void> {
  try {
    await jobSystem.intake.suspend(call, { state: "waiting", waitsFor: job.id });
  } catch (error) {
    if (!call.lifetime.abortReason) return;
    // It was cancelled just before it could be suspended, so no row says that its children have to go too.
    if (!call.waiting) await jobSystem.parts.dependencies.cancelChildren(call.id).catch(() => {});
    throw error;
  }
}
