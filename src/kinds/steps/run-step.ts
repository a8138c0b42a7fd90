// Runs one step: its `if`, its items, and then its skill, wait or approval.

import { DispatchError, MissingClaim, SkillError } from "../../core/call/errors.ts";
import type { Invocation } from "../../core/call/runner.ts";
import type { Truncation } from "../../core/values/truncation.ts";
import { isGroup, type StepEntry, type StepInput, stepKey, UNDO } from "../../core/workflow/step-entry.ts";
import { Halt } from "../../core/workflow/workflow-run.ts";
import { isNullish } from "../../templates/absence.ts";
import { assertTruncationHandled, truncationAt } from "../../templates/partial-results.ts";
import { type Inputs, type Placeholder, readPath } from "../../templates/placeholder.ts";
import { isTrue } from "../../templates/template.ts";
import { canonicalJson, type Json, type JsonObject } from "../../util/json.ts";
import { mapParallel } from "../../util/parallel.ts";
import { clip } from "../../util/text.ts";
import { callSkill } from "./call-skill.ts";
import type { Compiled, PlannedStep } from "./plan.ts";
import {
  asDispatchError,
  errorOf,
  ItemsFailed,
  inside,
  isCatchable,
  noteCall,
  recorded,
  type StepContext,
} from "./recorded.ts";
import { undoInside } from "./undo.ts";
import { approve, wait } from "./waits.ts";

const MAX_ITEMS = 10_000;
const PARALLEL_ITEMS = 8;
const UNDO_RETRIES = 3;
const MAX_ITEM_ERROR_LENGTH = 500;

/** What a step's templates read, and which parts of it are cut short. */
export interface StepValues {
  inputs: Inputs & { args: JsonObject };
  cuts: Truncation[];
}

function requireWhole(placeholders: Placeholder[], { cuts }: StepValues): void {
  for (const cut of cuts) assertTruncationHandled(placeholders, cut);
}

async function render({ evaluate, placeholders }: Compiled, values: StepValues): Promise<Json | undefined> {
  requireWhole(placeholders, values);
  return evaluate(values.inputs);
}

/** An approval is skipped only where the condition is plainly false, as with its own `if`. */
async function isWanted({ entry }: StepContext, { condition, approval }: PlannedStep, values: StepValues) {
  if (!condition || entry.input.isWanted) return true;
  requireWhole(condition.placeholders, values);
  entry.input.isWanted = approval
    ? (await condition.evaluate(values.inputs, { strictness: "all" }).catch(() => undefined)) !== false
    : isTrue(await condition.evaluate(values.inputs));
  return entry.input.isWanted;
}

const withKey = (values: StepValues, { readsKey }: PlannedStep, entry: StepEntry): StepValues =>
  readsKey ? { ...values, inputs: { ...values.inputs, step: { key: stepKey(entry) } } } : values;

/** An undo that is sent without the id of what it undoes may well be answered with a success. */
function requireResult({ placeholders }: Compiled, result: Json): void {
  for (const { path, isRequired } of placeholders.flatMap(({ analysis }) => analysis.references))
    if (isRequired && path[0] === "result" && isNullish(readPath({ result }, path) as Json | undefined))
      throw new SkillError(
        `Its step's result has no value at ${path.join(".")}. If that is optional, add a fallback with ??.`,
      );
}

/** A template that fails here fails the undo, should it be needed, and not the step that has just succeeded. */
async function undoFor(
  context: StepContext,
  step: PlannedStep,
  values: StepValues,
  result: Json,
): Promise<StepInput["undo"]> {
  const { call, entry } = context;
  const { skill, retry = UNDO_RETRIES } = step.record.undo as NonNullable<PlannedStep["record"]["undo"]>;
  const cuts = [...values.cuts, ...(entry.cuts ?? []).map((cut) => truncationAt(cut, ["result"]))];
  const own = withKey({ inputs: { ...values.inputs, result }, cuts }, step, { ...entry, parent: entry, name: UNDO });
  try {
    requireResult(step.undo as Compiled, result);
    return { skill, layer: call.layer.id, args: await render(step.undo as Compiled, own), retry };
  } catch (thrown) {
    return { error: errorOf(call, thrown) };
  }
}

async function act(context: StepContext, step: PlannedStep, given: StepValues): Promise<Json | undefined> {
  const { call, entry } = context;
  const { skill, retry = 0 } = step.record;
  const values = withKey(given, step, entry);
  if ((!step.each || step.isFilter) && !(await isWanted(context, step, values))) return undefined;
  if (step.approval) {
    const { needed, by } = step.approval;
    requireWhole([...(needed?.placeholders ?? []), ...(by?.placeholders ?? [])], values);
    return approve(context, step, values.inputs, () => render(step.values, values));
  }
  if (skill === undefined) return wait(context, step, () => render(step.values, values));
  entry.input.call ??= { skill, layer: call.layer.id, args: await render(step.values, values), retry };
  noteCall(context, skill, entry.input.call.args ?? {});
  const result = await callSkill(context, entry.input.call, {
    outlivesCancel: step.undo !== undefined,
    mayFail: step.record.onError === "continue",
  });
  if (step.undo) {
    entry.input.undo = await undoFor(context, step, values, result);
    entry.hasUndo = true;
  }
  return result;
}

