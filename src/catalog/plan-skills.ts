import type { Loadable } from "../core/registry/loadable.ts";
import { idOf, nameIn, type Skill } from "../core/registry/skill.ts";
import type { Definition } from "../manifest/manifest.ts";
import type { Env } from "../settings/env.ts";
import { unmetRequirements } from "./requirements.ts";
import type { Slot } from "./slot.ts";
import { activeVersion, isBroken, nextSlot } from "./slot.ts";

export interface SkillSlot {
  definition: Definition;
  slot: Slot<Skill>;
}

export interface Plan {
  /** By scope and id. */
  skills: Map<string, SkillSlot>;
  /** Left out because their `requires` is not met. */
  omitted: { definition: Definition; unmet: string }[];
}

export interface PlanOptions {
  env: Env;
  /** Under test, a mock may stand in for a skill that could not run. */
  keepsUnmet: boolean;
  create(definition: Definition): Skill;
  /** Whether an item must be recreated although its record is unchanged. */
  isStale(item: Loadable): boolean;
}

const keyOf = ({ scope = "", record }: Definition) => `${scope}/${idOf(record)}`;

const hasRecord = (skill: Skill, { record, root }: Definition) =>
  skill.root === root && JSON.stringify(skill.record) === JSON.stringify(record);

/** An edit that also changes the version is still an edit of that skill. Gives the slots that such edits left. */
function supersededByName(before: Plan["skills"], definitions: Definition[]): Map<string, SkillSlot> {
  if (before.size === 0) return new Map();
  const keys = new Set(definitions.map(keyOf));
  return new Map([...before].filter(([key]) => !keys.has(key)).map(([key, entry]) => [nameIn(key), entry]));
}

function slotFor(
  definition: Definition,
  old: Slot<Skill> | undefined,
  isNameServed: boolean,
  planning: PlanOptions,
): Slot<Skill> {
  const isKept = old && hasRecord(old.latest, definition) && !planning.isStale(old.latest);
  const latest = isKept ? old.latest : planning.create(definition);
  const serving = old && activeVersion(old);
  if (!serving && isNameServed) return { state: "pending", latest };
  // A version that is itself broken is not worth keeping as a fallback.
  const isWorthKeeping = serving && (serving === latest || hasRecord(serving, definition) || !isBroken(serving));
  return nextSlot(isWorthKeeping ? serving : undefined, latest);
}

/** The slots for a list of definitions, which keep whatever has not changed since `before`. */
export function planSkills(definitions: Definition[], before: Plan["skills"], planning: PlanOptions): Plan {
  const plan: Plan = { skills: new Map(), omitted: [] };
  const wanted: Definition[] = [];
  for (const definition of definitions) {
    if (definition.malformed || definition.record.enabled === false) continue;
    const unmet = unmetRequirements(definition.record, definition.root, planning.env);
    if (unmet) plan.omitted.push({ definition, unmet });
    else wanted.push(definition);
  }
  if (planning.keepsUnmet) {
    const names = new Set(wanted.map(keyOf).map(nameIn));
    wanted.push(...plan.omitted.map(({ definition }) => definition).filter((each) => !names.has(nameIn(keyOf(each)))));
  }
  const isServed = (key: string) => before.has(key) && before.get(key)?.slot.state !== "pending";
  const servedNames = new Set(wanted.map(keyOf).filter(isServed).map(nameIn));
  const superseded = supersededByName(before, definitions);
  for (const definition of wanted) {
    const key = keyOf(definition);
    const name = nameIn(key);
    const old = before.get(key) ?? superseded.get(name);
    if (!before.has(key)) superseded.delete(name);
    plan.skills.set(key, { definition, slot: slotFor(definition, old?.slot, servedNames.has(name), planning) });
  }
  return plan;
}
