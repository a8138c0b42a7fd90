import type { Repair } from "../../schema/repair.ts";
import type { Json } from "../../util/json.ts";
import type { ErrorInfo } from "./errors.ts";
import type { Job } from "./job.ts";

export interface ResultBase {
  skill: string;
  callId: string;
  version?: string;
  repairs?: Repair[];
  /** The job that the call became. */
  job?: Job;
}

export type CallResult<Result = Json> =
  (ResultBase & { ok: true; result: Result }) | (ResultBase & { ok: false; error: ErrorInfo });

/** A job that has ended, as the result of its call. */
export function resultOfJob(job: Job): CallResult {
  const base = { skill: job.skill, callId: job.id, ...(job.version && { version: job.version }), job };
  return job.error ? { ok: false, ...base, error: job.error } : { ok: true, ...base, result: job.result ?? null };
}
