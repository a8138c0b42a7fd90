export interface Quantiles {
  p50: number;
  p95: number;
  max: number;
}

/** A histogram of durations that are rounded to two digits, so it has at most 90 buckets for each power of ten. */
export class Durations {
  readonly #counts = new Map<number, number>();
  #total = 0;
  #max = 0;

  add(ms: number): void {
    if (!(ms >= 0)) return;
    const rounded = Number(ms.toPrecision(2));
    this.#counts.set(rounded, (this.#counts.get(rounded) ?? 0) + 1);
    this.#total++;
    this.#max = Math.max(this.#max, ms);
  }

  quantiles(): Quantiles | undefined {
    if (this.#total === 0) return undefined;
    const buckets = [...this.#counts].sort(([a], [b]) => a - b);
    const at = (share: number) => {
      let seen = 0;
      for (const [ms, count] of buckets) {
        seen += count;
        if (seen >= share * this.#total) return Math.min(ms, this.#max);
      }
      return this.#max;
    };
    return { p50: at(0.5), p95: at(0.95), max: this.#max };
  }
}
