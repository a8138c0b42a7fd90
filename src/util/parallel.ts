import { timeSliced } from "./async.ts";

/** Maps at most `concurrency` items at a time. Results keep the items' order. */
export async function mapParallel<T, R>(items: readonly T[], concurrency: number, map: (item: T) => Promise<R>) {
  const results: R[] = [];
  const queue = items.entries();
  const worker = async () => {
    for await (const [index, item] of timeSliced(queue)) results[index] = await map(item);
  };
  await Promise.all(Array.from({ length: Math.min(concurrency, items.length) }, worker));
  return results;
}

/** Runs neighbours that `canRunInParallel` together; any other item runs alone. Results keep the items' order. */
export async function mapWithBarriers<T, R>(
  items: readonly T[],
  canRunInParallel: (item: T) => boolean,
  map: (item: T) => Promise<R>,
) {
  const groups: T[][] = [];
  let open = false;
  for (const item of items) {
    const overlaps = canRunInParallel(item);
    if (open && overlaps) groups.at(-1)?.push(item);
    else groups.push([item]);
    open = overlaps;
  }
  const results: R[] = [];
  for (const group of groups) results.push(...(await mapParallel(group, 8, map)));
  return results;
}
