import { within } from "./async.ts";

export const DISPOSE_MS = 5000;

/** Waits for users' clean-up code for a while, and no longer. */
export async function runDispose(dispose: () => unknown): Promise<void> {
  await within(DISPOSE_MS, Promise.resolve(dispose()));
}
