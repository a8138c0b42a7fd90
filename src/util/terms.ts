import { stemmer } from "stemmer";
import { eng } from "stopword";

/** The library's stop words, plus filler words that are common in requests. */
const STOP_WORDS = new Set([
  ...eng,
  ..."please want need help tell give let know will does why when any just am not no so its s t m d ll ve re".split(
    " ",
  ),
]);
const UNSPACED = "\\p{Script=Han}\\p{Script=Hiragana}\\p{Script=Katakana}\\p{Script=Hangul}\\p{Script=Thai}";
const RUNS = new RegExp(`([${UNSPACED}]+)|(?:(?![${UNSPACED}])[\\p{L}\\p{M}])+|\\p{N}+`, "gu");
const CAMEL_HUMP = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;

/** The weight of a single character: less specific than a pair, but all that a very short query has. */
const SINGLE_CHARACTER = 0.3;

/** Each word's terms, cached because stemming is slow. */
export type StemCache = Map<string, string[]>;

/** Calls `add` with each term of a text: stems of words, and characters and pairs where a script has no spaces. */
export function eachTerm(
  text: string,
  add: (term: string, weight: number) => void,
  stems: StemCache = new Map(),
): void {
  for (const [run, unspaced] of text.normalize("NFKC").matchAll(RUNS)) {
    if (unspaced) {
      let previous = "";
      for (const character of unspaced) {
        add(character, SINGLE_CHARACTER);
        if (previous) add(previous + character, 1);
        previous = character;
      }
      continue;
    }
    let terms = stems.get(run);
    if (!terms) {
      // "GitHub" is found by "github" as well as by "git hub".
      const words = new Set([run, ...run.split(CAMEL_HUMP)].map((word) => word.toLowerCase()));
      terms = [...words].filter((word) => !STOP_WORDS.has(word)).map(stemmer);
      stems.set(run, terms);
    }
    for (const term of terms) add(term, 1);
  }
}
