import { setImmediate as nextTurn } from "node:timers/promises";
import { within } from "../util/async.ts";

const MAX_ITEMS = 100;
const MAX_LENGTH = 1024 * 1024;
/** A database that does not answer must not make each batch wait out the one before it. */
const MAX_WAIT_MS = 10;

interface Waiting<Item, Result> {
  item: Item;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

export interface BatchOptions<Item> {
  /** Two items with the same key are never in one batch. */
  keyOf?(item: Item): string;
  /** In characters. */
  lengthOf?(item: Item): number;
  /** Its items are batches themselves. A nested batch is flushed in the same tick. */
  isNested?: boolean;
}

let turn: Promise<void> | undefined;

/** The event loop's next turn. All batchers share it, so that they flush in one tick. */
function sharedTurn(): Promise<void> {
  turn ??= nextTurn().then(() => {
    turn = undefined;
  });
  return turn;
}

/** Once every promise that can go on now has done so. */
const endOfTick = () => new Promise<void>((resolve) => queueMicrotask(() => process.nextTick(resolve)));

function takeBatch<Each extends { item: Item }, Item>(
  waiting: Each[],
  { keyOf, lengthOf }: BatchOptions<Item>,
): Each[] {
  const keys = new Set<string>();
  let length = 0;
  const end = waiting.findIndex(({ item }, index) => {
    const isRepeat = keyOf !== undefined && keys.has(keyOf(item));
    if (keyOf) keys.add(keyOf(item));
    length += lengthOf?.(item) ?? 0;
    return index > 0 && (index === MAX_ITEMS || length > MAX_LENGTH || isRepeat);
  });
  return waiting.splice(0, end < 0 ? waiting.length : end);
}

/**
 * Gives `work` the items that come at about the same time, so that they share a statement and a write to disk. It gives
 * a result for each, in order. No caller is answered before its own item has been done.
 */
export function batched<Item, Result>(work: (items: Item[]) => Promise<Result[]>, options: BatchOptions<Item> = {}) {
  const waiting: Waiting<Item, Result>[] = [];
  let isDraining = false;

  async function settle(batch: Waiting<Item, Result>[]): Promise<void> {
    try {
      const results = await work(batch.map(({ item }) => item));
      for (const [index, { resolve }] of batch.entries()) resolve(results[index] as Result);
    } catch (error) {
      for (const { reject } of batch) reject(error);
    }
  }

  async function drain(): Promise<void> {
    isDraining = true;
    while (waiting.length > 0) {
      await (options.isNested ? endOfTick() : sharedTurn());
      await within(MAX_WAIT_MS, settle(takeBatch(waiting, options)));
    }
    isDraining = false;
  }

  return (item: Item): Promise<Result> =>
    new Promise((resolve, reject) => {
      waiting.push({ item, resolve, reject });
      if (!isDraining) void drain();
    });
}
