// The steps that call no skill: they wait for a time, a signal or an approver.

import { DispatchError, SkillError } from "../../core/call/errors.ts";
import { redacted, stringsUnder } from "../../core/values/secrets.ts";
import { requireSignalName } from "../../core/workflow/signal-name.ts";
import type { StepInput } from "../../core/workflow/step-entry.ts";
import type { WorkflowRun } from "../../core/workflow/workflow-run.ts";
import type { Inputs, Placeholder } from "../../templates/placeholder.ts";
import { namesReadBy } from "../../templates/template-compiler.ts";
import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import type { PlannedStep, Step } from "./plan.ts";
import type { StepContext } from "./recorded.ts";

export const MAX_WAIT_SECONDS = 366 * 86_400;

function runOf({ run }: StepContext): WorkflowRun {
  if (run) return run;
  throw new SkillError("Only a job can wait, and this call is not one. Call it again.");
}

/** A field whose template gave nothing must not turn into no wait, or into a wait for ever. */
function waitFrom(written: NonNullable<Step["wait"]>, { signal, seconds }: JsonObject): NonNullable<StepInput["wait"]> {
  const wait: StepInput["wait"] = {};
  if (written.signal !== undefined) wait.signal = requireSignalName(typeof signal === "number" ? `${signal}` : signal);
  if (written.seconds === undefined) return wait;
  if (typeof seconds !== "number" || seconds < 0 || seconds > MAX_WAIT_SECONDS)
    throw new SkillError(`Its "seconds" must be a number from 0 to ${MAX_WAIT_SECONDS}.`);
  return { ...wait, seconds, until: Date.now() + seconds * 1000 };
}

export async function wait(context: StepContext, { record }: PlannedStep, render: () => Promise<Json | undefined>) {
  const { call, entry } = context;
  const run = runOf(context);
  entry.input.wait ??= waitFrom(record.wait ?? {}, (await render()) as JsonObject);
  const { signal, until } = entry.input.wait;
  if (signal !== undefined) {
    entry.state = "waiting";
    await run.writeAhead(entry);
    const taken = await run.host.takeSignal(entry, signal);
    if (taken) return taken.body;
  }
  if (until === undefined || until > Date.now())
    throw run.pause(entry, {
      wait: { state: "waiting" },
      details: { signal: signal && call.redactMessage(signal) },
      signal,
      until,
    });
  if (signal === undefined) return null;
  // Another try waits anew.
  entry.input.wait = undefined;
  throw new DispatchError("TIMEOUT", `The signal ${JSON.stringify(signal)} did not come in time.`);
}

/** Of each input, only the members that the placeholders read. */
function readBy(placeholders: Placeholder[], inputs: Inputs): JsonObject {
  const entries = Object.entries(inputs as JsonObject).map(([input, value]) => {
    const names = placeholders.flatMap((placeholder) => namesReadBy(placeholder, input));
    if (!isObject(value) || names.includes(undefined)) return [input, names.length > 0 ? value : undefined];
    return [input, Object.fromEntries(Object.entries(value).filter(([name]) => names.includes(name)))];
  });
  return Object.fromEntries(entries);
}

/** Gives the decision, or undefined if the step's own `if` has no need of one. */
export async function approve(
  context: StepContext,
  { record, approval }: PlannedStep,
  inputs: Inputs & { args: JsonObject },
  render: () => Promise<Json | undefined>,
): Promise<Json | undefined> {
  const { call, entry } = context;
  if (entry.input.approver) return { ...entry.decision } as Json;
  if (entry.state === "pending" && (await approval?.needed?.verdict(inputs, "all")) === false) return undefined;
  const { env: _, ...stored } = inputs;
  const read = redacted(readBy(approval?.by?.placeholders ?? [], stored), call.skill.writeOnly, (text) => text);
  const rule = approval?.by && {
    by: (record.approval as { by: string }).by,
    env: call.skill.record.requires?.env ?? [],
    inputs: read,
    hasStandIns: stringsUnder(read, call.skill.writeOnly).length > 0,
  };
  const show = await render();
  throw runOf(context).pause(entry, {
    wait: { state: "awaiting_approval" },
    details: { show: show === undefined ? undefined : call.redact(show) },
    approvalFacts: rule && JSON.stringify({ rule }),
  });
}
