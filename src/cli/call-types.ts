// The part of the generated types that tells `call` and `ctx.call` each skill's name, arguments and result.

import { idOf, nameIn } from "../core/registry/skill.ts";
import type { SkillFields } from "../core/values/types.ts";

/** A record, with the names of the types that were generated for it. */
export interface TypedSkill {
  record: SkillFields;
  args: string;
  result?: string;
  /** A call that names no version may reach it. */
  isDefault: boolean;
}

const unionOf = (types: string[]) => [...new Set(types)].join(" | ");

/** What is known of mounted servers' tools before they run. */
export interface MountedNames {
  prefixes: string[];
  /** Those that overrides give them. */
  names: string[];
}

export function callTypes(skills: TypedSkill[], mounted: MountedNames): string {
  const byReference = new Map<string, TypedSkill[]>();
  for (const skill of skills) {
    const { name, aliases = [], version } = skill.record;
    const references = [...(skill.isDefault ? [name, ...aliases] : []), ...(version ? [idOf(skill.record)] : [])];
    for (const reference of references) byReference.set(reference, [...(byReference.get(reference) ?? []), skill]);
  }
  // The code of a pack that has a prefix still calls by its own names.
  const renamed = skills.flatMap(({ record }) => Object.entries(record.renamed ?? {}));
  const oldNames = new Set<string>();
  for (const [written, name] of renamed) {
    for (const [reference, called] of [...byReference].filter(([each]) => nameIn(each) === name)) {
      const old = written + reference.slice(name.length);
      if (byReference.has(old)) continue;
      byReference.set(old, called);
      oldNames.add(old);
    }
  }
  const members = [...byReference].map(([reference, all]) => {
    const fields = [
      `args: ${unionOf(all.map(({ args }) => args))}`,
      ...(all.every(({ result }) => result) ? [`result: ${unionOf(all.map(({ result }) => `${result}`))}`] : []),
      ...(oldNames.has(reference) || all.every(({ record }) => record.internal) ? ["internal: true"] : []),
    ];
    return `    ${JSON.stringify(reference)}: { ${fields.join("; ")} };`;
  });
  const keys = [
    ...mounted.names.filter((name) => !byReference.has(name)).map((name) => JSON.stringify(name)),
    ...mounted.prefixes.map((prefix) => `[name: \`${prefix.replace(/[`\\$]/g, "\\$&")}\${string}\`]`),
  ];
  const tools = [...new Set(keys)].map((key) => `    ${key}: { args: object };`);
  return `// @ts-ignore A project that runs skill-dispatcher without installing it has no module to add to.
declare module "skill-dispatcher" {
  interface Skills {
${[...members, ...tools].join("\n")}
  }
}
`;
}
