// What is wrong with a step, given the skill that it calls.

import type { Family } from "../core/registry/layer.ts";
import { reach } from "../core/registry/reach.ts";
import type { Registry } from "../core/registry/registry.ts";
import { nameIn, type Skill } from "../core/registry/skill.ts";
import { View } from "../core/registry/view.ts";
import { repeatabilityOf } from "../core/registry/workflows.ts";
import type { SkillReference } from "../kinds/kind.ts";
import { referencesOf } from "../kinds/kinds.ts";
import type { Definition } from "../manifest/manifest.ts";
import { argumentNames } from "../schema/argument-names.ts";
import { errorAt, type Finding, warningAt } from "../schema/finding.ts";
import { valueAt } from "../util/json.ts";
import { didYouMean } from "../util/text.ts";

function unknownArguments({ argumentNames: sent = [] }: SkillReference, skill: Skill): Finding[] {
  if (!skill.refusesUnknownArguments) return [];
  const known = argumentNames(skill.parameters);
  const remedy = (name: string) =>
    didYouMean(name, known) || ' Remove it, or declare it in that skill\'s "parameters".';
  return sent
    .filter(({ name }) => !known.has(name))
    .map(({ name, pointer }) => errorAt(pointer, `${skill.label} has no argument "${name}".${remedy(name)}`));
}

function missingArguments(
  { pointer, argumentNames: sent = [], hasAllArguments }: SkillReference,
  skill: Skill,
): Finding[] {
  const { required, properties } = skill.publishedParameters;
  if (!hasAllArguments || !Array.isArray(required)) return [];
  return required
    .filter(
      (name) => !sent.some((each) => each.name === name) && valueAt(properties, [`${name}`, "default"]) === undefined,
    )
    .map((name) => errorAt(pointer, `${skill.label} requires the argument "${name}". Add it to "args".`));
}

function unsafeRetry({ retryPointer }: SkillReference, family: Family): Finding[] {
  if (!retryPointer || repeatabilityOf(family) !== "unsafe") return [];
  const remedy =
    'Mark it "idempotent": true if a repeat does no harm, as when it sends step.key as an idempotency key, or remove "retry".';
  return [errorAt(retryPointer, `Another try of "${family.name}" could do its work twice. ${remedy}`)];
}

/** Only a warning, since it may ask nothing of the calls that this undo makes. */
function askingUndo({ isUndo, pointer }: SkillReference, skill: Skill, { layer }: Family): Finding[] {
  const asking = isUndo && reach(skill, layer).find(({ record }) => record.asks);
  if (!asking) return [];
  const remedy = 'Give it all that it needs in "args", or undo with a skill that asks nothing.';
  return [warningAt(pointer, `An undo cannot ask a person, so this one fails if ${asking.label} does. ${remedy}`)];
}

export function stepFindings({ record, scope }: Definition, registry: Registry): Finding[] {
  return referencesOf(record).flatMap((step) => {
    const family = registry.scope(scope).layer.find(nameIn(step.reference));
    const skill = family && new View([family]).skill(step.reference);
    if (!family || !skill) return [];
    // A misspelt argument is also a missing one.
    const unknown = unknownArguments(step, skill);
    return [
      ...(unknown.length > 0 ? unknown : missingArguments(step, skill)),
      ...unsafeRetry(step, family),
      ...askingUndo(step, skill, family),
    ];
  });
}
