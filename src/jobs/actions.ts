// What every action on a job has in common: who may see the job, what is logged, and the conditional change.

import { DispatchError } from "../core/call/errors.ts";
import { awaitsPerson, type Job, type JobAction, type JobState } from "../core/call/job.ts";
import type { Caller } from "../core/call/origin.ts";
import { unloggedWithin } from "../core/registry/reach.ts";
import { encodedForms, replaceAll, stringsUnder } from "../core/values/secrets.ts";
import type { JobRow } from "../store/tables.ts";
import { clip } from "../util/text.ts";
import type { JobParts } from "./parts.ts";
import { expiry, type JobHead, jobOf, type Viewer } from "./row.ts";
import { stopping } from "./workflows/stop.ts";

export const notFound = (id: string) => new DispatchError("NOT_FOUND", `There is no job "${clip(id, 40)}".`);
export const forbidden = (message: string) => new DispatchError("FORBIDDEN", message);

export const isOwnerOrAdmin = (caller: Caller, job: JobHead) => caller.admin || job.owner === caller.name;

async function maySee({ approvers, history }: JobParts, caller: Viewer, job: JobHead): Promise<boolean> {
  if (isOwnerOrAdmin(caller, job)) return true;
  if (caller.seesOwnOnly) return false;
  if ((await history.deciderCheckFor(job.id))(caller)) return true;
  return (await (await approvers.approverCheckFor(job.id))?.(caller)) ?? false;
}

/** A wait for a person that is over is ended first. */
export async function visibleJob(parts: JobParts, caller: Viewer, id: string): Promise<JobHead> {
  const job = await parts.table.find(id);
  if (!job || !(await maySee(parts, caller, job))) throw notFound(id);
  if (!awaitsPerson(job) || (job.expires_at ?? Infinity) > Date.now()) return job;
  if (await parts.table.isUnreadable(job)) return job;
  const [expired, act] = expiry(job);
  return (await parts.table.change(job, stopping(job.workflow_phase, expired), act)) ?? visibleJob(parts, caller, id);
}

/** For the call log, which must not get a private value by way of the reason. */
export async function actOf(
  { table, targets, reader }: JobParts,
  event: JobAction["event"],
  { name: by }: Caller,
  job: JobHead,
  reason?: string,
): Promise<JobAction> {
  if (!reason || (await table.isUnreadable(job))) return { event, by };
  const [input, row] = await Promise.all([
    table.inputOf(job.id),
    job.workflow_phase ? reader.wholeRow(job.id) : undefined,
  ]);
  const target = targets.find(job);
  const names = target ? unloggedWithin(target.skill, target.layer) : new Set<string>();
  const values = [input?.args ?? {}, JSON.parse(row?.waits_at ?? "{}").args ?? {}];
  return { event, by, reason: replaceAll(reason, encodedForms(values.flatMap((args) => stringsUnder(args, names)))) };
}

/** Answers with the job as this change left it, though it may be running by then. */
export async function move(
  { reader, table }: JobParts,
  viewer: Viewer,
  job: JobHead,
  from: JobState,
  act: JobAction,
  changesFor: (whole: Job) => Promise<Partial<JobRow>>,
): Promise<Job> {
  if (job.state !== from) throw new DispatchError("CONFLICT", `The job is ${job.state}, not ${from}.`);
  const values = await reader.wholeRow(job.id);
  const changes = values && (await changesFor(jobOf(values)));
  const moved = changes && (await table.change(job, changes, act));
  if (!moved) throw new DispatchError("CONFLICT", `The job is no longer ${from}.`);
  return jobOf({ ...values, ...changes, ...moved }, viewer);
}
