import { randomUUID } from "node:crypto";
import type { AccountTokens } from "../core/call/account.ts";
import type { CallRequest, IncomingCall, RefusedCall } from "../core/call/call.ts";
import { Call } from "../core/call/call.ts";
import type { CallResult } from "../core/call/call-result.ts";
import type { DispatchError } from "../core/call/errors.ts";
import type { FinishedCall } from "../core/call/finished-call.ts";
import { Lifetime } from "../core/call/lifetime.ts";
import { runningJobIn } from "../core/call/mode.ts";
import { explain, failed, succeeded } from "../core/call/outcome.ts";
import { tracing } from "../core/call/tracing.ts";
import { type Outcome, toResult } from "../core/call/waiting.ts";
import { missingWithin } from "../core/registry/reach.ts";
import type { View } from "../core/registry/view.ts";
import type { JobIntake } from "../jobs/intake.ts";
import type { JobParts } from "../jobs/parts.ts";
import { isStepApproved } from "../jobs/workflows/step-approval.ts";
import type { Awaitable } from "../util/async.ts";
import { without } from "../util/json.ts";
import { Listeners } from "../util/listeners.ts";
import { stackOf } from "../util/text.ts";
import { AccountStage } from "./account-stage.ts";
import { Concurrency } from "./concurrency.ts";
import { Deadlines } from "./deadlines.ts";
import type { ExecutorParts } from "./executor.ts";
import { Executor } from "./executor.ts";
import { HookStage } from "./hook-stage.ts";
import { Idempotency } from "./idempotency.ts";
import { InFlight } from "./in-flight.ts";
import { JobStage } from "./job-stage.ts";
import type { PrepareParts } from "./prepare.ts";
import { prepare } from "./prepare.ts";
import { RateLimits } from "./rate-limits.ts";
import type { Stage } from "./stage.ts";
import { traceCall } from "./trace-call.ts";

export type PipelineParts = PrepareParts &
  ExecutorParts &
  JobParts & { intake: JobIntake; accountTokens?: AccountTokens };

/** The names that a call needs and that no skill has, such as those of an MCP server that is starting. */
export function missingFor(name: string, view: View): string[] {
  const family = view.lookup(name)?.family;
  return family ? family.versions.flatMap((skill) => missingWithin(skill, family.layer)) : [name];
}

/** The one path that every call takes, from any surface: prepare, the stages, execute, finalize. */
export class Pipeline {
  readonly finished: Listeners<FinishedCall>;
  readonly inFlight: InFlight;
  readonly #stages: Stage[];
  readonly #idempotency: Idempotency;
  readonly #executor: Executor;

  constructor(private readonly parts: PipelineParts) {
    const { log, shares, settings, store, intake, registry, secrets } = parts;
    const deadlines = new Deadlines();
    this.finished = new Listeners((error) => log.error("A listener for calls threw", { stack: stackOf(error) }));
    this.inFlight = new InFlight(shares, settings.maxInFlight);
    this.#idempotency = new Idempotency(parts);
    this.#executor = new Executor(parts, deadlines);
    // Outermost first. A repeat of a keyed call is answered before it costs a hook's work or a part of a rate limit.
    this.#stages = [
      this.#idempotency,
      new HookStage(registry.hooks, { deadlines, secrets, log }),
      new RateLimits(store),
      new AccountStage(parts.accountTokens, intake),
      new JobStage(intake, this.#executor),
      new Concurrency(shares),
    ];
  }

  get closing(): boolean {
    return this.inFlight.closing;
  }

  /** For those who pass the result on to a caller. */
  call(name: string, sentArgs: unknown, request: CallRequest): Promise<CallResult> {
    return this.dispatch(name, sentArgs, request).then(toResult);
  }

  /** Never rejects: a failure is an outcome. For speed, a call that waits for nothing runs before this returns. */
  dispatch(name: string, sentArgs: unknown, request: CallRequest): Promise<Outcome> {
    if (!tracing.tracer || request.mode?.kind === "dry-run") return this.#call(name, sentArgs, request);
    return traceCall(name, request, (inSpan) => this.#call(name, sentArgs, inSpan));
  }

  #call(name: string, sentArgs: unknown, request: CallRequest): Promise<Outcome> {
    // A job has its skill already, and must not be given a newer one.
    const reading = runningJobIn(request) ? undefined : this.parts.registry.saved?.viewToCall(name, request);
    if (!reading) return this.#callInView(name, sentArgs, request);
    return reading.then(
      (view) => this.#callInView(name, sentArgs, { ...request, view }),
      (error) => this.#callInView(name, sentArgs, request, explain(error, this.parts.log)),
    );
  }

