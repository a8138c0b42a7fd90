import { paced } from "./async.ts";

/** Maps with at most `width` items under way. Results keep the items' order. */
export async function mapParallel<T, R>(items: readonly T[], width: number, map: (item: T) => Promise<R>) {
  const results: R[] = [];
  const queue = items.entries();
  const lane = async () => {
    for await (const [index, item] of paced(queue)) results[index] = await map(item);
  };
  await Promise.all(Array.from({ length: Math.min(width, items.length) }, lane));
  return results;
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
