import { Call, type CallRequest } from "../core/call.ts";
import { Canaries } from "../core/canaries.ts";
import { DispatchError, doesNotLoad } from "../core/errors.ts";
import type { FairShare } from "../core/fair-share.ts";
import { checkResult, handlerError, hideWriteOnly } from "../core/outcome.ts";
import type { Secrets } from "../core/secrets.ts";
import type { Loaded, Skill } from "../core/skill.ts";
import type { CallResult, Log } from "../core/types.ts";
import { isThenable, within } from "../util/async.ts";
import { messageOf, stackOf } from "../util/text.ts";
import { readArguments, validateArguments } from "./arguments.ts";
import { Deadlines } from "./deadlines.ts";

/** A step between validation and running. It may refuse by throwing, answer by itself, or go on with `next`. */
export interface Stage {
  applies(call: Call): boolean;
  run(call: Call, next: () => Promise<CallResult>): Promise<CallResult>;
  /** May still answer a call that was refused before any stage ran. */
  recall?(call: Call): Promise<CallResult | undefined>;
}

export type Recorder = (call: Call, result: CallResult, durationMs: number) => void;

/** `ok`, the error's code, or `accepted` for a call that only became a job and is recorded again when that runs. */
export const outcomeName = ({ request }: Call, result: CallResult): string =>
  !result.ok ? result.error.code : request.async ? "accepted" : "ok";

interface Parts {
  secrets: Secrets;
  log: Log;
  maxInFlight: number;
  shares: FairShare;
}

const shuttingDown = () =>
  new DispatchError("OVERLOADED", "The service is shutting down. Try again.", { retryAfterSeconds: 1 });

/** The one path that every call takes: resolve, repair, validate, the stages, run, check the result, record. */
export class Dispatch {
  readonly stages: Stage[] = [];
  readonly recorders: Recorder[] = [(call, result) => this.canaries.count(call, result)];
  readonly canaries = new Canaries();
  readonly inFlight = new Set<Call>();
  closing = false;
  readonly #deadlines = new Deadlines();
  #isPastGrace = false;
  #onIdle?: () => void;

  constructor(private readonly parts: Parts) {}