  /** `failure` is why it cannot be told which skill has the name. */
  async #callInView(name: string, sentArgs: unknown, request: CallRequest, failure?: DispatchError): Promise<Outcome> {
    const { registry } = this.parts;
    const missing = registry.unknownPrefixes.length > 0 ? missingFor(name, request.view) : undefined;
    if (missing && request.view.latest && registry.isPending(missing))
      return this.#callWhenListed(missing, name, sentArgs, request);
    const startedAt = performance.now();
    const id = runningJobIn(request)?.id ?? randomUUID();
    const incoming: IncomingCall = { id, name, sentArgs, request, lifetime: new Lifetime(request.signal) };
    const obstacle = this.inFlight.overload(request) ?? (missing && registry.unavailableError(missing));
    const entry = this.inFlight.enter(incoming);

    const preparing = failure ? { ...incoming, error: failure } : prepare(this.parts, incoming, obstacle);
    const call = preparing instanceof Promise ? await preparing : preparing;
    let outcome: Outcome;
    try {
      const answering = call instanceof Call ? this.#start(call) : this.#refuse(call);
      outcome = answering instanceof Promise ? await answering : answering;
    } catch (error) {
      outcome = failed(call, explain(error, this.parts.log));
    }
    this.#finalize({ call, result: toResult(outcome), durationMs: performance.now() - startedAt });
    this.inFlight.leave(entry);
    return call.follow ? call.follow() : outcome;
  }

  async #callWhenListed(awaited: string[], name: string, sentArgs: unknown, request: CallRequest): Promise<Outcome> {
    await this.parts.registry.whenListed(awaited);
    return this.#call(name, sentArgs, { ...request, view: request.view.latest?.() ?? request.view });
  }

  #start(call: Call): Awaitable<Outcome> {
    if (call.isDryRun) return this.#dryRun(call);
    if (call.bound) call.step?.onBound?.(call.redact(call.bound));
    const hasRules = typeof call.skill.record.approval === "object" || call.step?.run !== undefined;
    return hasRules && call.lacksApproval ? this.#evaluateApproval(call) : this.#execute(call);
  }

  /** The handler's own types may fill in or change an argument, and `approval` is about what it then gets. */
  async #evaluateApproval(call: Call): Promise<Outcome> {
    try {
      call.converted = await this.#executor.convertedArguments(call);
    } catch (error) {
      return this.#refuse({ ...call, error: explain(error, this.parts.log) });
    }
    call.isWaived = (await call.skill.policy?.waives(call.origin.caller, call.args, call.converted)) ?? false;
    if (call.step?.run && call.lacksApproval) call.isApprovedStep = await isStepApproved(call);
    return this.#execute(call);
  }

  #execute(call: Call, from = 0): Awaitable<Outcome> {
    for (let index = from; index < this.#stages.length; index++) {
      const stage = this.#stages[index] as Stage;
      if (stage.applies(call)) return stage.run(call, async () => this.#execute(call, index + 1));
    }
    return this.#executor.run(call);
  }

  async #dryRun(call: Call): Promise<CallResult> {
    await this.#executor.convertedArguments(call);
    return succeeded(call, without(call.args, call.skill.bound));
  }

  async #refuse(refusal: RefusedCall): Promise<Outcome> {
    return (await this.#idempotency.recall(refusal)) ?? failed(refusal, refusal.error);
  }

  #finalize(finished: FinishedCall): void {
    const { call } = finished;
    const { request, lifetime } = call;
    lifetime.end();
    if (call instanceof Call) call.release();
    const job = runningJobIn(request);
    if (job) job.mayHaveActed = call instanceof Call && call.effects.arePossible;
    if (request.mode?.kind !== "dry-run") this.finished.emit(finished);
  }
}
