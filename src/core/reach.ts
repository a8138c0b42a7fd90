import { digest } from "../util/text.ts";
import type { Family, Layer } from "./layer.ts";
import { nameIn, type Skill } from "./skill.ts";

/** Every skill that a skill may call, in any version, however indirectly. That may include itself. */
function innerSkills(skill: Skill, layer: Layer): Skill[] {
  const found = new Map([[skill, layer]]);
  const inner = new Set<Skill>();
  for (const [{ grants }, home] of found) {
    for (const family of grants.flatMap((reference) => home.find(nameIn(reference)) ?? [])) {
      for (const version of family.versions) {
        found.set(version, family.layer);
        inner.add(version);
      }
    }
  }
  return [...inner];
}

const reach = (skill: Skill, layer: Layer): Skill[] => [...new Set([skill, ...innerSkills(skill, layer)])];

/** The skills that it may call and that have `approval`. It is then approved as a whole, whatever their `if` says. */
export const innerApprovals = (skill: Skill, layer: Layer): Skill[] =>
  skill.grants.length === 0 ? [] : innerSkills(skill, layer).filter(({ record }) => record.approval);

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
