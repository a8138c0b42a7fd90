// Makes a step's call, and makes it again only where that is safe.

import { setTimeout as sleep } from "node:timers/promises";
import { neededAccountIn } from "../../core/call/account.ts";
import { UNKNOWN_OUTCOME } from "../../core/call/effects.ts";
import { DispatchError, type ErrorInfo } from "../../core/call/errors.ts";
import { Lifetime } from "../../core/call/lifetime.ts";
import type { Truncation } from "../../core/values/truncation.ts";
import { isGroup, type Repeatability, type StepCall } from "../../core/workflow/step-entry.ts";
import type { CallingStep } from "../../core/workflow/workflow-run.ts";
import { truncationWithin } from "../../templates/partial-results.ts";
import type { Json } from "../../util/json.ts";
import { retryDelayMs } from "../retry-delay.ts";
import { asDispatchError, noteBound, type StepContext } from "./recorded.ts";

/** A longer Retry-After is not waited for. */
const MAX_DELAY_MS = 120_000;
/** How often a job repeats a safe call whose outcome is unknown, whatever its `retry`. */
const RETRIES_IN_DOUBT = 2;

/** Another try would end the same way. */
const PERMANENT = [
  "INVALID_ARGS",
  "INVALID_REQUEST",
  "FORBIDDEN",
  "AUTHORIZATION_REQUIRED",
  "DENIED",
  "UNKNOWN_TOOL",
  "TOO_LARGE",
];

/** The refusal, if it may pass. Half way through a deploy, a replica may lack a skill as the job's own steps know it. */
function outageIn(error: DispatchError, isUnchanged: boolean): ErrorInfo | undefined {
  const { code, message, extra } = error;
  if (!isUnchanged && ["UNKNOWN_TOOL", "INVALID_ARGS"].includes(code)) return { code: "SKILL_UNAVAILABLE", message };
  return ["SKILL_UNAVAILABLE", "KEY_UNAVAILABLE", "OVERLOADED"].includes(code) || extra.retryAfterSeconds !== undefined
    ? error.toJSON()
    : undefined;
}

const cutOff = () => new DispatchError("INTERRUPTED", "Its run was cut off, so its outcome is unknown.");

interface Try {
  error: DispatchError;
  /** It may have changed something. */
  hasActed: boolean;
  isInDoubt: boolean;
}

async function tryOnce(
  { call, lifetime, run, entry, mayPause }: StepContext,
  target: StepCall,
  { outlivesCancel, ...given }: { outlivesCancel: boolean } & Pick<CallingStep, "isResumed" | "awaitedAccount">,
): Promise<{ result: Json } | Try> {
  const before = entry.state;
  entry.state = "running";
  if (!given.isResumed || entry.tries === 0) entry.tries++;
  if (run) await run.writeAhead(entry);
  if (lifetime.abortReason) {
    entry.state = before;
    throw lifetime.abortReason;
  }
  const step: CallingStep = { entry, run, mayPause, ...given, onBound: (bound) => noteBound(entry, bound) };
  const reported: Truncation[] = [];
  const within = outlivesCancel ? new Lifetime() : lifetime;
  try {
    const result = await call.callSkill(target, step, { within, onTruncation: (cut) => reported.push(cut) });
    entry.hasActed ||= step.effects?.arePossible;
    if (reported.length > 0) entry.cuts = reported.flatMap((cut) => truncationWithin(result, cut) ?? []);
    return { result };
  } catch (thrown) {
    const { effects } = step;
    if (run) await step.settled;
    if (run?.halt && (isGroup(entry) || run.halt.pause?.entry === entry)) throw run.halt;
    const error = asDispatchError(thrown);
    // The steps inside a journaled one each answer for themselves.
    const hasActed = Boolean(effects?.arePossible) && !isGroup(entry);
    entry.hasActed ||= hasActed;
    entry.isPartial ||= hasActed && effects?.areCertain;
    return {
      error,
      hasActed,
      isInDoubt: hasActed && (UNKNOWN_OUTCOME.includes(error.code) || Boolean(effects?.isInDoubt)),
    };
  }
}

