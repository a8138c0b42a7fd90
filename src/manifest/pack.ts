// Another team's pack, taken in under a prefix and on our connections.

import { predicateOf } from "../core/registry/filter.ts";
import { namesOf } from "../core/registry/layer.ts";
import { nameIn } from "../core/registry/skill.ts";
import type { SkillFields } from "../core/values/types.ts";
import { kindOf } from "../kinds/kinds.ts";
import { errorAt, type Finding, warningAt } from "../schema/finding.ts";
import { isSkillMarkdown } from "../skill-md/skill-markdown.ts";
import { defined, pointerTo, valueAt } from "../util/json.ts";
import { didYouMean } from "../util/text.ts";
import { skillsOf } from "./connections.ts";
import type { DeclaredConnection, Definition } from "./manifest.ts";
import { isPattern } from "./overrides.ts";
import type { Problem } from "./problem.ts";
import { withRenamedReferences } from "./renames.ts";
import type { Inclusion } from "./shape.ts";

const MAX_NAME_LENGTH = 64;

export interface Pack {
  definitions: Definition[];
  connections: DeclaredConnection[];
}

const connectionOf = ({ record, malformed }: Definition) =>
  malformed ? undefined : kindOf(record)?.connection?.(record);

function onConnection(definition: Definition, rename: (name: string) => string): SkillFields {
  const [{ record }, used] = [definition, connectionOf(definition)];
  if (!used) return record;
  return { ...record, [used.type]: { ...Object(valueAt(record, [used.type])), connection: rename(used.name) } };
}

/** A reference to a skill that the pack lacks is to one of ours, and stays as it is. */
function prefixer(definitions: Definition[], prefix: string) {
  const names = new Set(definitions.flatMap(({ record, malformed }) => (malformed ? [record.name] : namesOf(record))));
  const isOwn = (reference: string) => {
    if (!isPattern(reference)) return names.has(nameIn(reference));
    const matches = predicateOf({ allow: [reference] });
    return [...names].some((name) => matches({ name, aliases: [] }));
  };
  return (reference: string) => (isOwn(reference) ? prefix + reference : reference);
}

/** Its code may call a skill that it uses by any of that skill's names. */
function withNamesInCode(record: SkillFields, definitions: Definition[]): SkillFields {
  if (!record.uses) return record;
  const isUsed = predicateOf({ allow: record.uses.map(nameIn) });
  const names = definitions
    .filter(({ malformed }) => !malformed)
    .map((each) => namesOf(each.record))
    .filter((all) => all.some((name) => isUsed({ name, aliases: [] })));
  return { ...record, renamed: { ...Object.fromEntries(names.flat().map((name) => [name, name])), ...record.renamed } };
}

/** Pointers start at the item of `include`. */
function findingsFor(
  { definitions, connections }: Pack,
  { prefix = "", connections: ours = {} }: Inclusion,
): Finding[] {
  const known = new Set([
    ...connections.map(({ name }) => name),
    ...definitions.flatMap((definition) => connectionOf(definition)?.name ?? []),
  ]);
  const unknown = Object.keys(ours)
    .filter((name) => !known.has(name))
    .map((name) =>
      errorAt(
        pointerTo("/connections", name),
        `The pack has no connection "${name}".${didYouMean(name, known) || " Remove it."}`,
      ),
    );
  const long = definitions.find(({ record }) => (prefix + record.name).length > MAX_NAME_LENGTH)?.record.name;
  const tooLong = `With this, "${long}" has over ${MAX_NAME_LENGTH} characters. Shorten it.`;
  const unlisted = prefix && definitions.find(({ file }) => isSkillMarkdown(file.path))?.record.name;
  const renamed = `With this, "${unlisted}" is a tool but is not in skills/list. Include its SKILL.md with no prefix.`;
  return [
    ...unknown,
    ...(long ? [errorAt("/prefix", tooLong)] : []),
    ...(unlisted ? [warningAt("/prefix", renamed)] : []),
  ];
}

/** `locate` places a finding whose pointer starts at the item of `include`. */
export function adopted(
  pack: Pack,
  inclusion: Inclusion,
  locate: (finding: Finding) => Problem,
): Pack & { findings: Finding[] } {
  const { prefix = "", connections: ours = {} } = inclusion;
  const replaced = pack.connections.filter(({ name }) => Object.hasOwn(ours, name));
  const kept = pack.connections.filter((connection) => !replaced.includes(connection));
  const renameConnection = (name: string) =>
    Object.hasOwn(ours, name) ? (ours[name] as string) : kept.some((each) => each.name === name) ? prefix + name : name;
  // Only we can say that our database may be explored.
  const exploring = ({ file, pointer }: DeclaredConnection) =>
    pack.definitions.filter((each) => each.file === file && each.pointer === pointer);
  const dropped = replaced.flatMap(exploring);
  const wanted = pack.definitions.filter((definition) => !dropped.includes(definition));
  // By position, since the pack may have renamed them.
  const standIns = replaced.flatMap((each) => skillsOf({ ...each, name: renameConnection(each.name) }));
  const explored = new Map(dropped.map(({ record }, index) => [record.name, standIns[index]?.record.name]));
  const prefixed = prefixer(wanted, prefix);
  const rename = (reference: string) => explored.get(reference) ?? prefixed(reference);
  const definitions = wanted.map((definition) => {
    if (definition.malformed)
      return { ...definition, record: { ...definition.record, name: rename(definition.record.name) } };
    const record = withRenamedReferences(withNamesInCode(onConnection(definition, renameConnection), wanted), rename);
    const theirs = connectionOf(definition)?.name ?? "";
    const locateConnection = (message: string) => locate(errorAt(pointerTo("/connections", theirs), message));
    return {
      ...definition,
      ...(Object.hasOwn(ours, theirs) && { locateConnection }),
      record: defined({ ...record, name: rename(record.name), aliases: record.aliases?.map(rename) }),
    };
  });
  const connections = kept.map((connection) => ({ ...connection, name: prefix + connection.name }));
  return { definitions, connections, findings: findingsFor(pack, inclusion) };
}