  /** Never rejects: a failure is a result. */
  async call(name: string, args: unknown, request: CallRequest): Promise<CallResult> {
    const call = new Call(name, args, request);
    let isValid = false;
    let result: CallResult;
    this.inFlight.add(call);
    try {
      const canary = this.#resolve(call);
      if (canary) await this.#tryCanary(call, canary);
      validateArguments(call, (call.skill.loaded ?? (await this.#load(call))).parameters);
      isValid = true;
      const outcome = request.dryRun ? call.succeeded(call.args) : this.#proceed(call, 0);
      result = outcome instanceof Promise ? await outcome : outcome;
    } catch (error) {
      result = isValid ? call.failed(this.explain(error)) : await this.#refuse(call, this.explain(error));
    }
    call.end();
    call.skill?.leave();
    if (request.job) request.job.ran = call.ran;
    this.inFlight.delete(call);
    const durationMs = performance.now() - call.startedAt;
    if (!request.dryRun) for (const record of this.recorders) record(call, result, durationMs);
    if (this.inFlight.size === 0) this.#onIdle?.();
    return result;
  }

  /** Any error as one that a caller may see. What we did not foresee goes to the log instead. */
  explain(error: unknown): DispatchError {
    if (error instanceof DispatchError) return error;
    this.parts.log.error("Internal error", { stack: stackOf(error) });
    return new DispatchError("INTERNAL", "The service failed unexpectedly. Its log has the cause.");
  }

  /** Refuses new calls, waits for the running ones, and cancels those that outlast the grace period. */
  async drain(graceMs: number): Promise<void> {
    this.closing = true;
    if (this.inFlight.size === 0) return;
    const idle = new Promise<void>((resolve) => {
      this.#onIdle = resolve;
    });
    await within(graceMs, idle);
    this.#isPastGrace = true;
    const cutOff = new DispatchError("CANCELLED", "The service shut down before the call ended.");
    for (const call of this.inFlight) call.abort(call.ran ? cutOff : shuttingDown());
    await within(1000, idle);
  }

  /** Gives the canary, if the call falls in its share. */
  #resolve(call: Call): Skill | undefined {
    const { view, parent, job } = call.request;
    const found = view.lookup(call.name);
    if (!found) throw view.unknown(call.name);
    call.skill = found.pinned ?? found.family.stable;
    call.layer = found.family.layer;
    call.skill.enter();
    if (this.closing && (!parent || this.#isPastGrace)) throw shuttingDown();
    // What is part of a call that was already let in is not shed.
    if (!parent && !job && !this.#hasRoomFor(call)) {
      throw new DispatchError("OVERLOADED", "The service has too many calls under way. Try again.", {
        retryAfterSeconds: 1,
      });
    }
    call.args = readArguments(call, call.sentArgs);
    return found.pinned ? undefined : this.canaries.offer(found.family, call);
  }

  #hasRoomFor({ request: { caller } }: Call): boolean {
    const { shares, maxInFlight: limit } = this.parts;
    // The call itself is counted already.
    const taken = this.inFlight.size - 1;
    if (!shares.isTight(taken, limit)) return true;
    let held = -1;
    for (const { request } of this.inFlight) if (request.caller.name === caller.name) held++;
    return shares.allows(caller.name, { held, taken, limit });
  }

  async #refuse(call: Call, error: DispatchError): Promise<CallResult> {
    try {
      for (const stage of error.code === "OVERLOADED" ? [] : this.stages) {
        const recalled = await stage.recall?.(call);
        if (recalled) return recalled;
      }
      return call.failed(error);
    } catch (other) {
      return call.failed(this.explain(other));
    }
  }

  async #tryCanary(call: Call, canary: Skill): Promise<void> {
    await canary.load();
    if (!canary.loaded || canary.loaded.parameters.errors(structuredClone(call.args))) return;
    call.skill.leave();
    call.skill = canary;
    canary.enter();
  }

  async #load({ skill }: Call): Promise<Loaded> {
    const knownCause = skill.fault?.message;
    await skill.load();
    if (skill.loaded) return skill.loaded;
    const cause = skill.fault?.message;
    throw skill.refusal ?? this.#unavailable(skill, cause === knownCause ? undefined : cause);
  }

  #unavailable(skill: Skill, newCause?: string): DispatchError {
    if (newCause) this.parts.log.error(`"${skill.id}" does not load: ${newCause}`);
    return doesNotLoad(`"${skill.record.name}"`);
  }

  #proceed(call: Call, from: number): CallResult | Promise<CallResult> {
    for (let index = from; index < this.stages.length; index++) {
      const stage = this.stages[index] as Stage;
      if (stage.applies(call)) return stage.run(call, async () => this.#proceed(call, index + 1));
    }
    const warming = call.skill.runner.warmUp?.(call);
    if (!warming) return this.#run(call);
    return warming.then(
      () => this.#run(call),
      (error) => call.failed(error instanceof DispatchError ? error : this.#unavailable(call.skill, messageOf(error))),
    );
  }

  #run(call: Call): CallResult | Promise<CallResult> {
    if (typeof call.request.signal === "object") call.followCaller();
    if (call.abortReason) throw call.abortReason;
    call.deadline = performance.now() + call.timeoutMs;
    call.ran = true;
    try {
      const returned = (call.skill.loaded as Loaded).handler(call.args, call);
      if (!isThenable(returned)) return this.#succeed(call, returned);
      return this.#deadlines.watch(call, returned).then(
        (value) => this.#succeed(call, value),
        (thrown) => this.#fail(call, thrown),
      );
    } catch (thrown) {
      return this.#fail(call, thrown);
    }
  }

  #succeed(call: Call, returned: unknown): CallResult {
    this.#deadlines.release(call);
    try {
      return call.succeeded(checkResult(call, returned, this.parts.secrets));
    } catch (error) {
      return call.failed(this.explain(error));
    }
  }

  #fail(call: Call, thrown: unknown): CallResult {
    this.#deadlines.release(call);
    const error = handlerError(call, thrown, this.parts.secrets);
    if (error.code === "SKILL_FAILED") {
      this.parts.log.error(`"${call.skill.id}" threw`, {
        callId: call.id,
        stack: hideWriteOnly(call, stackOf(thrown)),
      });
    }
    return call.failed(error);
  }
}