/** A step without `each`, or one item. */
async function runOnce(context: StepContext, step: PlannedStep, values: StepValues): Promise<Json | undefined> {
  const { run, entry } = context;
  const isCaught = step.record.onError === "continue";
  try {
    return await recorded(context, isCaught, () => act(context, step, values));
  } catch (thrown) {
    if (!run || !isCaught || !isGroup(entry) || !isCatchable(context, thrown)) throw thrown;
    // The steps after it go on, so the inner skill's own steps are undone now.
    await undoInside(context, run);
    if (!run.journal.within(entry).some(({ state }) => state === "undo_failed")) throw thrown;
    throw new UndoFailed(asDispatchError(thrown));
  }
}

/** `onError` does not catch it, since the job has to say what still stands. */
class UndoFailed extends DispatchError {
  constructor({ message }: DispatchError) {
    super("SKILL_ERROR", message);
  }
}

export const goesOnAfter = (context: StepContext, { record }: PlannedStep, thrown: unknown): boolean =>
  record.onError === "continue" && !(thrown instanceof UndoFailed) && isCatchable(context, thrown);

/** Names the step or item in its failure. */
export function failureOf(call: Invocation, what: string, thrown: unknown): DispatchError {
  if (thrown instanceof Halt) return thrown;
  const error = asDispatchError(thrown);
  const message = `${what} failed: ${call.redactMessage(error.message)}`;
  if (thrown instanceof UndoFailed) return new UndoFailed(new DispatchError(error.code, message));
  return thrown instanceof MissingClaim
    ? new MissingClaim(message)
    : new DispatchError(error.code, message, error.extra);
}

async function itemsOf(each: Compiled, values: StepValues): Promise<Json[]> {
  const given = await render(each, values);
  if (isNullish(given))
    throw new SkillError('Its "each" has no value. Where that means no items, write ?? [] after it.');
  const items = Array.isArray(given) ? given : [given];
  if (items.length <= MAX_ITEMS) return items;
  throw new DispatchError("TOO_LARGE", `Its "each" has ${items.length} items, and the limit is ${MAX_ITEMS}.`);
}

async function runItems(context: StepContext, step: PlannedStep, values: StepValues): Promise<Json | undefined> {
  const { run, entry, mayPause } = context;
  if (!step.isFilter && !(await isWanted(context, step, values))) return undefined;
  entry.input.items ??= await itemsOf(step.each as Compiled, values);
  const { items } = entry.input;
  noteCall(context, step.record.skill, items);
  Object.assign(entry, { total: items.length, state: "running", tries: 1 });
  run?.journal.put(entry);

  const cuts = new Map<string, Truncation>();
  const failures: ItemsFailed["items"] = [];
  let stop: DispatchError | undefined;
  const results = await mapParallel([...items.entries()], mayPause ? 1 : PARALLEL_ITEMS, async ([index, item]) => {
    if (stop) return undefined;
    const own = inside(context, index);
    try {
      const result = await runOnce(own, step, { ...values, inputs: { ...values.inputs, item, index } });
      for (const cut of own.entry.cuts ?? []) cuts.set(canonicalJson(cut), cut);
      return result;
    } catch (thrown) {
      const { code, message } = errorOf(context.call, thrown);
      if (goesOnAfter(own, step, thrown)) failures.push({ index, code, message: clip(message, MAX_ITEM_ERROR_LENGTH) });
      else {
        stop ??= failureOf(context.call, `Item ${index}`, thrown);
        if (own.entry.state === "interrupted") entry.state = "interrupted";
      }
      return undefined;
    }
  });
  if (stop) throw stop;
  const [first] = failures.sort((a, b) => a.index - b.index);
  if (first)
    throw new ItemsFailed(`${failures.length} of ${items.length} items failed. The first: ${first.message}`, failures);
  if (cuts.size > 0) entry.cuts = [...cuts.values()];
  return results.filter((result) => result !== undefined);
}

/** Undefined for a step that is skipped. */
export function runStep(context: StepContext, step: PlannedStep, values: StepValues): Promise<Json | undefined> {
  if (!step.each) return runOnce(context, step, values);
  // Its items keep their own failures, so a replay goes through them and comes to the same ending.
  const isCaught = step.record.onError === "continue" && context.entry.total === undefined;
  return recorded(context, isCaught, () => runItems(context, step, values));
}