interface CallOptions {
  /** Its outcome has to be known, since it is undone or is an undo. */
  outlivesCancel: boolean;
  /** The steps after it go on without it, so it does not wait for an account. */
  mayFail: boolean;
}

export async function callSkill(
  context: StepContext,
  target: StepCall,
  { outlivesCancel, mayFail }: CallOptions,
): Promise<Json> {
  const { call, lifetime, run, entry } = context;
  const { input } = entry;
  if (input.given) {
    entry.hasActed = true;
    return input.given.result;
  }
  const { repeatability, isSteps } = call.describeSkill(target);
  const wasCutOff = (entry.state === "running" || entry.state === "interrupted") && !isGroup(entry);
  const earlier: Repeatability = input.repeatability ?? repeatability;
  let isInDoubt = wasCutOff && earlier !== "read-only";
  const end = (error: DispatchError) => {
    entry.state = isInDoubt ? "interrupted" : "failed";
    return error;
  };
  if (isInDoubt && [earlier, repeatability].includes("unsafe"))
    throw end(entry.state === "interrupted" && entry.error ? DispatchError.from(entry.error) : cutOff());
  input.repeatability = repeatability;
  // Nothing inside it starts before it has kept its steps, so a crash before then leaves nothing in doubt.
  if (run && !input.kept) entry.plan = isSteps ? [] : undefined;
  const isSafe = repeatability !== "unsafe";
  const awaitedAccount = (error: ErrorInfo, hasActed: boolean) => {
    const mayWait = context.mayPause && !mayFail && !hasActed && !isInDoubt && !isSteps && !lifetime.abortReason;
    const account = mayWait && neededAccountIn(error);
    return account && run?.mayWaitFor(account.name) ? account : undefined;
  };

  for (let isResumed = entry.state === "waiting" || input.kept !== undefined; ; isResumed = false) {
    if (isInDoubt) entry.state = "interrupted";
    const outcome = await tryOnce(context, target, { outlivesCancel, isResumed, awaitedAccount });
    if ("result" in outcome) return outcome.result;
    const { error, hasActed } = outcome;
    // Only a success settles an earlier try: an upstream that is still working on it refuses the repeat.
    isInDoubt ||= outcome.isInDoubt;
    const account = awaitedAccount(error.toJSON(), hasActed);
    if (run && account) throw run.pause(entry, { wait: { state: "awaiting_authorization", account } });
    if (isSafe) input.journal = undefined;

    const { retries = 0 } = input;
    const allowed = run && isInDoubt ? Math.max(target.retry, RETRIES_IN_DOUBT) : target.retry;
    const delayMs = Math.max(retryDelayMs(retries), (error.extra.retryAfterSeconds ?? 0) * 1000);
    const isWorthIt = !PERMANENT.includes(error.code) && !run?.journal.hasUnknownWithin(entry);
    const hasTime = delayMs <= MAX_DELAY_MS && performance.now() + delayMs < call.deadline;
    const mayRetry = retries < allowed && (isSafe || !hasActed) && isWorthIt && hasTime;
    // A call that a shutdown has turned away, or kept from its next try, has not failed.
    const isHandedOver = run?.host.isClosing() && (mayRetry || !hasActed);
    if (!isHandedOver && (!mayRetry || lifetime.abortReason)) {
      if (run && !isSteps) run.outage = hasActed ? undefined : outageIn(error, run.isUnchanged);
      throw end(error);
    }
    if (mayRetry) input.retries = retries + 1;
    entry.state = isInDoubt ? "interrupted" : "pending";
    run?.haltIfClosing();
    await run?.writeAhead(entry);
    if (!context.skipsDelays) await sleep(delayMs, undefined, { signal: lifetime.signal }).catch(() => {});
  }
}
