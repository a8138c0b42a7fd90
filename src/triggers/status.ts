import type { ErrorInfo } from "../core/call/errors.ts";
import { LOCAL_CALLER } from "../core/call/origin.ts";
import type { JobParts } from "../jobs/parts.ts";
import type { Env } from "../settings/env.ts";
import type { TriggerRow } from "../store/tables.ts";
import { defined } from "../util/json.ts";
import type { LastFiring } from "./firing.ts";
import { DEFAULT_TIME_ZONE } from "./schedule.ts";
import { secretOf } from "./signature.ts";
import type { TriggerTable } from "./table.ts";
import type { Trigger } from "./trigger.ts";

export interface TriggerStatus {
  name: string;
  description?: string;
  kind: "cron" | "webhook";
  enabled: boolean;
  cron?: string;
  timezone?: string;
  skill?: string;
  signal?: string;
  /** The variable that should hold a webhook's secret, and does not. Until it does, each delivery is refused. */
  lacksSecret?: string;
  /** In the past while it is overdue. */
  nextAt?: string;
  /** The open job that keeps an overdue time from firing. */
  waitsFor?: string;
  last?: {
    at: string;
    /** Its job's state, or `started` once that is purged; `sent` for a signal; or `refused`. */
    outcome: string;
    jobId?: string;
    signalId?: string;
    delivered?: number;
    by?: string;
    error?: ErrorInfo;
  };
  /** The database could not be read, so `nextAt` and `last` are not known. */
  unavailable?: true;
}

const iso = (time: number) => new Date(time).toISOString();

export function describe({ record, schedule }: Trigger, env: Env): TriggerStatus {
  const { name, description, enabled = true, cron, timezone = DEFAULT_TIME_ZONE, skill, signal, webhook } = record;
  return defined({
    name,
    description,
    kind: schedule ? "cron" : "webhook",
    enabled,
    ...(cron && { cron, timezone }),
    skill,
    signal,
    lacksSecret: webhook && !secretOf(webhook, env) ? webhook.secretEnv : undefined,
  });
}

async function lastOf({ reader }: Pick<JobParts, "reader">, row?: TriggerRow): Promise<TriggerStatus["last"]> {
  if (!row?.last_firing) return undefined;
  const { at, jobId, signalId, delivered, by, error }: LastFiring = JSON.parse(row.last_firing);
  const job = jobId === undefined ? undefined : (await reader.clipped(jobId))?.(LOCAL_CALLER);
  const outcome = error ? "refused" : signalId ? "sent" : (job?.state ?? "started");
  return defined({ at: iso(at), outcome, jobId, signalId, delivered, by, error: error ?? job?.error });
}

export async function statusOf(parts: JobParts, table: TriggerTable, trigger: Trigger): Promise<TriggerStatus> {
  const described = describe(trigger, parts.settings.env);
  const row = await table.find(trigger);
  const dueAt = (described.enabled && trigger.schedule?.dueAt(row)) || undefined;
  return defined({
    ...described,
    nextAt: dueAt === undefined ? undefined : iso(dueAt),
    waitsFor: row && dueAt && dueAt <= Date.now() ? await table.openJobOf(trigger) : undefined,
    last: await lastOf(parts, row),
  });
}
