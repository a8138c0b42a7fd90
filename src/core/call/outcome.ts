import { withExactNumbers } from "../../schema/int64.ts";
import type { Violation } from "../../schema/violations.ts";
import { describeErrors, MAX_VIOLATIONS, summarize } from "../../schema/violations.ts";
import type { JsonSchema } from "../../schema/walk.ts";
import { type Json, pointerKeys } from "../../util/json.ts";
import { clip, messageOf, stackOf } from "../../util/text.ts";
import type { Skill } from "../registry/skill.ts";
import { dataBesideBlocks } from "../values/content.ts";
import { NotJson, toJson } from "../values/json-value.ts";
import type { Secrets } from "../values/secrets.ts";
import type { Log } from "../values/types.ts";
import type { Call, CallAttempt } from "./call.ts";
import type { CallResult, ResultBase } from "./call-result.ts";
import { ArgumentsRefused, DispatchError, ERRORS } from "./errors.ts";
import type { Job } from "./job.ts";
import { hideInError, hidePrivate } from "./private-texts.ts";
import { type Stop, type Waiting, waitingError } from "./waiting.ts";

const MAX_VIOLATION_LENGTH = 1000;
const MAX_SKILL_ERROR_LENGTH = 16_000;

function tagged<Result extends ResultBase>({ skill, repairs, job }: CallAttempt, result: Result): Result {
  if (skill?.record.version) result.version = skill.record.version;
  if (repairs?.length) result.repairs = repairs;
  if (job) result.job = job;
  return result;
}

const nameOf = ({ skill, name }: CallAttempt) => skill?.record.name ?? clip(name, 100);

export const succeeded = (call: CallAttempt, result: Json): CallResult =>
  tagged(call, { ok: true, skill: nameOf(call), callId: call.id, result });

export const failed = (call: CallAttempt, error: DispatchError): CallResult =>
  tagged(call, { ok: false, skill: nameOf(call), callId: call.id, error: error.toJSON() });

export const waiting = (call: CallAttempt, job: Job, stop?: Stop): Waiting =>
  tagged(call, { skill: nameOf(call), callId: call.id, job, ...(stop && { stop }) });

/** Makes waiting the call's outcome, whatever its handler does next. Gives the error to unwind the handler with. */
export function endWaiting(call: Call, job: Job, stop?: Stop): DispatchError {
  call.job = job;
  const outcome = waiting(call, job, stop);
  if (!call.lifetime.abortReason) call.waiting = outcome;
  const error = waitingError(outcome);
  call.lifetime.abort(error);
  return error;
}

/** Any error as one that a caller may see. What we did not foresee goes to the log instead. */
export function explain(error: unknown, log: Log): DispatchError {
  if (error instanceof DispatchError) return error;
  log.error("Internal error", { stack: stackOf(error) });
  return new DispatchError("INTERNAL", "The service failed unexpectedly. Its log has the cause.");
}

export function invalidResultError(name: string, error: unknown): DispatchError {
  const where = error instanceof NotJson && error.path ? `${error.path} ` : "";
  return new DispatchError(
    "INVALID_OUTPUT",
    `"${name}" returned a result that cannot be sent: ${where}${messageOf(error)}.`,
  );
}

/** What a handler returned, as JSON that meets `returns`. */
export function checkResult(call: Call, returned: unknown, secrets: Secrets): Json {
  const { skill } = call;
  let result: Json;
  try {
    result = toJson(returned, secrets.scrubResult);
  } catch (error) {
    throw invalidResultError(skill.record.name, error);
  }
  const errors = call.loaded.returns?.errors(result);
  if (!errors) return result;
  const data = dataBesideBlocks(result, skill.record.returns);
  if (data && !call.loaded.returns?.errors(data)) return result;
  const withNumbers = withExactNumbers(result, skill.record.returns as JsonSchema);
  if (withNumbers !== undefined) return checkResult(call, withNumbers, secrets);
  const details = describeErrors(errors).map(({ path, message }) => ({ path, message: hidePrivate(call, message) }));
  const message = `"${skill.record.name}" returned a result that fails its "returns" schema: ${summarize(details)}`;
  throw new DispatchError("INVALID_OUTPUT", message, { details });
}

