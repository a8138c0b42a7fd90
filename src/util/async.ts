import { setImmediate as nextTurn } from "node:timers/promises";

const TIME_SLICE_MS = 10;

/** Calls `create` on first use, and caches its result. */
export function once<T>(create: () => T): (() => T) & { readonly value?: T } {
  const get: (() => T) & { value?: T } = () => (get.value ??= create());
  return get;
}

/** Settles as `work` does, or as `onTimeout` does once `ms` have passed. The work is not cancelled. */
export async function within<T, L = undefined>(ms: number, work: Promise<T>, onTimeout?: () => L): Promise<T | L> {
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  try {
    return await Promise.race([work, expiry.then(() => onTimeout?.() as L)]);
  } finally {
    clearTimeout(timer);
  }
}

/** Calls `listener` once if the signal is or becomes aborted. Returns the undo. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal?.aborted) listener();
  else signal?.addEventListener("abort", listener, { once: true });
  return () => signal?.removeEventListener("abort", listener);
}

export const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as PromiseLike<unknown> | undefined)?.then === "function";

/** For a long loop: yields to the event loop every few milliseconds, so that other calls are not blocked. */
export async function* timeSliced<T>(items: Iterable<T>): AsyncIterable<T> {
  let since = performance.now();
  for (const item of items) {
    yield item;
    if (performance.now() - since < TIME_SLICE_MS) continue;
    await nextTurn();
    since = performance.now();
  }
}

/** The wait before another try: a second after the first failure, and twice as long after each further one. */
export const backoffMs = (earlierFailures: number, maxMs: number): number =>
  Math.min(1000 * 2 ** earlierFailures, maxMs);

export type Awaitable<T> = T | Promise<T>;

/** Like `then`, but with no promise for a value that is already there. */
export const andThen = <T, U>(value: Awaitable<T>, next: (value: T) => Awaitable<U>): Awaitable<U> =>
  value instanceof Promise ? value.then(next) : next(value);

export const allOf = <T>(values: Awaitable<T>[]): Awaitable<T[]> =>
  values.some((value) => value instanceof Promise) ? Promise.all(values) : (values as T[]);
