import type { Call } from "../core/call/call.ts";
import type { CallResult } from "../core/call/call-result.ts";
import { DispatchError, ERRORS, type ErrorCode } from "../core/call/errors.ts";
import type { Job } from "../core/call/job.ts";
import type { Family } from "../core/registry/layer.ts";
import { isReadOnly, mayNeedApproval } from "../core/registry/reach.ts";
import type { Registry } from "../core/registry/registry.ts";
import { wholeText } from "../core/values/render.ts";
import { redacted } from "../core/values/secrets.ts";
import { originUnder } from "../pipeline/nested-calls.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import type { Json } from "../util/json.ts";
import { clip } from "../util/text.ts";
import { callersSkills } from "./callers-skills.ts";

const EARLIER = "\nBefore that it made these calls, which must not be made again:";
const MAX_LISTED = 30;

/** What a call that stopped for a person says of its side effects, for those who reword its error. */
export function earlierCallsIn(outcome: CallResult): string {
  const at = outcome.ok ? -1 : outcome.error.message.indexOf(EARLIER);
  return outcome.ok || at < 0 ? "" : outcome.error.message.slice(at);
}

const mayWait = (family: Family) => mayNeedApproval(family) || family.versions.some(({ record }) => record.asks);

/**
 * The calls that one handler makes with its caller's rights, each of which needs its own approval. The first that has to
 * wait for a person ends the handler's call, so that no code can catch that and go on.
 */
export class ChosenCalls {
  readonly #underWay = new Set<Promise<unknown>>();
  /** The latest call that may have to wait. It runs alone, so that nothing gets past it. */
  #barrier: Promise<unknown> = Promise.resolve();
  readonly #effects: string[] = [];
  #waitingFor?: Job;

  constructor(
    private readonly parts: { pipeline: Pipeline; registry: Registry },
    private readonly parent: Call,
  ) {}

  async call(name: string, args: unknown): Promise<Json> {
    const family = this.#view().lookup(name)?.family;
    const isBarrier = family && mayWait(family);
    const turn = isBarrier ? Promise.allSettled(this.#underWay) : this.#barrier;
    const making = turn.then(() => (this.#waitingFor ? undefined : this.#make(name, args)));
    this.#underWay.add(making);
    if (isBarrier) this.#barrier = Promise.allSettled([making]);
    const outcome = await making.finally(() => this.#underWay.delete(making));
    if (!outcome || (this.#waitingFor && outcome.job)) throw await this.#stop(this.#waitingFor as Job);
    if (outcome.ok) return outcome.result;
    throw DispatchError.from(outcome.error);
  }

  #view() {
    return callersSkills(this.parent, this.parts.registry, true);
  }

  async #make(name: string, args: unknown): Promise<CallResult> {
    const { parent } = this;
    const view = this.#view();
    if (parent.lifetime.abortReason || parent.lifetime.ended)
      throw parent.lifetime.abortReason ?? new Error("The call has ended.");
    const outcome = await this.parts.pipeline.call(name, args, {
      origin: { ...originUnder(parent), approved: false },
      parent,
      view,
      signal: parent.lifetime,
      repair: true,
      isDelegated: parent.request.isDelegated,
    });
    const [skill, layer] = [view.skill(name), view.lookup(name)?.family.layer];
    const isRefused =
      !outcome.ok && (ERRORS[outcome.error.code as ErrorCode]?.refusal || outcome.error.code === "INPUT_REQUIRED");
    if (skill && layer && !isRefused && !isReadOnly(skill, layer)) {
      const shown = JSON.stringify(redacted((args ?? {}) as Json, skill.unlogged, (text) => text));
      this.#effects.push(`\n- ${outcome.skill}(${clip(shown, 100)}) gave ${clip(wholeText(outcome), 100)}`);
    }
    if (!outcome.ok && outcome.job) this.#waitingFor ??= outcome.job;
    return outcome;
  }

  async #stop(job: Job): Promise<DispatchError> {
    await Promise.allSettled(this.#underWay);
    const { parent } = this;
    const needs = job.question
      ? `answer job ${job.id}: ${job.question.question}`
      : `approve job ${job.id}, which then runs by itself.`;
    const stopped = `"${parent.skill.record.name}" has stopped at its call of "${job.skill}", and will not go on. A person must ${needs}`;
    const effects = this.#effects;
    const more = effects.length > MAX_LISTED ? `\n- and, before those, ${effects.length - MAX_LISTED} more` : "";
    // The usual codes would promise that nothing has been done.
    const error =
      effects.length > 0
        ? new DispatchError("SKILL_ERROR", stopped + EARLIER + effects.slice(-MAX_LISTED).join("") + more)
        : new DispatchError(job.question ? "INPUT_REQUIRED" : "APPROVAL_REQUIRED", stopped);
    parent.job = job;
    parent.lifetime.abort(error);
    return error;
  }
}
