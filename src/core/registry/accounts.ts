// Which accounts a skill needs, by itself or through the skills that it calls.

import type { AccountSpec } from "../call/account.ts";
import type { Family } from "./layer.ts";
import { isReadOnly, memoizePerLayer, reach } from "./reach.ts";
import type { Skill } from "./skill.ts";

export const distinctAccounts = (specs: AccountSpec[]): AccountSpec[] => [
  ...new Map(specs.map((spec) => [spec.name, spec])).values(),
];

const accountsOf = (skills: Iterable<Skill>) => distinctAccounts([...skills].flatMap(({ code }) => code.account ?? []));

/** Every account that any call of it may use. */
export const accountsWithin = ({ versions, layer }: Family): AccountSpec[] =>
  versions.flatMap((skill) => reachedAccounts(skill, layer));

const reachedAccounts = memoizePerLayer((skill, layer) => accountsOf(reach(skill, layer)));

/**
 * Those without which a call must not start, since it could fail half way. That leaves out what a model may choose, and
 * steps that may be skipped or may fail.
 */
export const accountsNeededAhead = memoizePerLayer((skill, layer): AccountSpec[] => {
  const found = new Map([[skill, layer]]);
  for (const [{ code, grants }, home] of isReadOnly(skill, layer) ? [] : found) {
    const references = code.agent ? [] : (code.steps?.required ?? grants);
    for (const family of home.findAll(references)) found.set(family.stable, family.layer);
  }
  return accountsOf(found.keys());
});
