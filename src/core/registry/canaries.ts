import { hash } from "node:crypto";
import { Listeners } from "../../util/listeners.ts";
import type { Call } from "../call/call.ts";
import type { CallResult } from "../call/call-result.ts";
import { statusOf } from "../call/errors.ts";
import type { Origin } from "../call/origin.ts";
import { LOCAL_CALLER } from "../call/origin.ts";
import type { Family, Layer } from "./layer.ts";
import type { Skill } from "./skill.ts";

const DEFAULT_MIN_CALLS = 20;

/** Identifies one definition of a canary across processes. */
export interface CanaryId {
  key: string;
  fingerprint: string;
}

interface CanaryStats extends CanaryId {
  calls: number;
  errors: number;
  rolledBack: boolean;
}

/** Decides which calls a canary gets, and rolls back one that fails too often. */
export class Canaries {
  readonly rollbacks = new Listeners<CanaryId>();
  readonly #stats = new Map<string, CanaryStats>();

  /** The canary, if this call falls in its share. */
  select({ canary, layer }: Family, { routingKey, caller }: Origin): Skill | undefined {
    if (!canary || this.#statsOf(canary, layer).rolledBack) return undefined;
    // Without API keys every caller has the same name, so sticky routing would send the canary all calls or none.
    const key = routingKey ?? (caller === LOCAL_CALLER ? undefined : caller.name);
    const draw =
      key === undefined ? Math.random() : hash("sha1", `${canary.id} ${key}`, "buffer").readUInt32BE() / 2 ** 32;
    return draw * 100 < (canary.record.canary?.percent ?? 0) ? canary : undefined;
  }

  /** Counts a call whose handler ran. */
  count({ skill, layer, effects }: Pick<Call, "skill" | "layer" | "effects">, result: CallResult): void {
    const rules = skill.record.canary;
    if (!rules || layer.find(skill.record.name)?.stable === skill) return;
    // A caller's mistake says nothing about the canary.
    if (!result.ok && statusOf(result.error.code) < 500 && !effects.hasUpstreamFault) return;
    const stats = this.#statsOf(skill, layer);
    stats.calls++;
    if (!result.ok) stats.errors++;
    const { maxErrorRate = 1, minCalls = DEFAULT_MIN_CALLS } = rules;
    if (stats.rolledBack || stats.calls < minCalls || stats.errors / stats.calls <= maxErrorRate) return;
    stats.rolledBack = true;
    this.rollbacks.emit({ key: stats.key, fingerprint: stats.fingerprint });
  }

  /** Applies a rollback that another process made. */
  rollBack(id: CanaryId): void {
    const stats = this.#stats.get(id.key) ?? { ...id, calls: 0, errors: 0, rolledBack: true };
    stats.rolledBack ||= stats.fingerprint === id.fingerprint;
    this.#stats.set(id.key, stats);
  }

  statusOf({ name, canary, layer }: Family) {
    if (!canary) return undefined;
    const { calls, errors, rolledBack } = this.#statsOf(canary, layer);
    return {
      skill: name,
      version: canary.record.version,
      percent: canary.record.canary?.percent,
      calls,
      errors,
      withdrawn: rolledBack,
    };
  }

  /** The counts are reset when the record changes. */
  #statsOf({ id, fingerprint }: Skill, layer: Layer): CanaryStats {
    const key = layer.id ? `${layer.id}/${id}` : id;
    let stats = this.#stats.get(key);
    if (stats?.fingerprint !== fingerprint) stats = { key, fingerprint, calls: 0, errors: 0, rolledBack: false };
    this.#stats.set(key, stats);
    return stats;
  }
}
