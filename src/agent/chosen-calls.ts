import type { Call } from "../core/call/call.ts";
import { DispatchError, ERRORS, type ErrorCode } from "../core/call/errors.ts";
import type { Job } from "../core/call/job.ts";
import { endWaiting } from "../core/call/outcome.ts";
import { isWaiting, type Outcome, toResult } from "../core/call/waiting.ts";
import { isReadOnly } from "../core/registry/reach.ts";
import type { Registry } from "../core/registry/registry.ts";
import type { View } from "../core/registry/view.ts";
import { mayWait } from "../core/registry/workflows.ts";
import { fullText } from "../core/values/render.ts";
import { encodedForms, redacted, replaceAll, stringsUnder } from "../core/values/secrets.ts";
import { childOrigin } from "../pipeline/nested-calls.ts";
import { missingFor, type Pipeline } from "../pipeline/pipeline.ts";
import type { Json } from "../util/json.ts";
import { clip } from "../util/text.ts";
import { callersSkills } from "./callers-skills.ts";

function mayHaveActed(outcome: Outcome): boolean {
  if (isWaiting(outcome)) return outcome.stop?.hasActed ?? outcome.job.steps !== undefined;
  return outcome.ok || !ERRORS[outcome.error.code as ErrorCode]?.refusal;
}

/**
 * The calls that one handler makes with its caller's rights, each of which needs its own approval. The first that has to
 * wait for a person ends the handler's call, so that no code can catch that and go on.
 */
export class ChosenCalls {
  readonly #underWay = new Set<Promise<unknown>>();
  /** The latest call that may have to wait. It runs alone, so that nothing gets past it. */
  #barrier: Promise<unknown> = Promise.resolve();
  readonly #writes: string[] = [];
  #waitingFor?: Job;

  constructor(
    private readonly parts: { pipeline: Pipeline; registry: Registry },
    private readonly parent: Call,
  ) {}

  async call(name: string, args: unknown): Promise<Json> {
    const view = this.#view();
    const family = view.lookup(name)?.family;
    // A tool that its server has yet to list may need a person too.
    const listing = this.#whenListed(name, view);
    const isBarrier = listing !== undefined || (family && mayWait(family));
    const turn = isBarrier ? Promise.allSettled([...this.#underWay, listing]) : this.#barrier;
    const making = turn.then(() => (this.#waitingFor ? undefined : this.#make(name, args)));
    this.#underWay.add(making);
    if (isBarrier) this.#barrier = Promise.allSettled([making]);
    const outcome = await making.finally(() => this.#underWay.delete(making));
    if (!outcome || isWaiting(outcome)) throw await this.#stop(this.#waitingFor as Job);
    if (outcome.ok) return outcome.result;
    throw DispatchError.from(outcome.error);
  }

  #view() {
    return callersSkills(this.parent, this.parts.registry, true);
  }

  /** Undefined unless the call needs a server that is still starting. */
  #whenListed(name: string, view: View): Promise<void> | undefined {
    const { registry } = this.parts;
    if (!registry.isPending()) return undefined;
    const missing = missingFor(name, view);
    return registry.isPending(missing) ? registry.whenListed(missing) : undefined;
  }

  async #make(name: string, args: unknown): Promise<Outcome> {
    const { parent } = this;
    const view = this.#view();
    if (parent.lifetime.abortReason || parent.lifetime.ended)
      throw parent.lifetime.abortReason ?? new Error("The call has ended.");
    const isDelegated = parent.request.parent?.relation === "delegated";
    const outcome = await this.parts.pipeline.dispatch(name, args, {
      origin: { ...childOrigin(parent), approved: false },
      parent: { call: parent, relation: isDelegated ? "delegated" : "chosen" },
      view,
      latestView: () => this.#view(),
      signal: parent.lifetime,
      author: "handler",
    });
    const [skill, layer] = [view.skill(name), view.lookup(name)?.family.layer];
    if (skill && layer && mayHaveActed(outcome) && !isReadOnly(skill, layer)) {
      const sent = (args ?? {}) as Json;
      const shown = JSON.stringify(redacted(sent, skill.unlogged, (text) => text));
      const result = replaceAll(fullText(toResult(outcome)), encodedForms(stringsUnder(sent, skill.unlogged)));
      this.#writes.push(`${outcome.skill}(${clip(shown, 100)}) gave ${clip(result, 100)}`);
    }
    if (isWaiting(outcome)) this.#waitingFor ??= outcome.job;
    return outcome;
  }

  async #stop(job: Job): Promise<DispatchError> {
    await Promise.allSettled(this.#underWay);
    const hasActed = this.#writes.length > 0 || this.parent.journal.hasWrites;
    return endWaiting(this.parent, job, { hasActed, earlierCalls: this.#writes });
  }
}
