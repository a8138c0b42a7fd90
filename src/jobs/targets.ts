import type { Rights } from "../access/rights.ts";
import { DispatchError } from "../core/call/errors.ts";
import type { Family, Layer } from "../core/registry/layer.ts";
import { equivalentBehaviours, fingerprintsOf, missingWithin } from "../core/registry/reach.ts";
import type { Registry } from "../core/registry/registry.ts";
import type { Skill } from "../core/registry/skill.ts";
import { loadFailure, nameIn } from "../core/registry/skill.ts";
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

  layerOf({ manifest, layer }: JobHead): Layer | undefined {
    return manifest === this.manifestName
      ? (this.registry.layer(layer) ?? this.registry.saved?.layer(layer) ?? this.#layers.get(layer)?.deref())
      : undefined;
  }

  find(job: JobHead): Target | undefined {
    const layer = this.layerOf(job);
    const family = layer?.find(job.skill);
    const called = family?.versions.find(({ record }) => (record.version ?? null) === job.version);
    // A job whose steps have begun has kept them, so it outlives its version.
    const skill = called ?? (job.workflow_phase ? family?.stable : undefined);
    if (!layer || !skill || family?.layer !== layer) return undefined;
    const { fingerprint, behaviour } = fingerprintsOf(skill, layer);
    const isUnchanged =
      behaviour === job.behaviour ||
      fingerprint === job.fingerprint ||
      (job.behaviour !== null && equivalentBehaviours(skill, layer).has(job.behaviour));
    return { skill, layer, isUnchanged };
  }

  /** The skill of one of a job's steps, by its id and that of its layer. */
  findStep(job: JobHead, step: { skill: string; layer: string }): Omit<Target, "isUnchanged"> | undefined {
    let layer = this.layerOf(job);
    while (layer && layer.id !== step.layer) layer = layer.parent;
    const skill = layer?.find(nameIn(step.skill))?.versions.find(({ id }) => id === step.skill);
    return skill && layer && { skill, layer };
  }

  /** Why it cannot be told now whether the job's skill has changed. */
  outage(job: JobHead): DispatchError | undefined {
    if (this.registry.unknownPrefixes.length === 0) return undefined;
    const target = this.find(job);
    return this.registry.unavailableError(target ? missingWithin(target.skill, target.layer) : [job.skill]);
  }

  /** Why this process may not run a job. Its steps are undone even if its skill is gone, or its caller's right to it. */
  obstacleTo(job: JobHead): DispatchError | undefined {
    if (job.workflow_phase === "undo" && this.layerOf(job)) return undefined;
    const target = this.toRun(job);
    return target instanceof DispatchError ? target : undefined;
  }

  /** The skill if this process may run the job, and otherwise what the job fails with should no other process come. */
  toRun(job: JobHead): Target | DispatchError {
    const outage = this.outage(job);
    if (outage) return outage;
    const admission = admissionOf(job);
    const target = this.find(job);
    if (!target)
      return new DispatchError(
        "UNKNOWN_TOOL",
        `"${job.skill}" was removed before the job ${job.workflow_phase ? "went on" : "ran"}.`,
      );
    const objection = this.rights.denialReason(job.owner, admission);
    if (objection)
      return new DispatchError("FORBIDDEN", `${objection} The job did not ${job.workflow_phase ? "go on" : "run"}.`);
    if (!target.isUnchanged && !job.workflow_phase && (admission.isPinned || job.decision))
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
