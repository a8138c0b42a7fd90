import { eachTerm } from "./terms.ts";

const [K1, B] = [1.5, 0.75];
/** The weight of a term in a document's ordinary text. */
const ORDINARY_WEIGHT = 2;

/** Each term of a document, with its weighted count. */
export type Terms = Map<string, number>;

interface Posting {
  documents: number[];
  counts: number[];
}

/** BM25 with weighted fields. Documents can be replaced, so the index need not be rebuilt for each request. */
export class KeywordIndex {
  readonly #postings = new Map<string, Posting>();
  readonly #documents: Terms[] = [];
  readonly #lengths: Float32Array;
  #lengthNorms?: Float32Array;

  constructor(private readonly size: number) {
    this.#lengths = new Float32Array(size);
  }

  set(document: number, terms: Terms): void {
    if (this.#documents[document] === terms) return;
    for (const term of this.#documents[document]?.keys() ?? []) this.#removePosting(document, term);
    let length = 0;
    for (const [term, count] of terms) {
      const posting = this.#postings.get(term) ?? { documents: [], counts: [] };
      if (posting.documents.push(document) === 1) this.#postings.set(term, posting);
      posting.counts.push(count);
      length += count;
    }
    this.#documents[document] = terms;
    this.#lengths[document] = length;
    this.#lengthNorms = undefined;
  }

  /** A score for each document, which is 0 where no term matches. */
  score(query: string): Float32Array {
    const wanted = new Map<string, number>();
    eachTerm(query, (term, weight) => wanted.set(term, weight));
    this.#lengthNorms ??= this.#computeLengthNorms();
    const lengthNorms = this.#lengthNorms;
    const totals = new Float32Array(this.size);
    for (const [term, weight] of wanted) {
      const { documents = [], counts = [] } = this.#postings.get(term) ?? {};
      const idf = weight * Math.log(1 + (this.size - documents.length + 0.5) / (documents.length + 0.5));
      for (let index = 0; index < documents.length; index++) {
        const document = documents[index] as number;
        const count = counts[index] as number;
        (totals[document] as number) += (idf * count) / (count + (lengthNorms[document] as number));
      }
    }
    return totals;
  }

  #computeLengthNorms(): Float32Array {
    const average = this.#lengths.reduce((sum, length) => sum + length, 0) / this.size;
    return this.#lengths.map((length) => ORDINARY_WEIGHT * K1 * (1 - B + (B * length) / average));
  }

  #removePosting(document: number, term: string): void {
    const { documents, counts } = this.#postings.get(term) as Posting;
    const index = documents.indexOf(document);
    documents.splice(index, 1);
    counts.splice(index, 1);
    if (documents.length === 0) this.#postings.delete(term);
  }
}
