import type { Family } from "../core/registry/layer.ts";
import { View } from "../core/registry/view.ts";
import type { Log } from "../core/values/types.ts";
import type { Model } from "../llm/model.ts";
import type { Settings } from "../settings/settings.ts";
import type { KnownRequests } from "../store/known-requests.ts";
import type { Store } from "../store/store.ts";
import { within } from "../util/async.ts";
import { messageOf } from "../util/text.ts";
import { Profiles, type SkillVectors } from "./profile.ts";
import { addGains } from "./teaching.ts";
import { MAX_EMBEDDED_LENGTH, shortened, unitVector, Vectors } from "./vectors.ts";
import { ViewIndex } from "./view-index.ts";

const MAX_QUERY_LENGTH = 8000;
const SAMPLE_SIZE = 1000;
const VECTOR_WAIT_MS = 10_000;
const MAY_BE_BEHIND = "The database did not answer, so the latest known requests may not count.";
const FAILURE_COOL_DOWN_MS = 15_000;
/**
 * What a match on one rare term adds to a cosine, at most. Keywords count by their strength rather than their rank, so
 * that a strong match wins even in a language that the embedding model does not know.
 */
const KEYWORD_WEIGHT = 0.42;

export interface Ranking {
  families: Family[];
  ranking: "keywords" | "hybrid";
  /** Why vectors were not used, though they are set up. */
  warning?: string;
}

interface SearchParts {
  settings: Settings;
  model: Model;
  store: Store;
  log: Log;
  knownRequests: KnownRequests;
}

function dot(a: Float32Array, b: Float32Array): number {
  if (a.length !== b.length) throw new Error("The endpoint's vectors have changed in size. Give the model a new name.");
  let sum = 0;
  for (let index = 0; index < a.length; index++) sum += (a[index] as number) * (b[index] as number);
  return sum;
}

/**
 * The positions of the highest scores above 0, best first. A sample's cut-off is a cheap lower bound for the real one.
 */
function topPositions(scores: Float32Array, limit: number): number[] {
  const least = scores.slice(0, SAMPLE_SIZE).sort().at(-limit) ?? 0;
  const positions: number[] = [];
  for (let index = 0; index < scores.length; index++)
    if ((scores[index] as number) > 0 && (scores[index] as number) >= least) positions.push(index);
  return positions.sort((a, b) => (scores[b] as number) - (scores[a] as number)).slice(0, limit);
}

/** Ranks the skills of a view. Each view has its own index, so a hidden skill cannot affect a score. */
export class Search {
  readonly #profiles: Profiles;
  readonly #vectors?: Vectors;
  #failure?: { message: string; until: number };

  constructor(private readonly parts: SearchParts) {
    this.#profiles = new Profiles(parts.knownRequests);
    const { model } = parts.settings.embedding;
    if (model) this.#vectors = new Vectors(parts.model.embedder, model, parts.store);
  }

  /** `among` is a narrowing of `view`, which then needs no index of its own. */
  async rank(view: View, query: string, limit: number, among = view): Promise<Ranking> {
    if (view.parts) return this.#rankWithOwn(view.parts, query, limit, among === view ? undefined : among);
    const { knownRequests } = this.parts;
    const indexed = view.derive(this, () => new ViewIndex(view, this.#profiles));
    const isUpToDate = await knownRequests.catchUp();
    await indexed.update(knownRequests.revision);
    const gains = new Float32Array(view.families.length);
    const scores = indexed.keywords.score(shortened(query, MAX_QUERY_LENGTH), gains);
    addGains(scores, gains, indexed.taught);
    const similarities = this.#vectors && (await this.#similarities(indexed, query, this.#vectors));
    const isHybrid = typeof similarities === "object";
    if (isHybrid) {
      const rarest = Math.log(Math.max(scores.length, 20));
      for (const [index, cosine] of similarities.entries())
        scores[index] = 1 + cosine + (KEYWORD_WEIGHT * (scores[index] as number)) / rarest;
    }
    const named = view.find(query.trim());
    if (named) scores[view.families.indexOf(named)] = Infinity;
    if (among !== view)
      for (const [index, family] of view.families.entries()) if (among.find(family.name) !== family) scores[index] = 0;
    const families = topPositions(scores, limit).map((position) => view.families[position] as Family);
    const warning = [similarities, !isUpToDate && MAY_BE_BEHIND].filter((each) => typeof each === "string").join(" ");
    return { families, ranking: isHybrid ? "hybrid" : "keywords", ...(warning && { warning }) };
  }

  /** Shared skills keep their index and their order. A caller's own are placed by ranking them with the best of those. */
  async #rankWithOwn({ shared, own }: Required<View>["parts"], query: string, limit: number, among?: View) {
    const best = await this.rank(shared, query, limit, among);
    if (own.length === 0) return best;
    const { families } = await this.rank(new View([...best.families, ...own]), query, limit, among);
    const rest = [...best.families];
    const placed = families.flatMap((family) => (own.includes(family) ? family : (rest.shift() ?? [])));
    return { ...best, families: [...placed, ...rest].slice(0, limit) };
  }

  /** The query's cosine similarity to each skill, or a message that says why vectors are unavailable. */
  async #similarities(indexed: ViewIndex, query: string, vectors: Vectors): Promise<Float32Array | string> {
    if (this.#failure && performance.now() < this.#failure.until) return this.#failure.message;
    const compare = async () => {
      const [all, [asked = []]] = await Promise.all([
        indexed.vectors(vectors),
        this.parts.model.embedder.embed([shortened(query, MAX_EMBEDDED_LENGTH)]),
      ]);
      const vector = unitVector(asked);
      const cosines = Float32Array.from(all, ({ own }) => dot(vector, own));
      const gains = cosines.map((cosine, index) => {
        const { taught } = all[index] as SkillVectors;
        return taught ? dot(vector, taught) - cosine : 0;
      });
      addGains(cosines, gains, indexed.taught);
      return cosines;
    };
    try {
      return await within(VECTOR_WAIT_MS, compare(), () =>
        Promise.reject<never>(new Error("The vectors are not ready yet.")),
      );
    } catch (error) {
      const message = `Ranked by keywords only. ${messageOf(error)}`;
      this.parts.log.warn(message);
      this.#failure = { message, until: performance.now() + FAILURE_COOL_DOWN_MS };
      return message;
    }
  }
}
