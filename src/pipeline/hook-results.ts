import type { Call } from "../core/call/call.ts";
import type { CallResult } from "../core/call/call-result.ts";
import type { ErrorCode, ErrorInfo } from "../core/call/errors.ts";
import { DispatchError, ERRORS } from "../core/call/errors.ts";
import type { Hook, HookCall, HookResult } from "../core/call/hook.ts";
import { checkResult, classify, failed, handlerError, succeeded } from "../core/call/outcome.ts";
import { hidePrivate } from "../core/call/private-texts.ts";
import { WAITING_CODES } from "../core/call/waiting.ts";
import { toJson } from "../core/values/json-value.ts";
import type { Secrets } from "../core/values/secrets.ts";
import type { Log } from "../core/values/types.ts";
import type { Violation } from "../schema/violations.ts";
import { defined } from "../util/json.ts";
import { stackOf } from "../util/text.ts";

/** A success at intake is no answer, and nor is one that only says that some call became a job. */
export function isIgnored(returned: HookResult | undefined, phase: HookCall["phase"]): boolean {
  return returned?.ok === true && (phase === "intake" || (returned as CallResult).job !== undefined);
}

function errorFrom(
  call: Call,
  { code, message, details, retryAfterSeconds, account, url }: ErrorInfo,
  secrets: Secrets,
): DispatchError {
  const extra = defined({
    details: Array.isArray(details) ? (toJson(details, secrets.scrub) as unknown as Violation[]) : undefined,
    retryAfterSeconds: Number.isFinite(retryAfterSeconds)
      ? Math.max(1, Math.ceil(retryAfterSeconds as number))
      : undefined,
    ...(typeof account === "string" && { account, url: typeof url === "string" ? url : undefined }),
  });
  // The codes are a closed set here, since they become the labels of metrics.
  const isKnown = Object.hasOwn(ERRORS, code);
  const lacksItsJob = WAITING_CODES.includes(code) && !call.becomesJob && !call.lifetime.ran;
  const fitting = isKnown && !lacksItsJob ? (code as ErrorCode) : "SKILL_ERROR";
  return handlerError(call, new DispatchError(fitting, message, extra), secrets);
}

/** What a hook returned, held to the same rules as a handler's result. Throws if it is no tagged result. */
export function checkHookResult(call: Call, returned: HookResult | undefined, secrets: Secrets): CallResult {
  if (returned?.ok === true) return succeeded(call, checkResult(call, returned.result, secrets));
  if (returned?.ok === false && typeof returned.error?.message === "string")
    return failed(call, errorFrom(call, returned.error, secrets));
  throw new Error("It must return what next() gives, { ok: true, result } or { ok: false, error: { code, message } }.");
}

/** The caller is not told what a hook threw by accident, since that may quote what the hook was there to hide. */
export function hookFailure(
  call: Call,
  hook: Hook,
  thrown: unknown,
  { secrets, log }: { secrets: Secrets; log: Log },
): CallResult {
  if (classify(thrown) !== "unexpected") return failed(call, handlerError(call, thrown, secrets));
  log.error(`${hook.code.label} failed`, { callId: call.id, stack: hidePrivate(call, stackOf(thrown)) });
  const message = `A hook of "${call.skill.record.name}" failed. The service's log has the cause.`;
  return failed(call, new DispatchError("SKILL_FAILED", message));
}