/** Even looking at what a handler threw can throw. */
export function classify(thrown: unknown): "expected" | "passed on" | "arguments" | "unexpected" {
  try {
    if (thrown instanceof ArgumentsRefused) return "arguments";
    if (thrown instanceof DispatchError) return "passed on";
    return (thrown as Error).name === "SkillError" ? "expected" : "unexpected";
  } catch {
    return "unexpected";
  }
}

export const invalidClaimError = ({ record }: Skill) =>
  new DispatchError("FORBIDDEN", `A claim of this caller has a value that "${record.name}" does not take.`);

export const invalidArguments = ({ record }: Skill, details: Violation[]) =>
  new DispatchError("INVALID_ARGS", `Invalid arguments for "${record.name}": ${summarize(details)}`, { details });

function refusalOf(call: Call, { violations }: ArgumentsRefused, secrets: Secrets): DispatchError {
  if (violations.some(({ path }) => call.skill.bound.includes(pointerKeys(path)[0] ?? "")))
    return invalidClaimError(call.skill);
  const shown = (text: string) => clip(secrets.scrub(hidePrivate(call, text)), MAX_VIOLATION_LENGTH);
  const details = violations
    .slice(0, MAX_VIOLATIONS)
    .map(({ path, message }) => ({ path: shown(path), message: shown(message) }));
  return invalidArguments(call.skill, details);
}

/** What a handler or a hook threw, as an error that is fit for the caller. */
export function handlerError(call: Call, thrown: unknown, secrets: Secrets): DispatchError {
  const message = hideInError(call, messageOf(thrown));
  const kind = classify(thrown);
  if (kind === "arguments") return refusalOf(call, thrown as ArgumentsRefused, secrets);
  if (kind === "expected")
    return new DispatchError("SKILL_ERROR", clip(secrets.scrub(message), MAX_SKILL_ERROR_LENGTH));
  if (kind === "unexpected") {
    return new DispatchError("SKILL_FAILED", `"${call.skill.record.name}" failed: ${secrets.scrubThrown(message)}`);
  }
  const { code, extra } = thrown as DispatchError;
  return afterStart(call, new DispatchError(code, secrets.scrub(message), extra));
}

/** Adds that a failure came after some of the work. */
export function withPartialWorkNote({ skill, isJournaled }: Call, error: DispatchError): DispatchError {
  // Its job says exactly what stands, once its steps have been undone.
  if (isJournaled) return error;
  const { code, message } = error;
  const { retryAfterSeconds: _, ...extra } = error.extra;
  const note = `"${skill.record.name}" had already begun, so calling it again repeats what it did before this.`;
  return new DispatchError(code, message.endsWith(note) ? message : `${message} ${note}`, extra);
}

/** A nested call's or a hook's refusal is not this skill's own, and must not say that it is safe to call again. */
function afterStart(call: Call, error: DispatchError): DispatchError {
  const { code, message, extra } = error;
  const asFailure = () => new DispatchError("SKILL_ERROR", message, extra);
  if (!call.lifetime.ran || (call.runningJob && call.step?.run?.isUndoing)) return error;
  // A job can wait for a missing account or key, whichever skill needs it.
  const isAwaitable = code === "AUTHORIZATION_REQUIRED" || code === "KEY_UNAVAILABLE";
  if (!call.effects.arePossible) return ERRORS[code].refusal && !isAwaitable ? asFailure() : error;
  return ERRORS[code].refusal || code === "SKILL_UNAVAILABLE" ? withPartialWorkNote(call, asFailure()) : error;
}
