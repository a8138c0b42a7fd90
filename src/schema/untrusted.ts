// A schema that a caller wrote can be slow on purpose, and is checked on the main thread.

import { withTimeLimit } from "./time-limit.ts";

const MAX_MS = 500;
/** Many times what an honest check takes. */
const MIN_MS = 20;
/** The part of the process's time that such checks may use before their limit shrinks. */
const SHARE = 0.1;

let budget = { ms: MAX_MS, at: 0 };

/** Throws if the work takes too long. All callers share one budget, so that many slow checks cannot add up either. */
export function checkUntrusted<T>(work: () => T): T {
  const began = performance.now();
  const ms = Math.min(MAX_MS, budget.ms + SHARE * (began - budget.at));
  try {
    return withTimeLimit(Math.ceil(Math.max(ms, MIN_MS)), work);
  } finally {
    const at = performance.now();
    budget = { ms: Math.max(0, ms - (at - began)), at };
  }
}
