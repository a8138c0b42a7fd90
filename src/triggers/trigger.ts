import { DispatchError } from "../core/call/errors.ts";
import type { Caller } from "../core/call/origin.ts";
import { callerOfTrigger, type TriggerRecord } from "../core/registry/trigger.ts";
import { callerInput } from "../templates/absence.ts";
import { isTrue } from "../templates/template.ts";
import type { Render } from "../templates/template-compiler.ts";
import { once } from "../util/async.ts";
import type { Json } from "../util/json.ts";
import { messageOf } from "../util/text.ts";
import { Schedule } from "./schedule.ts";
import { compileTemplates } from "./templates.ts";

/** What set a trigger off, as its templates read it. */
export interface TriggerEvent {
  time: number;
  body?: Json;
  headers?: Record<string, string>;
}

/** A template's failure, whose message may quote the body or a value that is made from it. */
export class QuotingError extends DispatchError {
  constructor(
    readonly withoutQuote: string,
    cause: string,
  ) {
    super("INVALID_REQUEST", `${withoutQuote} ${cause}`);
  }
}

/** A sound record of the manifest's `triggers`, ready to use. */
export class Trigger {
  readonly name: string;
  readonly caller: Caller;
  readonly schedule?: Schedule;
  readonly #templates = once(() => compileTemplates(this.record));

  /** `before` is the trigger that had this name until a reload. */
  constructor(
    readonly record: TriggerRecord,
    before?: Trigger,
  ) {
    this.name = record.name;
    this.caller = callerOfTrigger(record);
    const schedule = record.cron === undefined ? undefined : new Schedule(record.cron, record.timezone);
    this.schedule = before?.schedule?.key === schedule?.key ? before?.schedule : schedule;
  }

  async appliesTo(event: TriggerEvent): Promise<boolean> {
    const { applies } = this.#templates();
    return !applies || isTrue(await this.#render("if", applies, event));
  }

  /** Undefined if the record has no `id`. */
  async idOf(event: TriggerEvent): Promise<string | undefined> {
    return this.record.id === undefined ? undefined : this.#text("id", event);
  }

  signalOf(event: TriggerEvent): Promise<string> {
    return this.#text("signal", event);
  }

  async argsOf(event: TriggerEvent): Promise<Json | undefined> {
    return this.#render("args", this.#templates().args, event);
  }

  async #text(field: "id" | "signal", event: TriggerEvent): Promise<string> {
    const value = await this.#render(field, this.#templates()[field], event);
    if (typeof value === "number" || (typeof value === "string" && value.trim() !== "")) return `${value}`;
    const message = `This trigger's "${field}" is ${this.record[field]}, which must be a text or a number. Send that.`;
    throw new DispatchError("INVALID_REQUEST", message);
  }

  async #render(field: string, render: Render, event: TriggerEvent): Promise<Json | undefined> {
    try {
      return await render({ ...event, time: new Date(event.time).toISOString(), caller: callerInput(this.caller) });
    } catch (error) {
      const cause = messageOf(error).replace(/(this) skill/i, "$1 trigger");
      const failure = `This trigger's "${field}" cannot be made.`;
      // The service's own errors name what is absent. Only the engine's quote values.
      if (event.body !== undefined && !(error instanceof DispatchError)) throw new QuotingError(failure, cause);
      throw new DispatchError("INVALID_REQUEST", `${failure} ${cause}`);
    }
  }
}
