import { ASYNC, type Call } from "../core/call/call.ts";
import { DispatchError } from "../core/call/errors.ts";
import type { Job } from "../core/call/job.ts";
import type { Origin } from "../core/call/origin.ts";
import type { NestedCallOptions } from "../core/call/runner.ts";
import { memoizePerLayer } from "../core/registry/reach.ts";
import { nameIn, renamedIn } from "../core/registry/skill.ts";
import { View } from "../core/registry/view.ts";
import type { Json } from "../util/json.ts";
import type { Pipeline } from "./pipeline.ts";

const MAX_NESTING = 16;

/** What a call hands down to those that it makes. */
export function childOrigin(parent: Call): Origin {
  const depth = (parent.origin.depth ?? 0) + 1;
  if (depth >= MAX_NESTING)
    throw new DispatchError("TOO_LARGE", `Skills call each other more than ${MAX_NESTING} levels deep.`);
  return { ...parent.origin, depth };
}

/** Whether the caller at the top sees a skill, so that a message may name it. */
export const isVisibleAbove = (call: Call, name: string): boolean =>
  call.parent ? isVisibleAbove(call.parent, name) : call.request.view.find(name) !== undefined;

/** The skills that a call's author granted it, whatever its caller's scope hides. */
const grantedTo = memoizePerLayer(
  (skill, layer) => new View(skill.grants.flatMap((reference) => layer.find(nameIn(reference)) ?? [])),
);

/** A call made by a handler or a step. It ends when its parent is aborted, and throws its error. */
export async function callNested(
  pipeline: Pipeline,
  parent: Call,
  written: string,
  args: unknown,
  { within = parent.lifetime, onTruncation }: NestedCallOptions,
): Promise<Json> {
  const name = renamedIn(parent.skill.record.renamed, written);
  const view = grantedTo(parent.skill, parent.layer);
  if (!view.lookup(name)) {
    const message = `"${parent.skill.record.name}" cannot call "${name}": it must be an enabled skill that is listed in "uses".`;
    throw new DispatchError("UNKNOWN_TOOL", message);
  }
  const { timeoutMs } = parent.request;
  const outcome = await pipeline.call(name, args, {
    origin: childOrigin(parent),
    parent: { call: parent, relation: "granted" },
    view,
    timeoutMs,
    signal: within,
    onTruncation,
  });
  if (outcome.ok) return outcome.result;
  if (isVisibleAbove(parent, outcome.skill)) throw DispatchError.from(outcome.error);
  // The error may reach a caller whose scope hides the skill.
  const { code, message } = outcome.error;
  throw DispatchError.from({ code, message: message.replaceAll(`"${outcome.skill}"`, "an inner skill") });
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
