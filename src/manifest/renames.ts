// An override may rename a pack's skill, often to resolve a name conflict. The pack's references must follow the
// rename.

import { namesOf } from "../core/registry/layer.ts";
import { nameIn, renamedIn } from "../core/registry/skill.ts";
import type { SkillFields, TestedExample } from "../core/values/types.ts";
import { kindOf } from "../kinds/kinds.ts";
import { defined } from "../util/json.ts";
import { type Definition, overriddenAs } from "./manifest.ts";
import type { ManifestFile } from "./manifest-file.ts";
import type { Overrides } from "./overrides.ts";

type Rename = (reference: string) => string;

function withRenamedMocks(example: TestedExample, rename: Rename): TestedExample {
  if (!example.mocks?.skills) return example;
  const skills = Object.entries(example.mocks.skills).map(([name, mock]) => [rename(name), mock]);
  return { ...example, mocks: { ...example.mocks, skills: Object.fromEntries(skills) } };
}

/** Its code still calls by the names that it was written with, which may have been changed before. */
function namesInCode({ uses = [], renamed: earlier = {} }: SkillFields, rename: Rename): SkillFields["renamed"] {
  const all = { ...Object.fromEntries(uses.map((reference) => [nameIn(reference), nameIn(reference)])), ...earlier };
  const changed = Object.entries(all)
    .map(([written, name]) => [written, rename(name)])
    .filter(([written, name]) => written !== name);
  return changed.length > 0 ? Object.fromEntries(changed) : undefined;
}

export function withRenamedReferences(record: SkillFields, rename: Rename): SkillFields {
  return defined({
    ...record,
    ...kindOf(record)?.withRenamed?.(record, rename),
    uses: record.uses?.map(rename),
    renamed: namesInCode(record, rename),
    examples: record.examples?.map((example) => withRenamedMocks(example, rename)),
  });
}

/** Overrides the skills of one included file, and of the files that it includes. */
export function overrideIncluded(pack: Definition[], overrides: Overrides, file: ManifestFile): Definition[] {
  const changes = pack
    .filter(({ malformed, record }) => !malformed && record.enabled !== false)
    .flatMap(({ record }) => {
      const overridden = overrides.applyTo(record);
      const lost = overridden === record ? [] : namesOf(record).filter((name) => !namesOf(overridden).includes(name));
      return lost.map((name) => [name, overridden.name]);
    });
  const renamed = Object.fromEntries(changes);
  return pack.map((definition) => {
    const { record, malformed } = definition;
    const followed =
      changes.length === 0 || malformed ? record : withRenamedReferences(record, (name) => renamedIn(renamed, name));
    return overriddenAs(definition, overrides.applyTo(followed), overrides, file);
  });
}
