import { digest } from "../util/text.ts";
import type { Family, Layer } from "./layer.ts";
import { nameIn, type Skill } from "./skill.ts";

/** A skill and every skill that it may call, in any version, however indirectly. */
function reach(skill: Skill, layer: Layer): Skill[] {
  const found = new Map([[skill, layer]]);
  for (const [{ grants }, home] of found) {
    for (const family of grants.flatMap((reference) => home.find(nameIn(reference)) ?? [])) {
      for (const version of family.versions) found.set(version, family.layer);
    }
  }
  return [...found.keys()];
}

/** A skill that may call one that needs approval is approved as a whole, before it starts. */
export function needsApproval(skill: Skill, layer: Layer): boolean {
  if (skill.grants.length === 0) return skill.record.approval === true;
  return reach(skill, layer).some(({ record }) => record.approval);
}

/** Digests of all the records within a skill's reach. An approval is given for their `behaviour`. */
export function fingerprintsOf(skill: Skill, layer: Layer): { fingerprint: string; behaviour: string } {
  const skills = reach(skill, layer);
  return {
    fingerprint: digest(skills.map(({ fingerprint }) => fingerprint).join()),
    behaviour: digest(skills.map(({ behaviour }) => behaviour).join()),
  };
}

/** A skill that calls one with side effects has them too, whatever its record says. */
export const isSafeToRepeat = (skill: Skill, layer: Layer): boolean =>
  reach(skill, layer).every(({ record }) => record.readOnly);

/** Whether a call may run beside others that were asked for with it, whichever version it gets. */
export const mayOverlap = (family: Family | undefined): boolean =>
  family?.versions.every((skill) =>
    reach(skill, family.layer).every(({ record }) => record.readOnly && !record.approval),
  ) ?? false;
