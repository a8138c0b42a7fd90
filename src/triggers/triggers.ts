import { randomUUID } from "node:crypto";
import { DispatchError } from "../core/call/errors.ts";
import type { Caller } from "../core/call/origin.ts";
import type { TriggerRecord } from "../core/registry/trigger.ts";
import type { JobParts } from "../jobs/parts.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import { within } from "../util/async.ts";
import type { Json } from "../util/json.ts";
import { clip, didYouMean, digest } from "../util/text.ts";
import { TriggerActions } from "./actions.ts";
import { bodyOf } from "./body.ts";
import type { Firing } from "./firing.ts";
import { Scheduler } from "./scheduler.ts";
import { type Delivery, readableHeaders, verify } from "./signature.ts";
import { describe, statusOf, type TriggerStatus } from "./status.ts";
import { TriggerTable } from "./table.ts";
import { Trigger } from "./trigger.ts";

/** `/status` is most wanted while the database is down. */
const STATUS_WAIT_MS = 2000;

const isEnabled = ({ record }: Trigger) => record.enabled !== false;

/** The manifest's triggers, and the three ways in which one fires: by the clock, by a webhook and by an admin. */
export class Triggers {
  readonly scheduler: Scheduler;
  readonly #table: TriggerTable;
  readonly #actions: TriggerActions;
  #records?: TriggerRecord[];
  #byName = new Map<string, Trigger>();

  constructor(
    private readonly parts: JobParts,
    pipeline: Pipeline,
  ) {
    this.#table = new TriggerTable(parts.store, parts.settings.manifestName);
    this.#actions = new TriggerActions(parts, pipeline, this.#table);
    this.scheduler = new Scheduler(parts, this.#table, this.#actions);
  }

  update(records: TriggerRecord[]): void {
    if (records === this.#records) return;
    this.#records = records;
    const triggers = records.map((record) => {
      const before = this.#byName.get(record.name);
      return new Trigger(record, before && isEnabled(before) ? before : undefined);
    });
    this.#byName = new Map(triggers.map((trigger) => [trigger.name, trigger]));
    this.scheduler.update(triggers.filter(isEnabled));
  }

  /** Anyone may ask, so the error suggests no other name. */
  requireWebhook(name: string) {
    const trigger = this.#byName.get(name);
    const webhook = trigger?.record.webhook;
    if (webhook && isEnabled(trigger)) return { trigger, webhook };
    throw new DispatchError("NOT_FOUND", `There is no webhook "${clip(name, 100)}".`);
  }

  /** Nothing is parsed or stored before the signature has been checked. */
  async receive(name: string, delivery: Delivery): Promise<Firing> {
    const { trigger, webhook } = this.requireWebhook(name);
    const signedId = verify(webhook, delivery, this.parts.settings.env);
    const event = { time: Date.now(), body: bodyOf(delivery), headers: readableHeaders(webhook, delivery) };
    const keyOf = async () => `webhook ${digest((await trigger.idOf(event)) ?? signedId)}`;
    return this.#actions.fire(trigger, event, keyOf);
  }

  /** It leaves a schedule's next time as it is, and uses up no webhook's `id`. */
  async fireNow(admin: Caller, name: string, body?: Json, idempotencyKey?: string): Promise<Firing> {
    const trigger = this.#require(name);
    const key = `admin ${digest(JSON.stringify([admin.name, idempotencyKey || randomUUID()]))}`;
    const earlier = await this.#actions.keys.earlier(trigger, key);
    if (earlier) return earlier;
    const fire = async () => {
      const event = { time: Date.now(), body, headers: {} };
      const firing = await this.#actions.fire(trigger, event, () => key, admin.name);
      this.parts.log.info(`"${admin.name}" fired the trigger "${name}".`, { jobId: firing.jobId });
      return firing;
    };
    if (!trigger.schedule) return fire();
    const firing = await this.#table.whileLocked(await this.#table.findOrAdd(trigger), async () => {
      const open = await this.#table.openJobOf(trigger);
      if (open) throw new DispatchError("CONFLICT", `Its last run, job ${open}, has not ended. Wait, or cancel that.`);
      return fire();
    });
    if (firing) return firing;
    throw new DispatchError("CONFLICT", `"${name}" is firing at this moment.`);
  }

  status(): Promise<TriggerStatus[]> {
    const statuses = [...this.#byName.values()].map(async (trigger) => {
      const unknown = (): TriggerStatus => ({ ...describe(trigger, this.parts.settings.env), unavailable: true });
      return within(STATUS_WAIT_MS, statusOf(this.parts, this.#table, trigger).catch(unknown), unknown);
    });
    return Promise.all(statuses);
  }

  #require(name: string): Trigger {
    const trigger = this.#byName.get(name);
    if (!trigger) {
      const guess = didYouMean(name, this.#byName.keys());
      throw new DispatchError("NOT_FOUND", `There is no trigger "${clip(name, 100)}".${guess}`);
    }
    if (isEnabled(trigger)) return trigger;
    throw new DispatchError("CONFLICT", `The trigger "${name}" is disabled. Remove its "enabled": false.`);
  }
}
