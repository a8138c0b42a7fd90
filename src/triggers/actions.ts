import { DispatchError } from "../core/call/errors.ts";
import { ASYNC } from "../core/call/mode.ts";
import { explain } from "../core/call/outcome.ts";
import { toResult } from "../core/call/waiting.ts";
import { unloggedWithin } from "../core/registry/reach.ts";
import type { TriggerRecord } from "../core/registry/trigger.ts";
import type { JobParts } from "../jobs/parts.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import { type Awaitable, within } from "../util/async.ts";
import type { Firing, LastFiring } from "./firing.ts";
import { FiringKeys } from "./keys.ts";
import type { TriggerTable } from "./table.ts";
import { QuotingError, type Trigger, type TriggerEvent } from "./trigger.ts";

const NOTE_WAIT_MS = 1000;

/** Unlike UNKNOWN_TOOL, it names no other skill to a webhook's sender, and makes that one try again later. */
export class MissingSkill extends DispatchError {
  constructor() {
    super("SKILL_UNAVAILABLE", 'The skill of this trigger is missing. "skill-dispatcher check" shows the cause.');
  }
}

function recipientsOf({ to }: TriggerRecord) {
  if (to === undefined) return "triggers";
  const names = [to].flat();
  return names.includes("*") ? "all" : names;
}

/** Starts a trigger's job or sends its signal, once for each key, and notes what came of it. */
export class TriggerActions {
  readonly keys: FiringKeys;

  constructor(
    private readonly parts: JobParts,
    private readonly pipeline: Pipeline,
    private readonly table: TriggerTable,
  ) {
    this.keys = new FiringKeys(parts);
  }

  /** `keyOf` is asked only if the trigger's `if` holds. `by` is the admin who fires it. */
  async fire(trigger: Trigger, event: TriggerEvent, keyOf: () => Awaitable<string>, by?: string): Promise<Firing> {
    const { log, secrets } = this.parts;
    try {
      if (!(await trigger.appliesTo(event))) return { at: Date.now(), skipped: true };
      const firing = await this.#actOnce(trigger, event, await keyOf());
      if (!firing.isRepeat) await this.note(trigger, { ...firing, by });
      return firing;
    } catch (thrown) {
      const error = explain(thrown, log);
      error.message = secrets.scrub(error.message);
      const message = this.#loggable(trigger, error);
      log.warn(`The trigger "${trigger.name}" did not fire: ${message}`);
      await this.note(trigger, { at: Date.now(), by, error: { code: error.code, message } });
      throw error;
    }
  }

  /** It is only for `/status`, so it must neither fail nor hold up a firing. */
  async note(trigger: Trigger, firing: LastFiring): Promise<void> {
    const noting = this.table.noteFiring(trigger, firing).catch(() => {});
    await within(NOTE_WAIT_MS, noting);
  }

  /** Which part of a body would have become a private argument is not known, so none is quoted. */
  #loggable({ caller, record }: Trigger, error: DispatchError): string {
    if (!(error instanceof QuotingError) || record.skill === undefined) return error.message;
    const family = this.parts.registry.scopeOf(caller).view().lookup(record.skill)?.family;
    const isPublic = family?.versions.every((skill) => unloggedWithin(skill, family.layer).size === 0);
    return isPublic
      ? error.message
      : `${error.withoutQuote} Only its sender is told why, as that may quote a private value.`;
  }

  async #actOnce(trigger: Trigger, event: TriggerEvent, key: string): Promise<Firing> {
    const earlier = await this.keys.earlier(trigger, key);
    if (earlier) return earlier;
    return trigger.record.signal ? this.#sendSignal(trigger, event, key) : this.#startJob(trigger, event, key);
  }

  async #startJob(trigger: Trigger, event: TriggerEvent, key: string): Promise<Firing> {
    const { caller, record } = trigger;
    const args = await trigger.argsOf(event);
    const view = this.parts.registry.scopeOf(caller).view();
    const at = Date.now();
    const request = { origin: { caller }, view, mode: ASYNC, idempotencyKey: key };
    const result = toResult(await this.pipeline.dispatch(`${record.skill}`, args, request));
    if (result.ok || result.job) return { at, jobId: result.job?.id ?? result.callId };
    const held = await this.keys.find(trigger, key);
    // Another firing took the key meanwhile, with other arguments or to die with it.
    if (held && held.call_id !== result.callId) return this.#actOnce(trigger, event, key);
    throw result.error.code === "UNKNOWN_TOOL" ? new MissingSkill() : DispatchError.from(result.error);
  }

  async #sendSignal(trigger: Trigger, event: TriggerEvent, key: string): Promise<Firing> {
    const { caller, record } = trigger;
    const name = await trigger.signalOf(event);
    const body = record.args ? await trigger.argsOf(event) : event.body;
    const at = Date.now();
    const signal = { name, body, sender: caller.name, to: recipientsOf(record), key } as const;
    const { id, delivered, isRepeat } = await this.parts.signals.send(signal);
    await this.keys.rememberSignal(trigger, key, id);
    return { at, signalId: id, delivered, isRepeat };
  }
}
