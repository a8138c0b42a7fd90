// Gives each step one ending, which a replay gets back in place of running the step again.

import { DispatchError, type ErrorCode } from "../../core/call/errors.ts";
import { MAX_JOURNAL_LENGTH } from "../../core/call/journal.ts";
import type { Lifetime } from "../../core/call/lifetime.ts";
import type { Invocation } from "../../core/call/runner.ts";
import { isGroup, isPartOfUndo, newEntry, type StepEntry, type StepError } from "../../core/workflow/step-entry.ts";
import { Halt, type WorkflowRun } from "../../core/workflow/workflow-run.ts";
import { isObject, type Json } from "../../util/json.ts";
import { messageOf } from "../../util/text.ts";

/** Where a step runs. */
export interface StepContext {
  call: Invocation;
  /** Ends with the call, or as soon as a step has failed. */
  lifetime: Lifetime;
  /** Absent where the steps run in memory. */
  run?: WorkflowRun;
  entry: StepEntry;
  mayPause: boolean;
  /** Where there is no journal: the steps and items that have succeeded. */
  finished: StepEntry[];
  /** A test is running it, which must not wait between tries. */
  skipsDelays: boolean;
}

export const inside = (context: StepContext, name: StepEntry["name"]): StepContext => ({
  ...context,
  entry: context.run?.journal.entry(context.entry, name) ?? newEntry(context.entry, name),
});

const MAX_SHOWN_ARGS_LENGTH = 64 * 1024;

/** Keeps what a step was given, which its `input` loses once it has succeeded. */
export function noteCall({ call, run, entry }: StepContext, skill: string | undefined, args: Json): void {
  if (!run || entry.shownCall) return;
  const fits = JSON.stringify(args).length <= MAX_SHOWN_ARGS_LENGTH;
  entry.shownCall = fits ? { skill, args: call.redact(args) } : { skill, clipped: true };
}

/** They take the place of whatever the step gave for them. */
export function noteBound({ shownCall }: StepEntry, bound: Json): void {
  if (isObject(shownCall?.args) && isObject(bound)) shownCall.args = { ...shownCall.args, ...bound };
}

/** The failure of an `each` that went on after its first. */
export class ItemsFailed extends DispatchError {
  constructor(
    message: string,
    readonly items: NonNullable<StepError["items"]>,
  ) {
    super(items[0]?.code as ErrorCode, message);
  }

  override toJSON(): StepError {
    return { ...super.toJSON(), items: this.items };
  }
}

export const asDispatchError = (thrown: unknown): DispatchError =>
  thrown instanceof DispatchError ? thrown : new DispatchError("SKILL_ERROR", messageOf(thrown));

/** A template's own failure may quote what it was given. */
export function errorOf(call: Invocation, thrown: unknown): StepError {
  const error = asDispatchError(thrown);
  return { ...error.toJSON(), message: call.redactMessage(error.message) };
}

const journalFull = () =>
  new DispatchError(
    "TOO_LARGE",
    `The job's steps and their results are over ${MAX_JOURNAL_LENGTH} characters. Have its steps return less.`,
  );

/** Whether `onError` may catch it. */
export function isCatchable({ run, lifetime, entry }: StepContext, thrown: unknown): boolean {
  if (thrown instanceof Halt || lifetime.abortReason || entry.state !== "failed") return false;
  if (run && (run.journal.isFull || run.journal.hasUnknownWithin(entry))) return false;
  return !["DENIED", "FORBIDDEN", "CANCELLED"].includes(asDispatchError(thrown).code);
}

function succeed({ run, entry, finished }: StepContext, result: Json | undefined): void {
  const { undo, approver } = entry.input;
  Object.assign(entry, { state: result === undefined ? "skipped" : "succeeded", endedAt: Date.now(), result });
  Object.assign(entry, { error: undefined, isPartial: undefined, input: { undo, approver } });
  if (!run) {
    if (result !== undefined && !isGroup(entry)) finished.push(entry);
    return;
  }
  run.hasAdvanced = true;
  run.journal.put(entry);
  if (!run.journal.isFull || entry.total !== undefined || result === undefined) return;
  // That it has run, and how it is undone, must be kept whatever the limit.
  Object.assign(entry, { result: undefined, isDropped: true });
  run.journal.put(entry);
}

function fail({ call, run, lifetime, entry }: StepContext, thrown: unknown): void {
  if (thrown instanceof Halt) {
    if (isGroup(entry)) entry.state = "waiting";
  } else {
    const isUnknown = entry.state === "interrupted" || run?.journal.hasUnknownWithin(entry);
    entry.state = isUnknown ? "interrupted" : lifetime.abortReason ? "cancelled" : "failed";
    entry.endedAt = Date.now();
    entry.error = errorOf(call, thrown);
  }
  run?.journal.put(entry);
}

/** A failure stands if the steps after it went on from it, or if another try could do harm. */
const isFinalFailure = (entry: StepEntry, isCaught: boolean) =>
  entry.state === "failed" &&
  (isCaught || (!isGroup(entry) && entry.hasActed && entry.input.repeatability === "unsafe"));

/** Does a step's work, unless an earlier run did. `work` gives undefined for a step that is skipped. */
export async function recorded(
  context: StepContext,
  isCaught: boolean,
  work: () => Promise<Json | undefined>,
): Promise<Json | undefined> {
  const { run, lifetime, entry } = context;
  if (isFinalFailure(entry, isCaught)) throw DispatchError.from(entry.error as StepError);
  const isUndo = run !== undefined && isPartOfUndo(entry);
  if (entry.state !== "succeeded" && entry.state !== "skipped") {
    if (lifetime.abortReason) throw lifetime.abortReason;
    run?.haltBefore(entry);
    if (run?.journal.isFull && !isUndo) throw journalFull();
    try {
      if (entry.input.isRefused)
        throw new DispatchError("DENIED", entry.input.needsApproval ? "It was not approved." : "It was cancelled.");
      succeed(context, await work());
    } catch (thrown) {
      fail(context, thrown);
      throw thrown;
    }
  }
  if (entry.isDropped && entry.name !== null) throw journalFull();
  return entry.result;
}
