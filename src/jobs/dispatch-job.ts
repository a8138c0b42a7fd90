import type { CallRequest } from "../core/call/call.ts";
import type { RunningJob } from "../core/call/mode.ts";
import type { Origin } from "../core/call/origin.ts";
import type { Outcome } from "../core/call/waiting.ts";
import type { Family } from "../core/registry/layer.ts";
import { View } from "../core/registry/view.ts";
import { familyOfOne } from "../core/registry/workflows.ts";
import type { JobParts, JobPipeline } from "./parts.ts";
import { admissionOf, type JobHead, type JobInput, jobOfHead } from "./row.ts";
import type { Target } from "./targets.ts";

/** What the runner gives a run. */
export interface RunControl extends Pick<RunningJob, "releaseSlot">, Pick<CallRequest, "onProgress"> {
  signal: AbortSignal;
  input: Promise<JobInput | undefined>;
  /** Whether the caller who made the call is still waiting for this run. */
  isAwaited?(): boolean;
}

/** The job's own skill, and for a nested agent, no more than its caller saw. */
function viewFor({ skill, layer }: Target, seen: View): View {
  const current = layer.find(skill.record.name);
  const family: Family = current?.versions.includes(skill) ? current : familyOfOne(skill, layer);
  return seen.find(family.name) === family ? seen : new View([...seen.families, family]);
}

export function originOf(input: JobInput): Origin {
  const { args, approverArgs, variables, toolIds, journal, inherited, pause, asked, attempts, ...origin } = input;
  return origin;
}

/** Sends a job's call through the pipeline. */
export async function dispatchJob(
  { registry, settings }: JobParts,
  pipeline: JobPipeline,
  {
    job,
    input,
    target,
    releaseSlot,
  }: { job: JobHead; input: JobInput; target: Target } & Pick<RunningJob, "releaseSlot">,
  request: Pick<CallRequest, "origin" | "signal" | "onProgress" | "step">,
): Promise<{ outcome: Outcome; running: RunningJob }> {
  const running: RunningJob = {
    id: job.id,
    describe: () => jobOfHead(job),
    admission: admissionOf(job),
    journal: input.journal,
    inherited: input.inherited,
    boundFrom: target.isUnchanged ? { caller: input.caller, variables: input.variables } : undefined,
    releaseSlot,
  };
  const { caller } = request.origin;
  const scope = registry.withSaved(registry.scopeOf(caller), caller);
  if (registry.saved && input.toolIds) await scope.refresh();
  const outcome = await pipeline.dispatch(target.skill.id, input.args, {
    ...request,
    view: viewFor(target, scope.view().narrow(input.toolIds)),
    mode: { kind: "job", job: running },
    timeoutMs: settings.jobTimeoutMs,
  });
  return { outcome, running };
}
