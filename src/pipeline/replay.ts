// Keeps what a handler does through `ctx` from being done again when its job runs anew after a wait.

import type { Call } from "../core/call/call.ts";
import type { InStep } from "../core/call/context.ts";
import { DispatchError, ERRORS, type ErrorCode, SkillError } from "../core/call/errors.ts";
import type { Question } from "../core/call/job.ts";
import { ANY_ANSWER, answerKey, type Operation, type Recorded } from "../core/call/journal.ts";
import { hidePrivate } from "../core/call/private-texts.ts";
import { recordedError, replayed } from "../core/call/step.ts";
import { toJson } from "../core/values/json-value.ts";
import type { Secrets } from "../core/values/secrets.ts";
import { canonicalJson, type Json } from "../util/json.ts";
import { digest } from "../util/text.ts";

const MAX_STEP_NAME_LENGTH = 200;
/** A position that no operation has, so that its ending is dropped. */
const UNRECORDED = -1;

/** A question whose text changes with each run would otherwise be asked for ever. */
const MAX_UNMATCHED_ANSWERS = 3;

/** The abort keeps a handler from catching this and going on. */
function stopReplay({ skill, journal, lifetime }: Call, cause: string): DispatchError {
  const remedy = "Get what varies between runs, such as the time or a random id, from a ctx.step.";
  const message = `"${skill.record.name}" was stopped after its wait: ${cause}. ${remedy}`;
  journal.divergence ??= new DispatchError("SKILL_FAILED", message);
  lifetime.abort(journal.divergence);
  return journal.divergence;
}

/** How an earlier run's operation ended or, if it is new, its position in the journal. */
async function enter(call: Call, { key, write }: Operation): Promise<Recorded | number> {
  const { journal } = call;
  const entry = journal.divergence ? undefined : journal.match(key);
  if (entry) return entry;
  const isBehind = () => write !== undefined && !journal.divergence && journal.unmatchedWrite !== undefined;
  if (isBehind()) await journal.catchUp(isBehind);
  if (journal.closed) await journal.closed;
  if (journal.divergence) throw journal.divergence;
  // It may be the same write with other arguments.
  if (isBehind())
    throw stopReplay(
      call,
      `it was about to do ${write}, and had not come again to ${journal.unmatchedWrite}, which it did before`,
    );
  return journal.begin({ key, write });
}

/** The answer that a person has given to this question, if one has. */
export async function recordedAnswer(call: Call, question: Question): Promise<string | undefined> {
  const { journal } = call;
  const entry = journal.match(answerKey(question)) ?? journal.match(ANY_ANSWER);
  if (entry) return entry.result as string;
  const isBehind = () => journal.unmatchedAnswers >= MAX_UNMATCHED_ANSWERS;
  await journal.catchUp(isBehind);
  if (isBehind())
    throw stopReplay(call, `it has asked another question after each of ${MAX_UNMATCHED_ANSWERS} answers`);
  return undefined;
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
export async function runOrReplay<Result>(
  call: Call,
  operation: Operation,
  work: () => Promise<Result>,
  isFinal: (result: Result) => boolean = () => true,
): Promise<Result> {
  const { journal } = call;
  const position = await enter(call, operation);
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
  secrets: Secrets,
): Promise<{ position?: number } & Recorded> {
  if (typeof name !== "string" || name === "" || name.length > MAX_STEP_NAME_LENGTH)
    throw new SkillError(`A step's name is a text of 1 to ${MAX_STEP_NAME_LENGTH} characters.`);
  // The outer step's ending stands for all that is inside it.
  if (inStep) return { position: UNRECORDED };
  const write = `ctx.step(${JSON.stringify(secrets.scrub(hidePrivate(call, name)))})`;
  const { stepNames } = call.journal;
  // Two branches could each be given the other's result.
  if (stepNames.has(name)) throw new SkillError(`${write} has been used already. Give each step a name of its own.`);
  stepNames.add(name);
  const entered = await enter(call, { key: `step ${name}`, write });
  return typeof entered === "number" ? { position: entered } : { result: entered.result, error: entered.error };
}

export async function endStep({ journal }: Call, { position, result, error }: { position: number } & Recorded) {
  journal.end(position, { result, error });
}
