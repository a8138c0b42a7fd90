// What follows, for a skill made of steps, from the skills that those steps call.

import type { Repeatability } from "../workflow/step-entry.ts";
import type { Family, Layer } from "./layer.ts";
import { innerApprovals, mayNeedApproval, memoizePerLayer, reach } from "./reach.ts";
import type { Skill } from "./skill.ts";

/** A skill, and all that its steps call, however deep. What a handler calls is not among them. */
const calledBySteps = memoizePerLayer((skill, layer): Map<Skill, Layer> => {
  const found = new Map([[skill, layer]]);
  for (const [{ code, grants }, home] of found) {
    const families = code.steps ? home.findAll(grants) : [];
    for (const family of families) for (const version of family.versions) found.set(version, family.layer);
  }
  return found;
});

const waitsOrUndoes = memoizePerLayer((skill, layer) =>
  [...calledBySteps(skill, layer).keys()].some(
    (each) => each.code.steps?.isDurable || (each !== skill && each.record.asks),
  ),
);

/** Whether a skill has a step that can wait or be undone, and so is a job from its start. */
export const isDurable = (skill: Skill, layer: Layer, isApprovedWhole = false): boolean =>
  skill.code.steps !== undefined &&
  (waitsOrUndoes(skill, layer) || (!isApprovedWhole && innerApprovals(skill, layer).length > 0));

/** The inner skills that have to be approved before a call starts. Steps are approved as they come. */
export const upFrontApprovals = (skill: Skill, layer: Layer): Skill[] =>
  skill.code.steps ? [] : innerApprovals(skill, layer);

/** Whether any call of it may end as a job that waits. */
export const mayWait = (family: Family): boolean =>
  mayNeedApproval(family) ||
  family.versions.some(
    (skill) => skill.record.asks || reach(skill, family.layer).some(({ code }) => code.steps?.isDurable),
  );

const repeatabilityOfSkill = memoizePerLayer((skill, layer): Repeatability => {
  const acting = reach(skill, layer).filter(
    ({ record, code }) => code.agent || !(record.readOnly || code.onlyReads || code.steps),
  );
  if (acting.length === 0) return "read-only";
  return acting.every(({ record, code }) => record.idempotent && !code.agent) ? "idempotent" : "unsafe";
});

/** Of whichever version a call gets. */
export function repeatabilityOf(family: Family | undefined): Repeatability {
  const all = family?.versions.map((skill) => repeatabilityOfSkill(skill, family.layer)) ?? ["unsafe"];
  return all.includes("unsafe") ? "unsafe" : all.includes("idempotent") ? "idempotent" : "read-only";
}

export const hasWriteOnlyWithin = memoizePerLayer((skill, layer) =>
  reach(skill, layer).some(({ writeOnly }) => writeOnly.size > 0),
);

/** A family that has only this skill, which may be one that the manifest no longer has. */
export const familyOfOne = (skill: Skill, layer: Layer): Family => ({
  name: skill.record.name,
  stable: skill,
  versions: [skill],
  aliases: skill.record.aliases ?? [],
  layer,
});
