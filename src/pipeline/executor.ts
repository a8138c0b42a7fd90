import type { Call } from "../core/call/call.ts";
import type { CallResult } from "../core/call/call-result.ts";
import { UNKNOWN_OUTCOME } from "../core/call/effects.ts";
import { DispatchError, MissingClaim } from "../core/call/errors.ts";
import {
  checkResult,
  classify,
  endWaiting,
  explain,
  failed,
  handlerError,
  succeeded,
  withPartialWorkNote,
} from "../core/call/outcome.ts";
import { hideInError, notePassedTexts } from "../core/call/private-texts.ts";
import { type Outcome, toResult } from "../core/call/waiting.ts";
import type { Canaries } from "../core/registry/canaries.ts";
import { loadFailure } from "../core/registry/skill.ts";
import type { Secrets } from "../core/values/secrets.ts";
import type { Log } from "../core/values/types.ts";
import { Halt } from "../core/workflow/workflow-run.ts";
import type { Awaitable } from "../util/async.ts";
import { isThenable } from "../util/async.ts";
import type { Json, JsonObject } from "../util/json.ts";
import { messageOf, stackOf } from "../util/text.ts";
import type { Deadlines } from "./deadlines.ts";

export interface ExecutorParts {
  canaries: Canaries;
  secrets: Secrets;
  log: Log;
}

const timeout = ({ skill, timeoutMs }: Call) =>
  new DispatchError(
    "TIMEOUT",
    `"${skill.record.name}" did not finish within ${timeoutMs} ms and was told to stop. It may have done part of its work.`,
  );

/** Runs a call's handler within its deadline, and turns what that returns or throws into an outcome. */
export class Executor {
  constructor(
    private readonly parts: ExecutorParts,
    private readonly deadlines: Deadlines,
  ) {}

  run(call: Call): Awaitable<Outcome> {
    const warming = call.skill.code.warmUp?.(call);
    if (!warming) return this.#enterHandler(call);
    return warming.then(
      () => this.#enterHandler(call),
      (error) => this.#failedToStart(call, error),
    );
  }

  /** Has a handler with checks of its own look at the arguments, and run nothing. Gives them as it made them. */
  async convertedArguments(call: Call): Promise<JsonObject> {
    if (!call.loaded.handler.convertsArguments) return call.args;
    const outcome = toResult(await this.run(call.asDryRun()));
    if (!outcome.ok) throw DispatchError.from(outcome.error);
    return outcome.result as JsonObject;
  }

  #failedToStart(call: Call, error: unknown): CallResult {
    if (error instanceof DispatchError) return failed(call, error);
    this.parts.log.error(`${call.skill.label} does not load: ${messageOf(error)}`);
    return failed(call, loadFailure(call.skill));
  }

  #enterHandler(call: Call): Awaitable<Outcome> {
    const { lifetime, request } = call;
    if (typeof request.signal === "object") lifetime.followCaller();
    if (lifetime.abortReason) throw lifetime.abortReason;
    call.deadline = performance.now() + call.timeoutMs - call.hookMs;
    lifetime.ran = true;
    notePassedTexts(call);
    if (!call.skill.code.reportsEffects && !call.isDryRun) call.effects.begin();
    try {
      const returned = call.loaded.handler(call);
      return isThenable(returned) ? this.#waitFor(call, returned) : this.#returned(call, returned);
    } catch (thrown) {
      return this.#threw(call, thrown);
    }
  }

  /** Settles with the handler's promise, or as soon as the call is aborted. */
  async #waitFor(call: Call, work: PromiseLike<unknown>): Promise<Outcome> {
    const { deadline, lifetime } = call;
    const stopClock = this.deadlines.start({ deadline, lifetime, expire: () => lifetime.abort(timeout(call)) });
    try {
      const returned = await new Promise((resolve, reject) => {
        lifetime.whenAborted(reject);
        work.then(resolve, reject);
      });
      return this.#returned(call, returned);
    } catch (thrown) {
      if (call.isJournaled && thrown instanceof Halt) endWaiting(call, thrown.job);
      if (!call.waiting) return this.#threw(call, thrown);
      lifetime.end();
      return call.waiting;
    } finally {
      stopClock();
    }
  }

  #returned(call: Call, returned: unknown): CallResult {
    const { secrets, log } = this.parts;
    if (call.isDryRun) return this.#end(call, succeeded(call, (returned ?? null) as Json));
    call.effects.confirm();
    call.reportInnerCuts();
    try {
      return this.#end(call, succeeded(call, checkResult(call, returned, secrets)));
    } catch (error) {
      return this.#fail(call, explain(error, log));
    }
  }

  #threw(call: Call, thrown: unknown): CallResult {
    const { secrets, log } = this.parts;
    const kind = classify(thrown);
    if (kind === "arguments") call.effects.retract();
    const isOwnRefusal = kind === "arguments" || (kind === "passed on" && thrown instanceof MissingClaim);
    if (isOwnRefusal && !call.effects.arePossible) call.lifetime.ran = false;
    const error = call.lifetime.abortReason ?? handlerError(call, thrown, secrets);
    // Another process finds its result invalid by itself, when the work is done.
    if (error.code === "INVALID_OUTPUT") call.effects.confirm();
    if (UNKNOWN_OUTCOME.includes(error.code)) call.effects.doubt();
    if (error.code === "SKILL_FAILED")
      log.error(`${call.skill.label} threw`, { callId: call.id, stack: hideInError(call, stackOf(thrown)) });
    return this.#fail(call, error);
  }

  #fail(call: Call, cause: DispatchError): CallResult {
    const progress = call.describeProgress?.();
    const error = progress ? new DispatchError(cause.code, cause.message + progress, cause.extra) : cause;
    return this.#end(call, failed(call, call.effects.areCertain ? withPartialWorkNote(call, error) : error));
  }

  #end(call: Call, result: CallResult): CallResult {
    call.lifetime.end();
    if (!call.isDryRun && !call.step?.run?.isUndoing) this.parts.canaries.count(call, result);
    return result;
  }
}
