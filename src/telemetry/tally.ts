import { clip } from "../util/text.ts";

const MAX_TEXTS = 100;
const MAX_TEXT_LENGTH = 200;

export interface Count {
  text: string;
  count: number;
}

/** Counts texts in bounded memory. When it is full the rarer half is forgotten, so a count may be too low. */
export class Tally {
  #counts = new Map<string, number>();

  add(whole: string): void {
    const text = clip(whole, MAX_TEXT_LENGTH);
    const count = this.#counts.get(text);
    if (count === undefined && this.#counts.size >= MAX_TEXTS)
      this.#counts = new Map(this.#sorted().slice(0, MAX_TEXTS / 2));
    // A part of a text would keep the whole of it in memory.
    this.#counts.set(count === undefined ? structuredClone(text) : text, (count ?? 0) + 1);
  }

  commonest(limit: number): Count[] {
    return this.#sorted()
      .slice(0, limit)
      .map(([text, count]) => ({ text, count }));
  }

  #sorted(): [string, number][] {
    return [...this.#counts].sort(([, a], [, b]) => b - a);
  }
}
