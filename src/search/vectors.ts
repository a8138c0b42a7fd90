import type { Skill } from "../core/registry/skill.ts";
import type { Embedder } from "../llm/embedder.ts";
import { propertiesOf } from "../schema/walk.ts";
import type { Store } from "../store/store.ts";
import { isObject } from "../util/json.ts";
import { digest, head, tail } from "../util/text.ts";
import type { Profile, SkillVectors } from "./profile.ts";

const BATCH = 64;
/** Small embedding models take only a few hundred tokens, and some servers refuse more. */
export const MAX_EMBEDDED_LENGTH = 480;
/** A skill's own words count as much as this many of its requests. */
const OWN_WEIGHT = 2;

type Stored = [id: string, vector: Float32Array];

/** Keeps the start and the end of a long request, where its point usually is. */
export const shortened = (text: string, length: number): string =>
  text.length > length ? `${head(text, length / 2)} ${tail(text, length / 2)}` : text;

const inWords = (name: string) => name.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").replace(/[_-]+/g, " ");

function textOf({ record, publishedParameters: parameters }: Skill): string {
  const { name, title, description, tags = [] } = record;
  const fields = propertiesOf(parameters).map(
    ([key, field]) => `${inWords(key)}: ${(isObject(field) && field.description) || ""}`,
  );
  const parts = [`${title ?? inWords(name)}:`, description, ...tags, ...fields];
  return head(parts.join(" "), MAX_EMBEDDED_LENGTH);
}

function textsOf({ skill, known }: Profile): string[] {
  const requests = new Set([...(skill.record.examples ?? []), ...known].flatMap(({ request }) => request || []));
  return [textOf(skill), ...[...requests].map((request) => shortened(request, MAX_EMBEDDED_LENGTH))];
}

function blend([first, ...requests]: Float32Array[]): SkillVectors {
  const own = first as Float32Array;
  const sum = (value: number, at: number) =>
    requests.reduce((total, each) => total + (each[at] ?? 0), OWN_WEIGHT * value);
  return { own, taught: requests.length > 0 ? unitVector(own.map(sum)) : undefined };
}

export function unitVector(values: number[] | Float32Array): Float32Array {
  const length = Math.hypot(...values) || 1;
  return Float32Array.from(values, (value) => value / length);
}

/** The skills' vectors: from memory, else from the database, else from the endpoint. */
export class Vectors {
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly embedder: Embedder,
    private readonly modelName: string,
    private readonly store: Store,
  ) {}

  /** Calls are serialized, so that two views never embed the same skill twice. */
  of(profiles: Profile[]): Promise<SkillVectors[]> {
    const vectors = this.#queue.then(async () => {
      const missing = profiles.filter((profile) => !profile.vectors);
      for (let start = 0; start < missing.length; start += BATCH) await this.#fill(missing.slice(start, start + BATCH));
      return profiles.map((profile) => profile.vectors as SkillVectors);
    });
    this.#queue = vectors.catch(() => {});
    return vectors;
  }

  /** Each request has a vector of its own, so that none is cut off by the others and a new one costs one text. */
  async #fill(profiles: Profile[]): Promise<void> {
    const texts = [...new Set(profiles.flatMap(textsOf))];
    const vectors = new Map<string, Float32Array>();
    for (let start = 0; start < texts.length; start += BATCH)
      for (const [text, vector] of await this.#fetch(texts.slice(start, start + BATCH))) vectors.set(text, vector);
    for (const profile of profiles)
      profile.vectors = blend(textsOf(profile).map((text) => vectors.get(text) as Float32Array));
  }

  async #fetch(texts: string[]): Promise<[text: string, vector: Float32Array][]> {
    const items = texts.map((text) => ({ text, id: digest(`${this.modelName}\n${text}`) }));
    // The database is only a cache, so search works without it.
    const vectors = new Map(await this.#loadStored(items.map(({ id }) => id)).catch(() => []));
    const fresh = items.filter(({ id }) => !vectors.has(id));
    if (fresh.length > 0) {
      const embedded = await this.embedder.embed(fresh.map(({ text }) => text));
      const made = fresh.map(({ id }, index): Stored => [id, unitVector(embedded[index] as number[])]);
      for (const [id, vector] of made) vectors.set(id, vector);
      await this.#save(made).catch(() => {});
    }
    return items.map(({ text, id }) => [text, vectors.get(id) as Float32Array]);
  }

  /** Marks what it finds as used, which keeps it from being purged. */
  async #loadStored(ids: string[]): Promise<Stored[]> {
    const rows = await this.store.run((db) =>
      db
        .updateTable("skills_embeddings")
        .set({ updated_at: Date.now() })
        .where("id", "in", ids)
        .returningAll()
        .execute(),
    );
    return rows.map(({ id, vector }) => [id, new Float32Array(new Uint8Array(Buffer.from(vector, "base64")).buffer)]);
  }

  async #save(vectors: Stored[]): Promise<void> {
    const updated_at = Date.now();
    const rows = vectors.map(([id, { buffer }]) => ({
      id,
      vector: Buffer.from(buffer).toString("base64"),
      updated_at,
    }));
    await this.store.run((db) =>
      db
        .insertInto("skills_embeddings")
        .values(rows)
        .onConflict((on) => on.doNothing())
        .execute(),
    );
  }
}
