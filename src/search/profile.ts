import type { Skill } from "../core/registry/skill.ts";
import type { KnownRequest, KnownRequests } from "../store/known-requests.ts";
import type { Terms } from "../util/keyword-index.ts";

export interface SkillVectors {
  own: Float32Array;
  /** With its requests blended in, if it has any. */
  taught?: Float32Array;
}

/** All that search knows of a skill. There is a new one whenever the skill or its known requests change. */
export interface Profile {
  readonly skill: Skill;
  readonly known: readonly KnownRequest[];
  terms?: [own: Terms, requests: Terms];
  vectors?: SkillVectors;
}

export class Profiles {
  readonly #bySkill = new WeakMap<Skill, Profile>();

  constructor(private readonly knownRequests: KnownRequests) {}

  of(skill: Skill): Profile {
    const known = this.knownRequests.of(skill.record.name);
    const latest = this.#bySkill.get(skill);
    if (latest?.known === known) return latest;
    const profile = { skill, known };
    this.#bySkill.set(skill, profile);
    return profile;
  }
}
