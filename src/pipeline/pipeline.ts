import { randomUUID } from "node:crypto";
import type { Arrival, CallRequest, Refusal } from "../core/call/call.ts";
import { Call } from "../core/call/call.ts";
import type { CallResult } from "../core/call/call-result.ts";
import type { FinishedCall } from "../core/call/finished-call.ts";
import { Lifetime } from "../core/call/lifetime.ts";
import { explain, failed, succeeded } from "../core/call/outcome.ts";
import { tracing } from "../core/call/tracing.ts";
import { missingWithin } from "../core/registry/reach.ts";
import type { View } from "../core/registry/view.ts";
import type { JobIntake } from "../jobs/intake.ts";
import type { JobParts } from "../jobs/parts.ts";
import { without } from "../schema/bound.ts";
import type { Awaitable } from "../util/async.ts";
import { Listeners } from "../util/listeners.ts";
import { stackOf } from "../util/text.ts";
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

export type PipelineParts = PrepareParts & ExecutorParts & JobParts & { intake: JobIntake };

/** The names that a call needs and that no skill has, such as those of an MCP server that is starting. */
function missingFor(name: string, view: View): string[] {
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
      new JobStage(intake, this.#executor),
      new Concurrency(shares),
    ];
  }

  get closing(): boolean {
    return this.inFlight.closing;
  }

  /**
   * Never rejects: a failure is a result. A call that waits for nothing runs before this returns, which takes a third off
   * the time of a trivial call in the library.
   */
  call(name: string, sentArgs: unknown, request: CallRequest): Promise<CallResult> {
    if (!tracing.tracer || request.dryRun) return this.#call(name, sentArgs, request);
    return traceCall(name, request, (inSpan) => this.#call(name, sentArgs, inSpan));
  }

  async #call(name: string, sentArgs: unknown, request: CallRequest): Promise<CallResult> {
    const { registry } = this.parts;
    const missing = registry.unknownPrefixes.length > 0 ? missingFor(name, request.view) : undefined;
    if (missing && request.view.renewed && registry.awaits(missing))
      return this.#callOnArrival(missing, name, sentArgs, request);
    const startedAt = performance.now();
    const id = request.job?.id ?? randomUUID();
    const arrival: Arrival = { id, name, sentArgs, request, lifetime: new Lifetime(request.signal) };
    const obstacle = this.inFlight.overload(request) ?? (missing && registry.outageOf(missing));
    const place = this.inFlight.enter(arrival);

    const preparing = prepare(this.parts, arrival, obstacle);
    const call = preparing instanceof Promise ? await preparing : preparing;
    let result: CallResult;
    try {
      const answering = call instanceof Call ? this.#start(call) : this.#refuse(call);
      result = answering instanceof Promise ? await answering : answering;
    } catch (error) {
      result = failed(call, explain(error, this.parts.log));
    }
    this.#finalize({ call, result, durationMs: performance.now() - startedAt });
    this.inFlight.leave(place);
    return result;
  }

  async #callOnArrival(awaited: string[], name: string, sentArgs: unknown, request: CallRequest): Promise<CallResult> {
    await this.parts.registry.arrivalOf(awaited);
    return this.#call(name, sentArgs, { ...request, view: request.view.renewed?.() ?? request.view });
  }

  #start(call: Call): Awaitable<CallResult> {
    if (call.request.dryRun) return this.#rehearse(call);
    const hasRules = typeof call.skill.record.approval === "object" && !call.origin.approved;
    return hasRules ? this.#judgeApproval(call) : this.#execute(call);
  }

  /** The handler's own types may fill in or change an argument, and `approval` is about what it then gets. */
  async #judgeApproval(call: Call): Promise<CallResult> {
    try {
      call.converted = await this.#executor.convertedArguments(call);
    } catch (error) {
      return this.#refuse({ ...call, error: explain(error, this.parts.log) });
    }
    call.isWaived = (await call.skill.policy?.waives(call.origin.caller, call.args, call.converted)) ?? false;
    return this.#execute(call);
  }

  #execute(call: Call, from = 0): Awaitable<CallResult> {
    for (let index = from; index < this.#stages.length; index++) {
      const stage = this.#stages[index] as Stage;
      if (stage.applies(call)) return stage.run(call, async () => this.#execute(call, index + 1));
    }
    return this.#executor.run(call);
  }

  async #rehearse(call: Call): Promise<CallResult> {
    await this.#executor.convertedArguments(call);
    return succeeded(call, without(call.args, call.skill.bound));
  }

  async #refuse(refusal: Refusal): Promise<CallResult> {
    return (await this.#idempotency.recall(refusal)) ?? failed(refusal, refusal.error);
  }

  #finalize(finished: FinishedCall): void {
    const { call } = finished;
    const { request, lifetime } = call;
    lifetime.end();
    if (call instanceof Call) call.skill.leave();
    if (request.job) request.job.mayHaveActed = call instanceof Call && call.effects.arePossible;
    if (!request.dryRun) this.finished.emit(finished);
  }
}
