import { DispatchError } from "../core/call/errors.ts";
import type { Job } from "../core/call/job.ts";
import type { Caller } from "../core/call/origin.ts";
import { fingerprintsOf } from "../core/registry/reach.ts";
import type { JobRow, WorkflowPhase } from "../store/tables.ts";
import { defined } from "../util/json.ts";
import { actOf, forbidden, move, visibleJob } from "./actions.ts";
import { isRunnable } from "./approval-view.ts";
import type { JobParts } from "./parts.ts";
import { decisionShape, denyAllShape } from "./requests.ts";
import { ending, type JobHead, type JobInput } from "./row.ts";
import { stopAll, stopping } from "./workflows/stop.ts";
import { approvalBy, START, withEntry } from "./workflows/wakes.ts";

const changedSince = ({ skill }: JobHead) =>
  new DispatchError("CONFLICT", `"${skill}" has changed since this call was made. Deny it, and have it made again.`);

function decision({ name: by }: Caller, approved: boolean, phase: WorkflowPhase, reason?: string): Partial<JobRow> {
  const fact = phase ? "A step was denied, so the job did not go on." : "The call was denied, so it did not run.";
  const denial = ending("denied", "DENIED", `${fact}${reason ? ` The reason: ${reason}` : ""}`);
  const outcome = approved ? { state: "queued" as const, expires_at: null } : denial;
  return { ...outcome, decision: JSON.stringify({ approved, by, at: new Date().toISOString(), reason }) };
}

/** An admin may always deny. Where there is a `by`, it alone says who may approve. */
async function requireDecider({ approvers, targets }: JobParts, caller: Caller, job: JobHead, approves: boolean) {
  if (caller.admin && !approves) return;
  const admits = await approvers.approverCheckFor(job.id);
  if (admits ? await admits(caller) : caller.admin) return;
  if (!admits) throw forbidden("Only an admin may approve or deny this call.");
  if (job.owner === caller.name) throw forbidden("Someone else has to decide on your own call. You may cancel it.");
  if (!job.workflow_phase && !targets.find(job)?.isUnchanged) throw targets.outage(job) ?? changedSince(job);
  const remedy = caller.admin ? " You may deny the call." : "";
  throw forbidden(`The "approval" of "${job.skill}" does not admit you as its approver.${remedy}`);
}

async function requireUnchanged(parts: JobParts, job: JobHead): Promise<void> {
  if (!(await isRunnable(parts, job))) throw parts.targets.outage(job) ?? changedSince(job);
}

/** The job cannot be made again, since it has begun. So its step asks anew, about the skill as it is now. */
async function requireUnchangedStep({ table, targets }: JobParts, job: JobHead, input: JobInput): Promise<void> {
  const { asked } = input;
  const target = asked && targets.findStep(job, asked);
  if (!asked || (target && fingerprintsOf(target.skill, target.layer).behaviour === asked.behaviour)) return;
  const outage = targets.outage(job);
  if (outage) throw outage;
  await table.change(job, { state: "queued", expires_at: null, input: JSON.stringify({ ...input, pause: "" }) });
  throw new DispatchError(
    "CONFLICT",
    `"${asked.skill}" has changed since this step asked. It asks again: read the job anew.`,
  );
}

export async function decide(
  parts: JobParts,
  caller: Caller,
  id: string,
  approved: boolean,
  body?: unknown,
): Promise<Job> {
  const given = decisionShape.parse(body);
  const job = await visibleJob(parts, caller, id);
  await requireDecider(parts, caller, job, approved);
  return recordDecision(parts, caller, job, approved, given);
}

/** It does not ask whether the caller may decide. */
export async function recordDecision(
  parts: JobParts,
  caller: Caller,
  job: JobHead,
  approved: boolean,
  { reason: given, step }: { reason?: string; step?: string },
): Promise<Job> {
  const reason = given || undefined;
  const act = await actOf(parts, approved ? "approved" : "denied", caller, job, reason);
  const decided = decision(caller, approved, job.workflow_phase, reason);
  return move(parts, caller, job, "awaiting_approval", act, async ({ waitsAt }) => {
    if (step !== undefined && step !== waitsAt?.step)
      throw new DispatchError("CONFLICT", "The job does not wait at that step.");
    if (!approved) return stopping(job.workflow_phase, decided);
    const input = await parts.table.inputOf(job.id);
    if (!job.workflow_phase) await requireUnchanged(parts, job);
    else if (input) await requireUnchangedStep(parts, job, input);
    // Steps are told who the approver was, since that may cover the inner ones.
    return job.workflow_phase || input?.pause === START
      ? { ...decided, input: withEntry(input, approvalBy(caller)) }
      : decided;
  });
}

export async function denyAll({ store, table }: JobParts, admin: Caller, body: unknown): Promise<number> {
  if (!admin.admin) throw forbidden("Only an admin may deny calls in bulk.");
  const { caller: owner, skill, reason } = denyAllShape.parse(body);
  if (owner === undefined && skill === undefined)
    throw new DispatchError("INVALID_REQUEST", 'Say which calls to deny: those of a "caller", of a "skill", or both.');
  if (!store.exists || `${owner}${skill}`.includes("\0")) return 0;
  const matches = defined({ state: "awaiting_approval" as const, owner, skill });
  // A caller who goes on calling must not keep this from ending.
  const now = Date.now();
  return stopAll(
    table,
    (eb) => eb.and(matches).and("updated_at", "<=", now),
    (phase) => decision(admin, false, phase, reason),
    { event: "denied", by: admin.name, reason },
  );
}
