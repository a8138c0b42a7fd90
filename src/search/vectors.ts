import type { Skill } from "../core/skill.ts";
import type { Model } from "../llm/model.ts";
import { propertiesOf } from "../schema/walk.ts";
import type { Store } from "../store/store.ts";
import { isObject } from "../util/json.ts";
import { digest, head } from "../util/text.ts";

const BATCH = 64;
/** Small embedding models take only a few hundred tokens, and some servers refuse more. */
export const MAX_EMBEDDED_LENGTH = 480;

type Stored = [id: string, vector: Float32Array];

const inWords = (name: string) => name.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").replace(/[_-]+/g, " ");

function textOf({ record, publishedParameters: parameters }: Skill): string {
  const { name, title, description, tags = [], examples = [] } = record;
  const fields = propertiesOf(parameters).map(
    ([key, field]) => `${inWords(key)}: ${(isObject(field) && field.description) || ""}`,
  );
  const parts = [
    `${title ?? inWords(name)}:`,
    description,
    ...tags,
    ...examples.flatMap(({ request }) => request ?? []),
    ...fields,
  ];
  return head(parts.join(" "), MAX_EMBEDDED_LENGTH);
}

export function unitVector(values: number[]): Float32Array {
  const length = Math.hypot(...values) || 1;
  return Float32Array.from(values, (value) => value / length);
}

/** The skills' vectors: from memory, else from the database, else from the endpoint. */
export class Vectors {
  readonly #known = new WeakMap<Skill, Float32Array>();
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly model: Model,
    private readonly modelName: string,
    private readonly store: Store,
  ) {}

  /** Requests take turns, so that two views never embed one skill twice. */
  of(skills: Skill[]): Promise<Float32Array[]> {
    const vectors = this.#queue.then(async () => {
      const missing = skills.filter((skill) => !this.#known.has(skill));
      for (let start = 0; start < missing.length; start += BATCH)
        await this.#fetch(missing.slice(start, start + BATCH));
      return skills.map((skill) => this.#known.get(skill) as Float32Array);
    });
    this.#queue = vectors.catch(() => {});
    return vectors;
  }

  async #fetch(skills: Skill[]): Promise<void> {
    const items = skills.map((skill) => {
      const text = textOf(skill);
      return { skill, text, id: digest(`${this.modelName}\n${text}`) };
    });
    // The database only saves work, so search goes on without it.
    const vectors = new Map(await this.#recall(items.map(({ id }) => id)).catch(() => []));
    const fresh = items.filter(({ id }) => !vectors.has(id));
    if (fresh.length > 0) {
      const embedded = await this.model.embed(fresh.map(({ text }) => text));
      const made = fresh.map(({ id }, index): Stored => [id, unitVector(embedded[index] as number[])]);
      for (const [id, vector] of made) vectors.set(id, vector);
      await this.#keep(made).catch(() => {});
    }
    for (const { skill, id } of items) this.#known.set(skill, vectors.get(id) as Float32Array);
  }

  /** Marks what it finds as used, which keeps it from being purged. */
  async #recall(ids: string[]): Promise<Stored[]> {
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

  async #keep(vectors: Stored[]): Promise<void> {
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
