// A job that awaits approval, as one viewer sees it: whether they can approve it, and only if they oversee it, what its step
// asks and its private program.

import type { Job } from "../core/call/job.ts";
import { takesProgram } from "../core/registry/private-in-program.ts";
import { ifUnreadable } from "../store/cipher.ts";
import type { JsonObject } from "../util/json.ts";
import type { JobParts } from "./parts.ts";
import { type JobHead, type Viewer, withoutStepDetails } from "./row.ts";

type Parts = Pick<JobParts, "store" | "approvers" | "targets" | "table">;

/** Where this process lacks the skill as it was called, the one that took the call in may still have it. */
export async function isRunnable({ store, targets }: Pick<Parts, "store" | "targets">, job: JobHead): Promise<boolean> {
  if (targets.find(job)?.isUnchanged) return true;
  return job.process !== store.process && store.isAlive(job.process);
}

async function approverArgsOf({ targets, table }: Parts, job: JobHead): Promise<JsonObject | undefined> {
  const skill = job.is_encrypted ? targets.find(job)?.skill : undefined;
  return skill && takesProgram(skill) ? (await table.inputOf(job.id).catch(ifUnreadable))?.approverArgs : undefined;
}

/** Reads what all viewers of a job have in common. */
export async function approvalViewOf(parts: Parts, id: string): Promise<(viewer: Viewer, job: Job) => Promise<Job>> {
  const [head, admits] = await Promise.all([parts.table.find(id), parts.approvers.approverCheckFor(id)]);
  const isOutdated = head && !head.workflow_phase && !parts.targets.outage(head) && !(await isRunnable(parts, head));
  const args = head && (await approverArgsOf(parts, head));
  return async (viewer, job) => {
    // The job may have gone on to another step since it was read.
    const isCurrent = head?.updated_at === Date.parse(job.updatedAt);
    const isAdmitted = isCurrent && (admits ? await admits(viewer).catch(ifUnreadable) : viewer.admin);
    const shown = viewer.admin || isAdmitted ? { ...job, ...(args && { args }) } : withoutStepDetails(job);
    if (!isCurrent) return shown;
    return { ...shown, mayApprove: Boolean(isAdmitted) && !isOutdated, ...(isOutdated && { isOutdated }) };
  };
}

/** A model's view of a job is stored or sent on, and so says nothing of rights, which change. */
export async function withApprovalView(parts: Parts, viewer: Viewer, job: Job): Promise<Job> {
  if (job.state !== "awaiting_approval" || viewer.seesOwnOnly || viewer.seesInner) return job;
  return (await approvalViewOf(parts, job.id))(viewer, job);
}
