// Approval for a call that is a step of a job. The job waits at that step, with the step's real arguments.

import type { Call } from "../../core/call/call.ts";
import { waiting } from "../../core/call/outcome.ts";
import type { Outcome } from "../../core/call/waiting.ts";
import { fingerprintsOf } from "../../core/registry/reach.ts";
import { redacted } from "../../core/values/secrets.ts";
import type { CallingStep, WorkflowRun } from "../../core/workflow/workflow-run.ts";
import { canonicalJson, type JsonObject } from "../../util/json.ts";
import { digest } from "../../util/text.ts";
import { admits, approvalFactsOf, factsOf } from "../approvers.ts";

const stepOf = ({ step }: Call) => step as CallingStep & { run: WorkflowRun };

/** An approval is for these records and these arguments. If either changes, the step asks again. */
const subjectOf = ({ skill, layer, args, bound }: Call) =>
  digest(canonicalJson([fingerprintsOf(skill, layer).behaviour, { ...args, ...bound }]));

export async function isStepApproved(call: Call): Promise<boolean> {
  const { run, entry } = stepOf(call);
  const { kept, approver, subject } = entry.input;
  if (kept) return true;
  if (call.runningJob) return run.isUnchanged && call.runningJob.describe().decision?.approved === true;
  if (approver && subject === subjectOf(call)) return true;
  // The approval of a skill further out covers the inner ones whose `by` admits that approver.
  for (let above = entry.parent; above && run.isUnchanged; above = above.parent) {
    const outer = above.plan ? above.input.approver : undefined;
    if (outer && (await admits(outer, call.skill, call.layer, factsOf(call)))) return true;
  }
  return false;
}

export function pauseForApproval(call: Call): Outcome {
  const { run, entry } = stepOf(call);
  const { skill, layer } = call;
  entry.input.subject = subjectOf(call);
  entry.input.approver = undefined;
  entry.decision = undefined;
  const args = call.redact(redacted(call.args, skill.writeOnly, (text) => text)) as JsonObject;
  const { job } = run.pause(entry, {
    wait: { state: "awaiting_approval" },
    details: { skill: skill.id, args },
    approvalFacts: approvalFactsOf(call),
    asked: { skill: skill.id, layer: layer.id, behaviour: fingerprintsOf(skill, layer).behaviour },
  });
  call.job = job;
  return waiting(call, job);
}
