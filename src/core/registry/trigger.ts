import type { JsonObject } from "../../util/json.ts";
import { type Caller, frozenCaller } from "../call/origin.ts";

/** One of the manifest's `triggers`. It has `cron` or `webhook`, and `skill` or `signal`. */
export interface TriggerRecord {
  name: string;
  description?: string;
  enabled?: boolean;
  cron?: string;
  timezone?: string;
  webhook?: { secretEnv: string; header?: string };
  id?: string;
  if?: string;
  skill?: string;
  signal?: string;
  to?: string | string[];
  args?: JsonObject;
  scope?: string;
  claims?: JsonObject;
}

export const TRIGGER_PREFIX = "trigger:";

/** Jobs, keys and signals belong to a caller's name, so nobody but a trigger may have such a one. */
export const isTriggerName = (name: unknown): boolean => typeof name === "string" && name.startsWith(TRIGGER_PREFIX);

export const KEPT_FOR_TRIGGERS = `A name that begins "${TRIGGER_PREFIX}" is kept for triggers. Pick another.`;

export const callerOfTrigger = ({ name, scope, claims }: TriggerRecord): Caller =>
  frozenCaller({ name: TRIGGER_PREFIX + name, scope, claims });
