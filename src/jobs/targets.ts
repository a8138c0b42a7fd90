import type { Rights } from "../access/rights.ts";
import { DispatchError } from "../core/call/errors.ts";
import type { Family, Layer } from "../core/registry/layer.ts";
import { equivalentBehaviours, fingerprintsOf, missingWithin } from "../core/registry/reach.ts";
import type { Registry } from "../core/registry/registry.ts";
import type { Skill } from "../core/registry/skill.ts";
import { loadFailure } from "../core/registry/skill.ts";
import { admissionOf, type JobHead } from "./row.ts";

export interface Target {
  skill: Skill;
  layer: Layer;
  /** The records within its reach behave as they did when the job was taken in. */
  isUnchanged: boolean;
}

/** Finds the skill that a job is for, as this process has it now. Another process may have it otherwise. */
export class JobTargets {
  /** The layers of library scopes, which only this process can find again. */
  readonly #layers = new Map<string, WeakRef<Layer>>();

  constructor(
    private readonly registry: Registry,
    private readonly rights: Rights,
    private readonly manifestName: string,
  ) {}

  remember(layer: Layer): void {
    for (const [id, held] of this.#layers) if (!held.deref()) this.#layers.delete(id);
    this.#layers.set(layer.id, new WeakRef(layer));
  }

  find(job: JobHead): Target | undefined {
    const layer = this.registry.layer(job.layer) ?? this.#layers.get(job.layer)?.deref();
    const family = layer?.find(job.skill);
    const skill = family?.versions.find(({ record }) => (record.version ?? null) === job.version);
    if (job.manifest !== this.manifestName || !layer || !skill || family?.layer !== layer) return undefined;
    const { fingerprint, behaviour } = fingerprintsOf(skill, layer);
    const isUnchanged =
      behaviour === job.behaviour ||
      fingerprint === job.fingerprint ||
      (job.behaviour !== null && equivalentBehaviours(skill, layer).has(job.behaviour));
    return { skill, layer, isUnchanged };
  }

  /** Why it cannot be told now whether the job's skill has changed. */
  outage(job: JobHead): DispatchError | undefined {
    if (this.registry.unknownPrefixes.length === 0) return undefined;
    const target = this.find(job);
    return this.registry.unavailableError(target ? missingWithin(target.skill, target.layer) : [job.skill]);
  }

  /** The skill if this process may run the job, and otherwise what the job fails with should no other process come. */
  toRun(job: JobHead): Target | DispatchError {
    const outage = this.outage(job);
    if (outage) return outage;
    const admission = admissionOf(job);
    const target = this.find(job);
    if (!target) return new DispatchError("UNKNOWN_TOOL", `"${job.skill}" was removed before the job ran.`);
    const objection = this.rights.denialReason(job.owner, admission);
    if (objection) return new DispatchError("FORBIDDEN", `${objection} The job did not run.`);
    if (!target.isUnchanged && (admission.isPinned || job.decision))
      return new DispatchError(
        "CONFLICT",
        `"${job.skill}" changed before the job ${job.has_acted ? "went on." : "ran. Call it again."}`,
      );
    const hooks = this.registry.hooks.covering(target.layer.find(job.skill) as Family);
    const broken = [target.skill, ...hooks.map(({ code }) => code)].find(
      ({ loadError, refusal }) => loadError && !refusal,
    );
    // With no calls coming, nothing else would try it again.
    void broken?.load();
    return broken ? loadFailure(target.skill, broken) : target;
  }
}
