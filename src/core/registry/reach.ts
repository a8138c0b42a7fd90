import { canonicalJson } from "../../util/json.ts";
import { digest } from "../../util/text.ts";
import type { Caller } from "../call/origin.ts";
import type { Family, Layer } from "./layer.ts";
import { nameIn, type Skill } from "./skill.ts";
import { typedCombinations } from "./typed-key.ts";

/** Memoizes a computation per skill, until its layer changes. */
export function memoizePerLayer<Value>(
  compute: (skill: Skill, layer: Layer) => Value,
): (skill: Skill, layer: Layer) => Value {
  const known = new WeakMap<Skill, { layer: Layer; stamp: number; value: Value }>();
  return (skill, layer) => {
    const entry = known.get(skill);
    if (entry?.layer === layer && entry.stamp === layer.chainRevision) return entry.value;
    const value = compute(skill, layer);
    known.set(skill, { layer, stamp: layer.chainRevision, value });
    return value;
  };
}

/** Every skill that a skill may call, in any version, however indirectly. That may include itself. */
const innerSkills = memoizePerLayer((skill, layer): Skill[] => {
  const found = new Map([[skill, layer]]);
  const inner = new Set<Skill>();
  for (const [{ grants }, home] of found) {
    for (const family of home.findAll(grants)) {
      for (const version of family.versions) {
        found.set(version, family.layer);
        inner.add(version);
      }
    }
  }
  return [...inner];
});

/** A skill, and all that it may call. */
export const reach = memoizePerLayer((skill, layer): Skill[] => [...new Set([skill, ...innerSkills(skill, layer)])]);

/** The skills that it may call and that have `approval`. */
export const innerApprovals = (skill: Skill, layer: Layer): Skill[] =>
  skill.grants.length === 0 ? [] : innerSkills(skill, layer).filter(({ record }) => record.approval);

/** Digests of all the records within a skill's reach. An approval is given for their `behaviour`. */
export const fingerprintsOf = memoizePerLayer((skill, layer) => {
  const skills = reach(skill, layer);
  return {
    fingerprint: digest(skills.map(({ fingerprint }) => fingerprint).join()),
    behaviour: digest(skills.map(({ behaviour }) => behaviour).join()),
  };
});

/** Each `behaviour` that these same records had before `typed` was removed from them, which changes nothing. */
export const equivalentBehaviours = memoizePerLayer((skill, layer): Set<string> => {
  const skills = reach(skill, layer);
  const mayBePython = skills.filter(({ record, code }) => "entry" in record && code.startsProcess);
  const variants = mayBePython.map(
    (each) => new Map([undefined, true, false].map((typed) => [typed, each.behaviourWithTyped(typed)])),
  );
  const digestWith = (values: (boolean | undefined)[]) => {
    const behaviours = skills.map((each) => {
      const index = mayBePython.indexOf(each);
      return variants[index]?.get(values[index]) ?? each.behaviour;
    });
    return digest(behaviours.join());
  };
  return new Set(typedCombinations(mayBePython.length).map(digestWith));
});

/** An agent never counts as read-only, since what it will call is not known. */
const onlyReads = ({ record, code }: Skill) => record.readOnly && !code.agent;

/** A skill that calls one with side effects has them too, whatever its record says. */
export const isReadOnly = (skill: Skill, layer: Layer): boolean => reach(skill, layer).every(onlyReads);

/** Whether it, and everything that it may call, is idempotent. */
export const isSafeToRepeat = (skill: Skill, layer: Layer): boolean =>
  reach(skill, layer).every((each) => onlyReads(each) || (each.record.idempotent && !each.code.agent));

/** Whether a call may run in parallel with the others of its batch, whichever version it gets. */
export const canRunInParallel = (family: Family | undefined): boolean =>
  family?.versions.every((skill) =>
    reach(skill, family.layer).every(
      (inner) => onlyReads(inner) && !inner.record.approval && !inner.code.steps?.isDurable,
    ),
  ) ?? false;

/** What the skills that a skill may call would bind for a caller. Two calls that differ in this are not the same call. */
export async function innerBindings(skill: Skill, layer: Layer, caller: Caller): Promise<string> {
  const binding = skill.grants.length === 0 ? [] : innerSkills(skill, layer).filter(({ record }) => record.bind);
  const values = await Promise.all(binding.map(({ policy }) => policy?.bindMasked(caller).catch(() => null)));
  return [...new Set(values.map(canonicalJson))].sort().join();
}

/** The properties to keep out of a call's log line: its own, and those of that name in the skills that it may call. */
export const unloggedWithin = memoizePerLayer(
  (skill, layer) => new Set(reach(skill, layer).flatMap(({ unlogged }) => [...unlogged])),
);

/** A digest that is equal for two skills with the same approvers. */
export const approversDigest = memoizePerLayer((skill, layer) =>
  digest(canonicalJson(reach(skill, layer).map(({ record: { approval, bind } }) => [approval, bind]))),
);

/** The names that a skill may call, however indirectly, and that no skill has. */
export const missingWithin = (skill: Skill, layer: Layer): string[] =>
  reach(skill, layer).flatMap(({ grants }) => grants.map(nameIn).filter((name) => !layer.find(name)));

/** Whether any call of it may have to wait for an approver. */
export const mayNeedApproval = ({ versions, layer }: Family): boolean =>
  versions.some((skill) => reach(skill, layer).some(({ record, code }) => record.approval || code.steps?.hasApproval));
