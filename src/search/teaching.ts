/** The share of the taught skills, beside the first, that can gain in full from one request. */
const STANDING_OUT = 0.02;

/**
 * Adds to each taught skill's score what its known requests gain it. Any request resembles any other more than it does a
 * description, so every taught skill gains something, and would overtake a better match that is untaught. What they
 * commonly gain therefore counts only as far as the other skills are taught too.
 */
export function addGains(scores: Float32Array, gains: Float32Array, taught: readonly number[]): void {
  const untaughtShare = 1 - taught.length / scores.length;
  const ranked =
    untaughtShare > 0 ? taught.map((position) => gains[position] as number).filter((gain) => gain > 0) : [];
  const common =
    Float32Array.from(ranked)
      .sort()
      .at(-2 - Math.floor(STANDING_OUT * taught.length)) ?? 0;
  for (const position of taught) {
    const gain = gains[position] as number;
    (scores[position] as number) += gain - untaughtShare * Math.max(0, Math.min(gain, common));
  }
}
