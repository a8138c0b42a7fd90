import { within } from "./async.ts";

export const DISPOSE_MS = 5000;

/** Runs a user's clean-up code, and stops waiting for it after `DISPOSE_MS`. */
export async function runDispose(dispose: () => unknown): Promise<void> {
  await within(DISPOSE_MS, Promise.resolve(dispose()));
}
