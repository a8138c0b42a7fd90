import type { Skill } from "../core/skill.ts";
import { propertiesOf, walkSchema } from "../schema/walk.ts";
import { paced } from "../util/async.ts";
import { eachTerm } from "./terms.ts";

const WEIGHTS = { name: 3, description: 2, tag: 2, example: 1.5, parameter: 1 };
const [K1, B] = [1.5, 0.75];

/** Each term of a skill, with its weighted count. */
export type Terms = Map<string, number>;

export function termsOf({ record, publishedParameters: parameters }: Skill, stems: Map<string, string[]>): Terms {
  const terms: Terms = new Map();
  const add = (field: keyof typeof WEIGHTS, texts: unknown[]) =>
    eachTerm(
      texts.join(" "),
      (term, weight) => terms.set(term, (terms.get(term) ?? 0) + weight * WEIGHTS[field]),
      stems,
    );
  add("name", [record.name, record.title, ...(record.aliases ?? [])]);
  add("description", [record.description]);
  add("tag", record.tags ?? []);
  add("example", record.examples?.map(({ request }) => request) ?? []);
  walkSchema(parameters, (node) => {
    const texts = [node.description, ...propertiesOf(node).map(([name]) => name), ...[node.enum].flat()];
    add(
      "parameter",
      texts.filter((text) => typeof text === "string"),
    );
  });
  return terms;
}

function lengthOf(terms: Terms): number {
  let length = 0;
  for (const count of terms.values()) length += count;
  return length;
}

/**
 * BM25 with weighted fields. Each posting's score is worked out ahead, so that a query as long as a chat message only
 * adds up numbers.
 */
export class KeywordIndex {
  readonly #postings = new Map<string, { documents: number[]; scores: number[] }>();
  #size = 0;

  static async of(documents: Terms[]): Promise<KeywordIndex> {
    const index = new KeywordIndex();
    const average = documents.reduce((sum, terms) => sum + lengthOf(terms), 0) / documents.length;
    for await (const terms of paced(documents)) index.#add(terms, lengthOf(terms) / average);
    return index;
  }

  #add(terms: Terms, relativeLength: number): void {
    const saturation = WEIGHTS.description * K1 * (1 - B + B * relativeLength);
    for (const [term, count] of terms) {
      const posting = this.#postings.get(term) ?? { documents: [], scores: [] };
      if (posting.documents.push(this.#size) === 1) this.#postings.set(term, posting);
      posting.scores.push(count / (count + saturation));
    }
    this.#size++;
  }

  /** A score for each document, which is 0 where no term matches. */
  score(query: string): Float32Array {
    const wanted = new Map<string, number>();
    eachTerm(query, (term, weight) => wanted.set(term, weight));
    const totals = new Float32Array(this.#size);
    for (const [term, weight] of wanted) {
      const { documents = [], scores = [] } = this.#postings.get(term) ?? {};
      const rarity = weight * Math.log(1 + (this.#size - documents.length + 0.5) / (documents.length + 0.5));
      for (let index = 0; index < documents.length; index++)
        (totals[documents[index] as number] as number) += rarity * (scores[index] as number);
    }
    return totals;
  }
}
