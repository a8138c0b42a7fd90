/** Remembers what `create` gave. */
export function once<T>(create: () => T): (() => T) & { readonly value?: T } {
  const get: (() => T) & { value?: T } = () => (get.value ??= create());
  return get;
}

/** The work's outcome, or what `late` gives or throws once `ms` have passed. The work itself goes on. */
export async function within<T, L = undefined>(ms: number, work: Promise<T>, late?: () => L): Promise<T | L> {
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  try {
    return await Promise.race([work, expiry.then(() => late?.() as L)]);
  } finally {
    clearTimeout(timer);
  }
}

/** Maps with at most `width` items under way. Results keep the items' order. */
export async function mapParallel<T, R>(items: readonly T[], width: number, map: (item: T) => Promise<R>) {
  const results: R[] = [];
  const queue = items.entries();
  const lane = async () => {
    for (const [index, item] of queue) results[index] = await map(item);
  };
  await Promise.all(Array.from({ length: Math.min(width, items.length) }, lane));
  return results;
}

/** Calls `listener` once if the signal is or becomes aborted. Returns the undo. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal?.aborted) listener();
  else signal?.addEventListener("abort", listener, { once: true });
  return () => signal?.removeEventListener("abort", listener);
}

/** Listeners of one kind of event. One that throws reaches neither the emitter nor the other listeners. */
export class Listeners<T = void> {
  readonly #entries = new Set<{ listener: (event: T) => void }>();

  add(listener: (event: T) => void): () => void {
    const entry = { listener };
    this.#entries.add(entry);
    return () => void this.#entries.delete(entry);
  }

  emit(event: T): void {
    for (const { listener } of this.#entries) {
      try {
        listener(event);
      } catch (error) {
        process.emitWarning(error instanceof Error ? error : String(error));
      }
    }
  }
}

/** Runs neighbours that `mayOverlap` together; any other item runs alone. Results keep the items' order. */
export async function mapWithBarriers<T, R>(
  items: readonly T[],
  mayOverlap: (item: T) => boolean,
  map: (item: T) => Promise<R>,
) {
  const groups: T[][] = [];
  let open = false;
  for (const item of items) {
    const overlaps = mayOverlap(item);
    if (open && overlaps) groups.at(-1)?.push(item);
    else groups.push([item]);
    open = overlaps;
  }
  const results: R[] = [];
  for (const group of groups) results.push(...(await mapParallel(group, 8, map)));
  return results;
}

export const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as PromiseLike<unknown> | undefined)?.then === "function";
