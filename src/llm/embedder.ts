import { traced } from "../core/call/tracing.ts";
import { listOf } from "../util/json.ts";
import { type ConnectionParts, withClient } from "./connection.ts";
import { modelSpan } from "./model-span.ts";
import { isBadRequest } from "./refusals.ts";
import { BadReply } from "./types.ts";

const MAX_BATCH = 64;

/** The embeddings endpoint. */
export class Embedder {
  /** Shrinks when a batch is refused: some endpoints accept as few as 10 texts, and do not advertise it. */
  #batch = MAX_BATCH;

  constructor(private readonly parts: ConnectionParts) {}

  /** A vector for each text, in order. */
  async embed(texts: string[]): Promise<number[][]> {
    const vectors: number[][] = [];
    const facts = () => modelSpan("embeddings", this.parts.settings.embedding.model);
    let size = this.#batch;
    while (vectors.length < texts.length) {
      const batch = texts.slice(vectors.length, vectors.length + size);
      try {
        vectors.push(...(await traced({}, facts, () => this.#request(batch))));
        this.#batch = Math.min(this.#batch, size);
      } catch (error) {
        if (batch.length === 1 || !isBadRequest(error)) throw error;
        size = Math.ceil(batch.length / 2);
      }
    }
    return vectors;
  }

  #request(texts: string[]): Promise<number[][]> {
    const { settings, secrets } = this.parts;
    const { embedding } = settings;
    const body = {
      model: `${embedding.model}`,
      input: texts.map(secrets.scrubResult),
      encoding_format: "float" as const,
    };
    return withClient(this.parts, embedding, {}, async (client, signal) => {
      const { data } = (await client.embeddings.create(body, { signal, maxRetries: 1 })) ?? {};
      const vectors = listOf(data)
        .toSorted((a, b) => a.index - b.index)
        .map((item) => item.embedding);
      const isVector = (vector: number[]) =>
        Array.isArray(vector) && vector.length > 0 && vector.every(Number.isFinite);
      if (vectors.length !== texts.length || !vectors.every(isVector)) throw new BadReply("no vectors");
      return vectors;
    });
  }
}
