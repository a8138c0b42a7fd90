const [FIRST_DELAY_MS, MAX_DELAY_MS] = [200, 30_000];

/** Doubles with each retry. The jitter keeps calls that failed together from coming back together. */
export const retryDelayMs = (earlierRetries: number): number =>
  Math.min(FIRST_DELAY_MS * 2 ** earlierRetries, MAX_DELAY_MS) * (0.75 + Math.random() / 2);
