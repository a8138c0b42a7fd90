// Keeps what a handler does through `ctx` from being done again when its job runs anew after a wait.

import type { Call } from "../core/call/call.ts";
import type { InStep } from "../core/call/context.ts";
import { DispatchError, ERRORS, type ErrorCode, SkillError } from "../core/call/errors.ts";
import type { Ending, Operation } from "../core/call/journal.ts";
import { recordedError, replayed } from "../core/call/step.ts";
import { toJson } from "../core/values/json-value.ts";
import { canonicalJson, type Json } from "../util/json.ts";
import { digest } from "../util/text.ts";

const MAX_STEP_NAME_LENGTH = 200;
/** A position that no operation has, so that its ending is dropped. */
const UNRECORDED = -1;

function divergence({ skill }: Call, write: string, unmatched: string): DispatchError {
  const what = `it was about to do ${write}, and had not come again to ${unmatched}, which it did before`;
  const remedy =
    "Each run must make the same calls with the same arguments. Get what varies, such as the time or a random id, from a ctx.step.";
  return new DispatchError("SKILL_FAILED", `"${skill.record.name}" was stopped after its wait: ${what}. ${remedy}`);
}

/** How an earlier run's operation ended or, if it is new, its position in the journal. */
function enter(call: Call, operation: Operation): Ending | number {
  const { journal, lifetime } = call;
  if (journal.divergence) throw journal.divergence;
  const entry = journal.match(operation.key);
  if (entry) return entry;
  const unmatched = journal.unmatchedWrite;
  if (!operation.write || !unmatched) return journal.begin(operation);
  // It may be the same write with other arguments. The abort keeps a handler from catching this and going on.
  journal.divergence = divergence(call, operation.write, unmatched);
  lifetime.abort(journal.divergence);
  throw journal.divergence;
}

/** Undefined for parameters that are not JSON, which the operation itself refuses. */
export function keyOf(method: string, params: object): string | undefined {
  try {
    return digest(canonicalJson([method, toJson(params)]));
  } catch {
    return undefined;
  }
}

/** Does an operation, unless an earlier run did. One whose result `isFinal` denies is done again by a replay. */
export async function once<Result>(
  call: Call,
  operation: Operation,
  work: () => Promise<Result>,
  isFinal: (result: Result) => boolean = () => true,
): Promise<Result> {
  const { journal } = call;
  if (journal.closed) await journal.closed;
  const position = enter(call, operation);
  if (typeof position !== "number") return replayed(position) as Result;
  try {
    const result = await work();
    journal.end(position, isFinal(result) ? { result: result as Json } : undefined);
    return result;
  } catch (thrown) {
    const error = recordedError(thrown);
    // A call that has stopped at this operation says for itself what was done.
    const isRefused = ERRORS[error.code as ErrorCode]?.refusal || call.waiting;
    journal.end(position, { error, write: isRefused ? undefined : operation.write });
    throw thrown;
  }
}

export async function beginStep(
  call: Call,
  { name, inStep }: { name: string } & InStep,
): Promise<{ position?: number } & Ending> {
  if (typeof name !== "string" || name === "" || name.length > MAX_STEP_NAME_LENGTH)
    throw new SkillError(`A step's name is a text of 1 to ${MAX_STEP_NAME_LENGTH} characters.`);
  // The outer step's ending stands for all that is inside it.
  if (inStep) return { position: UNRECORDED };
  if (call.journal.closed) await call.journal.closed;
  const entered = enter(call, { key: `step ${name}`, write: `ctx.step(${JSON.stringify(name)})` });
  return typeof entered === "number" ? { position: entered } : { result: entered.result, error: entered.error };
}

export async function endStep({ journal }: Call, { position, result, error }: { position: number } & Ending) {
  journal.end(position, { result, error });
}
