import type { Call, CallRequest } from "../core/call/call.ts";
import type { CallResult } from "../core/call/call-result.ts";
import { DispatchError } from "../core/call/errors.ts";
import type { Job } from "../core/call/job.ts";
import { ASYNC } from "../core/call/mode.ts";
import type { Origin } from "../core/call/origin.ts";
import type { NestedCallOptions } from "../core/call/runner.ts";
import { describeEarlierCalls, isWaiting, type Outcome, toResult, type Waiting } from "../core/call/waiting.ts";
import type { Family } from "../core/registry/layer.ts";
import { memoizePerLayer } from "../core/registry/reach.ts";
import { View } from "../core/registry/view.ts";
import { familyOfOne } from "../core/registry/workflows.ts";
import type { StepCall } from "../core/workflow/step-entry.ts";
import type { CallingStep } from "../core/workflow/workflow-run.ts";
import type { JobParts } from "../jobs/parts.ts";
import type { Json } from "../util/json.ts";
import type { Pipeline } from "./pipeline.ts";

type StepParts = Pick<JobParts, "keptSkills" | "dependencies">;

const MAX_NESTING = 16;

/** What a call hands down to those that it makes. */
export function childOrigin(parent: Call): Origin {
  const depth = (parent.origin.depth ?? 0) + 1;
  if (depth >= MAX_NESTING)
    throw new DispatchError("TOO_LARGE", `Skills call each other more than ${MAX_NESTING} levels deep.`);
  // A handler's approval is for all that it may call. Steps are each approved for themselves.
  const isApproved = parent.isApprovedStep && !parent.skill.code.steps;
  return isApproved ? { ...parent.origin, depth, approved: true } : { ...parent.origin, depth };
}

/** Whether the caller at the top sees a skill, so that a message may name it. */
export const isVisibleAbove = (call: Call, name: string): boolean =>
  call.parent ? isVisibleAbove(call.parent, name) : call.request.view.find(name) !== undefined;

/** The skills that a call's author granted it, whatever its caller's scope hides. */
const grantedTo = memoizePerLayer((skill, layer) => new View(layer.findAll(skill.grants)));

/** It ends when `within` does. */
function dispatchGranted(
  pipeline: Pipeline,
  parent: Call,
  name: string,
  args: unknown,
  { within = parent.lifetime, onTruncation, view, step }: NestedCallOptions & Pick<CallRequest, "view" | "step">,
): Promise<Outcome> {
  if (!view.lookup(name)) {
    const message = `"${parent.skill.record.name}" cannot call "${name}": it must be an enabled skill${step ? "" : ' that is listed in "uses"'}.`;
    throw new DispatchError("UNKNOWN_TOOL", message);
  }
  const { timeoutMs } = parent.request;
  return pipeline.dispatch(name, args, {
    origin: childOrigin(parent),
    parent: { call: parent, relation: "granted" },
    view,
    step,
    timeoutMs,
    signal: within,
    onTruncation,
  });
}

/** Gives a granted call's result, or throws its error. */
function unwrap(parent: Call, outcome: CallResult, step?: CallingStep): Json {
  if (outcome.ok) return outcome.result;
  if (isVisibleAbove(parent, outcome.skill)) throw DispatchError.from(outcome.error);
  // The error may reach a caller whose scope hides the skill.
  const { message, retryAfterSeconds, details: _, ...rest } = outcome.error;
  const masked = { ...rest, message: message.replaceAll(`"${outcome.skill}"`, "an inner skill") };
  throw DispatchError.from(step && retryAfterSeconds ? { ...masked, retryAfterSeconds } : masked);
}

/** A call made by a handler. */
export async function callNested(pipeline: Pipeline, parent: Call, written: string, args: unknown) {
  const name = parent.presentName(written);
  const view = grantedTo(parent.skill, parent.layer);
  return unwrap(parent, toResult(await dispatchGranted(pipeline, parent, name, args, { view })));
}

const NO_SKILLS = new View([]);
const viewsOfOne = new WeakMap<Family, View>();

function viewOf(family: Family): View {
  if (!viewsOfOne.has(family)) viewsOfOne.set(family, new View([family]));
  return viewsOfOne.get(family) as View;
}

/** Nothing goes on from such a call, and it would run outside the workflow, where no undo covers it. */
async function withdrawn({ dependencies }: StepParts, { skill, callId, job, stop }: Waiting): Promise<CallResult> {
  await dependencies.withdraw(job.id);
  const cause = `"${skill}" has stopped at its call of "${job.skill}", which had to wait.`;
  const advice = `A workflow waits only for its steps, so job ${job.id} was cancelled. Make that call a step.`;
  const message = `${cause} ${advice}${describeEarlierCalls(stop?.earlierCalls)}`;
  return { ok: false, skill, callId, error: { code: "SKILL_ERROR", message } };
}

/** A call made by a step. An inner skill whose own steps have begun goes on as it was then. */
export async function callStep(
  pipeline: Pipeline,
  parts: StepParts,
  parent: Call,
  target: StepCall,
  step: CallingStep,
  options: NestedCallOptions,
): Promise<Json> {
  const family = parent.familyOf(target);
  const { kept } = step.entry.input;
  const skill = family && kept && parts.keptSkills.restore(kept, family);
  const view = !family ? NO_SKILLS : viewOf(skill ? familyOfOne(skill, family.layer) : family);
  const name = skill?.id ?? target.skill;
  const outcome = await dispatchGranted(pipeline, parent, name, target.args, { ...options, view, step });
  const { run } = step;
  // A job that it only joined is another call's, and stays.
  const isLeftBehind =
    isWaiting(outcome) && outcome.stop && run?.isDurable && outcome.job.parentId === run.journal.root.name;
  return unwrap(parent, isLeftBehind ? await withdrawn(parts, outcome) : toResult(outcome), step);
}

/** Runs a call's own skill again as a job, with other arguments. */
export async function callAsJob(pipeline: Pipeline, parent: Call, args: unknown): Promise<Job> {
  const outcome = await pipeline.call(parent.skill.id, args, {
    origin: childOrigin(parent),
    view: parent.request.view,
    parent: { call: parent, relation: "started" },
    mode: ASYNC,
  });
  if (outcome.ok) return outcome.job as Job;
  throw DispatchError.from(outcome.error);
}
