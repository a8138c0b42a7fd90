import type { Catalog } from "../catalog/catalog.ts";
import { activeVersion } from "../catalog/slot.ts";
import type { AccountSpec } from "../core/call/account.ts";
import type { Caller } from "../core/call/origin.ts";
import { accountsWithin, distinctAccounts } from "../core/registry/accounts.ts";
import { usesAccount } from "../core/registry/connection.ts";
import type { Registry } from "../core/registry/registry.ts";
import type { View } from "../core/registry/view.ts";
import type { AccountWaits } from "../jobs/account-waits.ts";

const usedByView = new WeakMap<View, AccountSpec[]>();

/** The connections and mounted servers that are used with an account. */
export const accountNames = ({ manifest, providers }: Catalog): string[] => [
  ...manifest.connections.filter(({ record }) => record.http && usesAccount(record.http)).map(({ name }) => name),
  ...providers.flatMap(({ account }) => account?.name ?? []),
];

/** With those of other scopes, of internal skills, and of a server that has no tools yet. */
export const allAccountSpecs = ({ skills, providers }: Catalog): AccountSpec[] =>
  distinctAccounts([
    ...providers.flatMap(({ account }) => account ?? []),
    ...skills.flatMap(({ slot }) => activeVersion(slot)?.code.account ?? []),
  ]);

interface Parts {
  registry: Registry;
  catalog: Catalog;
  accountWaits: AccountWaits;
}

/** The accounts that a caller's skills use, or that its jobs wait for. An admin has the others too. */
export async function accountSpecsFor({ registry, catalog, accountWaits }: Parts, caller: Caller) {
  const view = registry.scopeOf(caller).view();
  const used = usedByView.get(view) ?? distinctAccounts(view.families.flatMap(accountsWithin));
  usedByView.set(view, used);
  const others = allAccountSpecs(catalog).filter(({ name }) => !used.some((spec) => spec.name === name));
  if (caller.admin || others.length === 0) return [...used, ...others];
  const awaited = await accountWaits.awaitedBy(caller.name);
  return [...used, ...others.filter(({ name }) => awaited.includes(name))];
}
