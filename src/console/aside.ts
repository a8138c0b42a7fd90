// What a person has typed is put aside while the tab is away: to sign in again, or at an account's provider.

import { me, tabValue } from "./session.ts";

const stored = tabValue<{ owner: string; values: Record<string, unknown> }>("aside");
const snapshots = new Map<string, () => [key: string, value: unknown][]>();

function ownValues(): Record<string, unknown> {
  const { owner, values = {} } = stored.get() ?? {};
  // Someone else may have signed in to this tab since.
  return owner === me.peek().caller.name ? values : {};
}

/** Gives the function that takes a value back, which works once for each key. */
export function keptAside<Value>(kind: string, snapshot: () => [key: string, value: Value][]) {
  snapshots.set(kind, snapshot);
  return (key: string): Value | undefined => {
    const { [`${kind} ${key}`]: value, ...values } = ownValues();
    if (value !== undefined) stored.set({ owner: me.peek().caller.name, values });
    return value as Value | undefined;
  };
}

export function putAside(): void {
  const owner = me.peek().caller.name;
  if (!owner) return;
  const latest = [...snapshots].flatMap(([kind, snapshot]) =>
    snapshot().map(([key, value]) => [`${kind} ${key}`, value]),
  );
  try {
    stored.set({ owner, values: { ...ownValues(), ...Object.fromEntries(latest) } });
  } catch {
    // A full storage must not keep anyone from signing in.
  }
}

export const dropAside = (): void => stored.set(undefined);
