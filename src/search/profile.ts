import type { Skill } from "../core/skill.ts";
import type { KnownRequest, KnownRequests } from "../store/known-requests.ts";
import type { Terms } from "./keyword-index.ts";

/** All that search knows of a skill. There is a new one whenever the skill or its known requests change. */
export interface Profile {
  readonly skill: Skill;
  /** Its examples' requests, and the known ones. */
  readonly requests: string[];
  terms?: Terms;
  vector?: Float32Array;
}

export class Profiles {
  readonly #bySkill = new WeakMap<Skill, Profile & { known: readonly KnownRequest[] }>();

  constructor(private readonly knownRequests: KnownRequests) {}

  of(skill: Skill): Profile {
    const known = this.knownRequests.of(skill.record.name);
    const latest = this.#bySkill.get(skill);
    if (latest?.known === known) return latest;
    const requests = [...(skill.record.examples ?? []), ...known].flatMap(({ request }) => request || []);
    const profile = { skill, requests: [...new Set(requests)], known };
    this.#bySkill.set(skill, profile);
    return profile;
  }
}
