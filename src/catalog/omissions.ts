import { dirname } from "node:path";
import { type Definition, locate } from "../manifest/manifest.ts";
import type { Problem } from "../manifest/problem.ts";
import { warningAt } from "../schema/finding.ts";
import { packagePath } from "../util/package.ts";
import type { Plan } from "./plan-skills.ts";

type Omitted = Plan["omitted"];

export const isOfBuiltInPack = ({ inPackage, file }: Definition): boolean =>
  inPackage === true && dirname(file.path) === packagePath("registry");

/** One warning for each remedy, however many skills wait for it. */
export function omissionWarnings(omitted: Omitted): Problem[] {
  const groups = new Map<string, { first: Omitted[number]; names: Set<string> }>();
  for (const omission of omitted) {
    const key = `${isOfBuiltInPack(omission.definition)} ${omission.unmet}`;
    const group = groups.get(key) ?? { first: omission, names: new Set() };
    group.names.add(omission.definition.record.name);
    groups.set(key, group);
  }
  return [...groups.values()].map(({ first: { definition, unmet }, names }) => ({
    ...locate(definition, warningAt("/requires", unmet)),
    ...(names.size > 1 && { skills: [...names] }),
    ...(isOfBuiltInPack(definition) && { isOptional: true }),
  }));
}
