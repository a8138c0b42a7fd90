import { eachTerm } from "./terms.ts";

const K1 = 1.5;
/** How much a field's length counts against it. More examples are more knowledge, and not just more words. */
const LENGTH_EFFECT = { text: 0.75, examples: 0.25 };
/** The weight of a term in a document's ordinary text. */
const ORDINARY_WEIGHT = 2;
const HALF_SATURATED = ORDINARY_WEIGHT * K1;

/** Each term of a document, with its weighted count. */
export type Terms = Map<string, number>;

const NO_TERMS: Terms = new Map();

interface Posting {
  documents: number[];
  inText: number[];
  inExamples: number[];
}

const lengthOf = (terms: Terms) => [...terms.values()].reduce((sum, count) => sum + count, 0);

/** What a count in each document is multiplied by. A document that lacks the field is left out of the average. */
function scalesFor(lengths: Float32Array, effect: number): Float32Array {
  const present = lengths.filter((length) => length > 0);
  const average = present.reduce((sum, length) => sum + length, 0) / present.length || 1;
  return lengths.map((length) => 1 / (1 - effect + (effect * length) / average));
}

/**
 * BM25F over a document's text and its examples. Documents can be replaced, so the index need not be rebuilt for each
 * request.
 */
export class KeywordIndex {
  readonly #postings = new Map<string, Posting>();
  readonly #documents: [text: Terms, examples: Terms][] = [];
  readonly #lengths: [text: Float32Array, examples: Float32Array];
  #scales?: [text: Float32Array, examples: Float32Array];

  constructor(private readonly size: number) {
    this.#lengths = [new Float32Array(size), new Float32Array(size)];
  }

  set(document: number, text: Terms, examples = NO_TERMS): void {
    const [oldText = NO_TERMS, oldExamples = NO_TERMS] = this.#documents[document] ?? [];
    for (const term of new Set([...oldText.keys(), ...oldExamples.keys()])) this.#removePosting(document, term);
    for (const [term, count] of text) this.#addPosting(document, term, count, examples.get(term) ?? 0);
    for (const [term, count] of examples) if (!text.has(term)) this.#addPosting(document, term, 0, count);
    this.#documents[document] = [text, examples];
    this.#lengths[0][document] = lengthOf(text);
    this.#lengths[1][document] = lengthOf(examples);
    this.#scales = undefined;
  }

  /** A score for each document's text, which is 0 where no term matches. What its examples add goes into `gains`. */
  score(query: string, gains?: Float32Array): Float32Array {
    const wanted = new Map<string, number>();
    eachTerm(query, (term, weight) => wanted.set(term, weight));
    this.#scales ??= [
      scalesFor(this.#lengths[0], LENGTH_EFFECT.text),
      scalesFor(this.#lengths[1], LENGTH_EFFECT.examples),
    ];
    const [textScales, exampleScales] = this.#scales;
    const totals = new Float32Array(this.size);
    for (const [term, weight] of wanted) {
      const { documents = [], inText = [], inExamples = [] } = this.#postings.get(term) ?? {};
      const idf = weight * Math.log(1 + (this.size - documents.length + 0.5) / (documents.length + 0.5));
      for (let index = 0; index < documents.length; index++) {
        const document = documents[index] as number;
        const own = (inText[index] as number) * (textScales[document] as number);
        const score = (idf * own) / (own + HALF_SATURATED);
        (totals[document] as number) += score;
        if (!gains || inExamples[index] === 0) continue;
        const all = own + (inExamples[index] as number) * (exampleScales[document] as number);
        (gains[document] as number) += (idf * all) / (all + HALF_SATURATED) - score;
      }
    }
    return totals;
  }

  #addPosting(document: number, term: string, inText: number, inExamples: number): void {
    const posting = this.#postings.get(term) ?? { documents: [], inText: [], inExamples: [] };
    if (posting.documents.push(document) === 1) this.#postings.set(term, posting);
    posting.inText.push(inText);
    posting.inExamples.push(inExamples);
  }

  #removePosting(document: number, term: string): void {
    const { documents, inText, inExamples } = this.#postings.get(term) as Posting;
    const index = documents.indexOf(document);
    for (const list of [documents, inText, inExamples]) list.splice(index, 1);
    if (documents.length === 0) this.#postings.delete(term);
  }
}
