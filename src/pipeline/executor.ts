import type { Call } from "../core/call.ts";
import type { CallResult } from "../core/call-result.ts";
import type { Canaries } from "../core/canaries.ts";
import { DispatchError } from "../core/errors.ts";
import { checkResult, classify, explain, failed, handlerError, hidePrivate, succeeded } from "../core/outcome.ts";
import type { Secrets } from "../core/secrets.ts";
import { doesNotLoad } from "../core/skill.ts";
import type { Log } from "../core/types.ts";
import type { Awaitable } from "../util/async.ts";
import { isThenable } from "../util/async.ts";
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

/** Runs a call's handler within its deadline, and turns what that returns or throws into a result. */
export class Executor {
  constructor(
    private readonly parts: ExecutorParts,
    private readonly deadlines: Deadlines,
  ) {}

  run(call: Call): Awaitable<CallResult> {
    const warming = call.skill.code.warmUp?.(call);
    if (!warming) return this.#enterHandler(call);
    return warming.then(
      () => this.#enterHandler(call),
      (error) => this.#failedToStart(call, error),
    );
  }

  /** Has a handler with checks of its own look at the arguments, and run nothing. Gives its refusal. */
  async refusalOf(call: Call): Promise<CallResult | undefined> {
    if (!call.loaded.handler.convertsArguments) return undefined;
    const result = await this.run(call.asDryRun());
    return result.ok ? undefined : failed(call, DispatchError.from(result.error));
  }

  #failedToStart(call: Call, error: unknown): CallResult {
    if (error instanceof DispatchError) return failed(call, error);
    this.parts.log.error(`${call.skill.label} does not load: ${messageOf(error)}`);
    return failed(call, doesNotLoad(call.skill));
  }

  #enterHandler(call: Call): Awaitable<CallResult> {
    const { lifetime, request } = call;
    if (typeof request.signal === "object") lifetime.followCaller();
    if (lifetime.abortReason) throw lifetime.abortReason;
    call.deadline = performance.now() + call.timeoutMs - call.hookMs;
    lifetime.ran = true;
    try {
      const returned = call.loaded.handler(call);
      return isThenable(returned) ? this.#waitFor(call, returned) : this.#returned(call, returned);
    } catch (thrown) {
      return this.#threw(call, thrown);
    }
  }

  /** Settles with the handler's promise, or as soon as the call is aborted. */
  async #waitFor(call: Call, work: PromiseLike<unknown>): Promise<CallResult> {
    const { deadline, lifetime } = call;
    const stopClock = this.deadlines.start({ deadline, lifetime, expire: () => lifetime.abort(timeout(call)) });
    try {
      const returned = await new Promise((resolve, reject) => {
        lifetime.whenAborted(reject);
        work.then(resolve, reject);
      });
      return this.#returned(call, returned);
    } catch (thrown) {
      return this.#threw(call, thrown);
    } finally {
      stopClock();
    }
  }

  #returned(call: Call, returned: unknown): CallResult {
    const { secrets, log } = this.parts;
    if (call.isDryRun) return this.#end(call, succeeded(call, null));
    try {
      return this.#end(call, succeeded(call, checkResult(call, returned, secrets)));
    } catch (error) {
      return this.#end(call, failed(call, explain(error, log)));
    }
  }

  #threw(call: Call, thrown: unknown): CallResult {
    const { secrets, log } = this.parts;
    if (classify(thrown) === "arguments") call.lifetime.ran = false;
    const error = call.lifetime.abortReason ?? handlerError(call, thrown, secrets);
    if (error.code === "SKILL_FAILED")
      log.error(`${call.skill.label} threw`, { callId: call.id, stack: hidePrivate(call, stackOf(thrown)) });
    return this.#end(call, failed(call, error));
  }

  #end(call: Call, result: CallResult): CallResult {
    call.lifetime.end();
    if (!call.isDryRun) this.parts.canaries.count(call, result);
    return result;
  }
}
