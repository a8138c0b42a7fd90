import type { Call } from "../core/call/call.ts";
import type { CallResult } from "../core/call/call-result.ts";
import { DispatchError } from "../core/call/errors.ts";
import type { Hook, HookCall, HookFunction } from "../core/call/hook.ts";
import { cancellation, Lifetime } from "../core/call/lifetime.ts";
import type { Caller } from "../core/call/origin.ts";
import { explain, failed } from "../core/call/outcome.ts";
import { type Outcome, toResult } from "../core/call/waiting.ts";
import { toJson } from "../core/values/json-value.ts";
import type { Secrets } from "../core/values/secrets.ts";
import type { Log } from "../core/values/types.ts";
import type { Json, JsonObject } from "../util/json.ts";
import { deepFreeze } from "../util/json.ts";
import type { Deadlines, HasDeadline } from "./deadlines.ts";
import { checkHookResult, hookFailure, isIgnored } from "./hook-results.ts";

export interface HookRunParts {
  deadlines: Deadlines;
  secrets: Secrets;
  log: Log;
}

/** The least time that hooks get on the way back, so that they can see a call that has used up its own. */
const WAY_BACK_MS = 100;

/** `signal` is made only for a hook that looks at it. */
class CallForHook implements HookCall {
  readonly skill: string;
  readonly version?: string;
  readonly caller: Caller;
  readonly callId: string;
  readonly parentId?: string;
  readonly #run: HookRun;

  constructor(
    call: Call,
    readonly args: JsonObject,
    readonly phase: HookCall["phase"],
    readonly config: Json | undefined,
    run: HookRun,
  ) {
    this.skill = call.skill.record.name;
    this.version = call.skill.record.version;
    this.caller = call.origin.caller;
    this.callId = call.id;
    this.parentId = call.parent?.id;
    this.#run = run;
  }

  get signal(): AbortSignal {
    return this.#run.signal;
  }
}

function phaseOf(call: Call): HookCall["phase"] {
  if (call.becomesJob) return "intake";
  return call.runningJob ? "run" : "direct";
}

/**
 * One call's way in and out through its hooks. Their time counts towards the call's deadline, and their clock stands
 * still while the inner stages have the call.
 */
export class HookRun implements HasDeadline {
  deadline = Infinity;
  /** The hooks outlast the handler, so they have a lifetime of their own. */
  readonly #own = new Lifetime();
  readonly #startedAt = performance.now();
  readonly #args: JsonObject;
  readonly #phase: HookCall["phase"];
  #inner?: Promise<Outcome>;
  #isInside = false;
  #stopClock?: () => void;

  constructor(
    private readonly call: Call,
    private readonly hooks: Hook[],
    private readonly innerStages: () => Promise<Outcome>,
    private readonly parts: HookRunParts,
  ) {
    this.#args = deepFreeze(toJson(call.args) as JsonObject);
    this.#phase = phaseOf(call);
  }

  get lifetime(): Lifetime {
    return this.call.lifetime;
  }

  get signal(): AbortSignal {
    this.call.lifetime.followCaller();
    return this.#own.signal;
  }

  expire(): void {
    const { skill, timeoutMs, lifetime } = this.call;
    const outcome = lifetime.ran ? "The skill has run." : "The skill has not run.";
    const message = `A hook of "${skill.record.name}" did not finish within ${timeoutMs} ms. ${outcome}`;
    this.#own.abort(new DispatchError("TIMEOUT", message));
  }

  async run(): Promise<Outcome> {
    const { call } = this;
    call.lifetime.whenAborted((reason) => this.#inner || this.#own.abort(reason));
    this.#startClock(this.#startedAt + call.timeoutMs);
    const result = await this.#through(0);
    this.#own.end();
    this.#stopClock?.();
    if (this.#isInside)
      call.lifetime.abort(new DispatchError("CANCELLED", "A hook answered without waiting for the skill."));
    const inner = await this.#inner;
    // Whatever a hook says now, the job is there and will go on.
    return inner?.job ? inner : result;
  }

  #startClock(deadline: number): void {
    this.deadline = deadline;
    this.#stopClock = this.parts.deadlines.start(this);
  }

  /** The result of the hooks from `index` inwards. Never rejects. */
  #through(index: number): Promise<CallResult> {
    const { call } = this;
    const hook = this.hooks[index];
    if (this.#own.ended || this.#own.abortReason)
      return Promise.resolve(failed(call, cancellation(this.#own.abortReason)));
    if (!hook) {
      this.#inner = this.#goInside();
      return this.#inner.then(toResult);
    }
    return new Promise((resolve) => {
      this.#own.whenAborted((reason) => resolve(failed(call, reason)));
      this.#runHook(hook, index).then(resolve);
    });
  }

  async #goInside(): Promise<Outcome> {
    const { call } = this;
    this.#stopClock?.();
    this.#isInside = true;
    call.hookMs = performance.now() - this.#startedAt;
    try {
      return await this.innerStages();
    } catch (error) {
      return failed(call, explain(error, this.parts.log));
    } finally {
      this.#isInside = false;
      const deadline = call.lifetime.ran ? call.deadline : this.deadline;
      if (!this.#own.ended) this.#startClock(Math.max(deadline, performance.now() + WAY_BACK_MS));
    }
  }

  async #runHook(hook: Hook, index: number): Promise<CallResult> {
    const { call, parts } = this;
    let below: Promise<CallResult> | undefined;
    let hasReturned = false;
    const next = () => {
      const misuse = (below && "a second time") || (hasReturned && "after it had returned");
      if (misuse) return Promise.resolve(hookFailure(call, hook, new Error(`It called next() ${misuse}.`), parts));
      below = this.#through(index + 1);
      return below;
    };
    try {
      const run = hook.code.loaded as HookFunction;
      const returned = await run(new CallForHook(call, this.#args, this.#phase, hook.config, this), next);
      if (isIgnored(returned, this.#phase)) return await (below ?? next());
      return checkHookResult(call, returned, parts.secrets);
    } catch (thrown) {
      return hookFailure(call, hook, thrown, parts);
    } finally {
      hasReturned = true;
    }
  }
}
