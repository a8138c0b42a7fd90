import type { View } from "../core/registry/view.ts";
import { timeSliced } from "../util/async.ts";
import { KeywordIndex } from "../util/keyword-index.ts";
import type { StemCache } from "../util/terms.ts";
import type { Profile, Profiles, SkillVectors } from "./profile.ts";
import { termsOf } from "./skill-terms.ts";
import type { Vectors } from "./vectors.ts";

/** The search index of one view. When known requests change, only the affected skills are reindexed. */
export class ViewIndex {
  readonly keywords: KeywordIndex;
  /** The positions of the skills that have example or known requests. */
  taught: number[] = [];
  #profiles: Profile[] = [];
  #revision?: number;
  #updating = Promise.resolve();
  #vectors?: Promise<SkillVectors[]>;

  constructor(
    private readonly view: View,
    private readonly profiles: Profiles,
  ) {
    this.keywords = new KeywordIndex(view.families.length);
  }

  /** `revision` is that of the known requests. */
  update(revision: number): Promise<void> {
    if (revision !== this.#revision) this.#updating = this.#updating.then(() => this.#reindex());
    this.#revision = revision;
    return this.#updating;
  }

  vectors(source: Vectors): Promise<SkillVectors[]> {
    this.#vectors ??= source.of(this.#profiles).catch((error) => {
      this.#vectors = undefined;
      throw error;
    });
    return this.#vectors;
  }

  async #reindex(): Promise<void> {
    const stems: StemCache = new Map();
    const profiles = this.view.families.map(({ stable }) => this.profiles.of(stable));
    const changed = [...profiles.entries()].filter(([position, profile]) => profile !== this.#profiles[position]);
    for await (const [position, profile] of timeSliced(changed)) {
      profile.terms ??= termsOf(profile.skill, profile.known, stems);
      this.keywords.set(position, ...profile.terms);
    }
    this.#profiles = profiles;
    this.taught = profiles.flatMap(({ terms }, position) => (terms?.[1].size ? position : []));
    if (changed.length > 0) this.#vectors = undefined;
  }
}
