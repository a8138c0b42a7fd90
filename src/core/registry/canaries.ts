import { hash } from "node:crypto";
import { Listeners } from "../../util/listeners.ts";
import type { ResolvedCall } from "../call/call.ts";
import type { CallResult } from "../call/call-result.ts";
import { statusOf } from "../call/errors.ts";
import type { Origin } from "../call/origin.ts";
import { LOCAL_CALLER } from "../call/origin.ts";
import type { Family, Layer } from "./layer.ts";
import type { Skill } from "./skill.ts";

const DEFAULT_MIN_CALLS = 20;

/** Names one record of one canary, in any process. */
export interface CanaryId {
  key: string;
  fingerprint: string;
}

interface Tally extends CanaryId {
  calls: number;
  errors: number;
  withdrawn: boolean;
}

/** Decides which calls a canary gets, and withdraws one that fails too often. */
export class Canaries {
  readonly rollbacks = new Listeners<CanaryId>();
  readonly #tallies = new Map<string, Tally>();

  /** The canary, if this call falls in its share. */
  offer({ canary, layer }: Family, { routingKey, caller }: Origin): Skill | undefined {
    if (!canary || this.#tally(canary, layer).withdrawn) return undefined;
    // With no keys, all callers look alike, and sticking to that would give the canary all or nothing.
    const key = routingKey ?? (caller === LOCAL_CALLER ? undefined : caller.name);
    const draw =
      key === undefined ? Math.random() : hash("sha1", `${canary.id} ${key}`, "buffer").readUInt32BE() / 2 ** 32;
    return draw * 100 < (canary.record.canary?.percent ?? 0) ? canary : undefined;
  }

  /** For a call whose handler ran. */
  count({ skill, layer }: Pick<ResolvedCall, "skill" | "layer">, result: CallResult): void {
    const rules = skill.record.canary;
    if (!rules || layer.find(skill.record.name)?.stable === skill) return;
    // A caller's mistake says nothing about the canary.
    if (!result.ok && statusOf(result.error.code) < 500) return;
    const tally = this.#tally(skill, layer);
    tally.calls++;
    if (!result.ok) tally.errors++;
    const { maxErrorRate = 1, minCalls = DEFAULT_MIN_CALLS } = rules;
    if (tally.withdrawn || tally.calls < minCalls || tally.errors / tally.calls <= maxErrorRate) return;
    tally.withdrawn = true;
    this.rollbacks.emit({ key: tally.key, fingerprint: tally.fingerprint });
  }

  /** Follows another process's withdrawal. */
  withdraw(id: CanaryId): void {
    const tally = this.#tallies.get(id.key) ?? { ...id, calls: 0, errors: 0, withdrawn: true };
    tally.withdrawn ||= tally.fingerprint === id.fingerprint;
    this.#tallies.set(id.key, tally);
  }

  statusOf({ name, canary, layer }: Family) {
    if (!canary) return undefined;
    const { calls, errors, withdrawn } = this.#tally(canary, layer);
    return {
      skill: name,
      version: canary.record.version,
      percent: canary.record.canary?.percent,
      calls,
      errors,
      withdrawn,
    };
  }

  /** A changed record starts afresh. */
  #tally({ id, fingerprint }: Skill, layer: Layer): Tally {
    const key = layer.id ? `${layer.id}/${id}` : id;
    let tally = this.#tallies.get(key);
    if (tally?.fingerprint !== fingerprint) tally = { key, fingerprint, calls: 0, errors: 0, withdrawn: false };
    this.#tallies.set(key, tally);
    return tally;
  }
}
