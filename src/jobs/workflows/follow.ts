import type { Call } from "../../core/call/call.ts";
import { resultOfJob } from "../../core/call/call-result.ts";
import type { Effects } from "../../core/call/effects.ts";
import { hasEnded, type Job } from "../../core/call/job.ts";
import { Lifetime } from "../../core/call/lifetime.ts";
import { succeeded, waiting } from "../../core/call/outcome.ts";
import type { Outcome } from "../../core/call/waiting.ts";
import { standingAmong, unknownAmong } from "../../core/workflow/step-report.ts";
import { within } from "../../util/async.ts";
import type { JobParts } from "../parts.ts";
import type { StepTable } from "./step-table.ts";

/** What a failed workflow has left must reach its caller even if that rewords the error. */
async function reportEffects(steps: StepTable, job: Job, effects: Effects): Promise<void> {
  const entries = (await steps.load(job.id).catch(() => undefined))?.map(({ entry }) => entry);
  if (entries && standingAmong(entries).length > 0) effects.confirm();
  if (!entries || job.state === "interrupted" || unknownAmong(entries).length > 0) effects.doubt();
}

/** An inner call gets a result only together with its cuts. */
async function readJob({ reader, steps }: JobParts, call: Call, id: string): Promise<Job | undefined> {
  const job = await reader.whole(id, { ...call.origin.caller, seesInner: true }, (state) => state !== "succeeded");
  if (job?.state === "succeeded" && call.parent) for (const cut of await steps.cutsOf(id)) call.reportTruncation(cut);
  return job;
}

/** The outcome for the caller of a workflow: its result if its first run comes to one in time, and otherwise its job. */
export async function followFirstRun(parts: JobParts, call: Call, stored: Job, run: Promise<void>): Promise<Outcome> {
  const patience = new Lifetime(call.request.signal);
  patience.followCaller();
  await within(call.timeoutMs, Promise.race([run, new Promise((resolve) => patience.whenAborted(resolve))]));
  patience.end();
  const job = (await readJob(parts, call, stored.id).catch(() => undefined)) ?? stored;
  // A caller that fails after this must not say that it has changed nothing.
  if (job.state === "succeeded" || !hasEnded(job)) call.effects.confirm();
  else if (call.request.parent) await reportEffects(parts.steps, job, call.effects);
  if (job.state === "succeeded") return succeeded({ ...call, job: undefined }, job.result ?? null);
  return hasEnded(job) ? resultOfJob(job) : waiting({ ...call, job }, job);
}
