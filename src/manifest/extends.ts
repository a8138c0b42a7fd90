import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import { errorAt, type Finding } from "../schema/finding.ts";
import { rootOf } from "../settings/settings.ts";
import { canonicalJson, isObject, type Json, listOf, pointerKeys, pointerTo, valueAt } from "../util/json.ts";
import { resolvePackage } from "../util/package.ts";
import { isFile, signatureOf } from "../util/sources.ts";
import { didYouMean } from "../util/text.ts";
import type { Manifest } from "./manifest.ts";
import { ManifestFile } from "./manifest-file.ts";
import { merge, type Placed, placeOf } from "./merge.ts";
import { isPattern } from "./overrides.ts";
import type { Problem } from "./problem.ts";

const SERVER_FIELDS = ["mcpServers", "servers"];
/** These have paths that start from the main manifest's root, whichever file they are written in. */
const ROOTED_IN_MAIN = ["hooks", ...SERVER_FIELDS];

/** A main manifest over those that it extends. It stands for one file, whose problems are placed in the real ones. */
class MergedFile extends ManifestFile {
  constructor(
    private readonly merged: Placed,
    private readonly files: ManifestFile[],
  ) {
    super(merged.file.path, merged.value);
  }

  override locate(finding: Finding): Problem {
    const { file, pointer } = placeOf(this.merged, pointerKeys(finding.pointer));
    return file.locate({ ...finding, pointer });
  }

  override pathOf(pointer: string): string {
    return placeOf(this.merged, pointerKeys(pointer)).file.path;
  }

  override get chain(): ManifestFile[] {
    return this.files;
  }
}

export function readFile(path: string, manifest: Manifest): ManifestFile {
  manifest.sources.set(path, signatureOf(path));
  const file = new ManifestFile(path);
  manifest.files.push(file);
  manifest.errors.push(...file.problems);
  manifest.problems.push(...file.warnings);
  return file;
}

/** The places of the `approval` and the bound arguments that a manifest's patterns give. */
function guardsIn(manifest: Json): string[][] {
  const patterns = Object.entries(Object(valueAt(manifest, ["overrides"]))).filter(([key]) => isPattern(key));
  return patterns.flatMap(([key, fields]) => [
    ...(valueAt(fields, ["approval"]) ? [["overrides", key, "approval"]] : []),
    ...Object.keys(Object(valueAt(fields, ["bind"]))).map((name) => ["overrides", key, "bind", name]),
  ]);
}

const skillListsOfScopes = (manifest: Json) =>
  Object.keys(Object(valueAt(manifest, ["scopes"]))).map((name) => ["scopes", name, "skills"]);

const hasGuard = (fields: unknown) => Boolean(valueAt(fields, ["approval"]) || valueAt(fields, ["bind"]));

/** The places that hold guards under skills' names. A scope's skill may hide an unguarded one of the same name. */
function namedGuardsIn(manifest: Json): string[][] {
  return [["overrides"], ...skillListsOfScopes(manifest)].filter((keys) =>
    Object.values(Object(valueAt(manifest, keys))).some(hasGuard),
  );
}

/** A pattern names no skill, so it may only add to what guards them. */
function loosenings(base: Json, own: Json, merged: Json): Finding[] {
  const remedy = 'Name each skill instead: in "skills" if it is written there, or else in "overrides".';
  const changed = guardsIn(base)
    .filter((keys) => canonicalJson(valueAt(base, keys)) !== canonicalJson(valueAt(merged, keys)))
    .map((keys) =>
      errorAt(keys.reduce(pointerTo, ""), `This changes the "${keys[2]}" that "${keys[1]}" has in the base. ${remedy}`),
    );
  const waived = Object.keys(Object(valueAt(own, ["overrides"])))
    .map((key) => ["overrides", key, "approval"])
    .filter((keys) => isPattern(`${keys[1]}`) && valueAt(own, keys) === false && !valueAt(base, keys))
    .map((keys) => errorAt(keys.reduce(pointerTo, ""), `A pattern cannot lift the approvals of the base. ${remedy}`));
  const dropped = namedGuardsIn(base)
    .filter((keys) => valueAt(own, keys) === null)
    .map((keys) => errorAt(keys.reduce(pointerTo, ""), `This drops an "approval" or a "bind" of the base. ${remedy}`));
  return [...changed, ...waived, ...dropped];
}

/** The base's overrides, hooks and scopes know a server's tools by their names alone. */
function changedPrefixes(base: Json, merged: Json): Finding[] {
  const message =
    "With another prefix, the base's overrides, hooks and scopes would miss its tools. Set it in the base.";
  return SERVER_FIELDS.flatMap((field) => Object.keys(Object(valueAt(base, [field]))).map((name) => [field, name]))
    .filter((server) => valueAt(merged, server) !== undefined)
    .map((server) => [...server, "prefix"])
    .filter((keys) => valueAt(base, keys) !== valueAt(merged, keys))
    .map((keys) => errorAt(keys.reduce(pointerTo, ""), message));
}

/** A record that has too little to be a skill was meant to change one of the base's. */
function misspeltSkills(base: Json, own: Json): Finding[] {
  return [["skills"], ...skillListsOfScopes(own)].flatMap((keys) => {
    const names = listOf(valueAt(base, keys)).map((record) => `${valueAt(record, ["name"])}`);
    return listOf(valueAt(own, keys)).flatMap((record, index) => {
      const name = valueAt(record, ["name"]);
      if (typeof name !== "string" || names.includes(name) || valueAt(record, ["description"]) !== undefined) return [];
      const remedy = didYouMean(name, names) || ' Change an included skill in "overrides", or write a whole record.';
      return errorAt(`${keys.reduce(pointerTo, "")}/${index}`, `The base has no "${name}" in this list.${remedy}`);
    });
  });
}

/** Undefined if a file of the chain cannot be used, which is reported. */
function readChain(path: string, manifest: Manifest, chain: string[]): Placed | undefined {
  const file = readFile(path, manifest);
  // What is recovered from a base with a syntax error would give the others false errors.
  if (file.value === undefined || (chain.length > 0 && file.problems.length > 0)) return undefined;
  const own = { value: file.value, file, pointer: "" };
  const named = valueAt(file.value, ["extends"]);
  // Anything but a path is left for the schema to refuse.
  if (typeof named !== "string" || named === "") return own;
  const refuse = (message: string) => void manifest.errors.push(file.locate(errorAt("/extends", message)));

  const root = rootOf(path);
  const local = resolve(root, named.replaceAll("\\", "/"));
  manifest.sources.set(local, signatureOf(local));
  const found = isFile(local) ? local : resolvePackage(named, root);
  if (!found) return refuse(`There is no file or package "${named}". Paths start from ${root}.`);
  const visited = [...chain, realpathSync(path)];
  if (visited.includes(realpathSync(found)))
    return refuse(`These files extend each other: ${[...visited, realpathSync(found)].join(" -> ")}. Remove one.`);
  const base = readChain(found, manifest, visited);
  if (!base) return undefined;
  if (!isObject(base.value)) return refuse(`"${named}" is no manifest. Name a file that holds a JSON object.`);
  const stranded = rootOf(found) !== root && ROOTED_IN_MAIN.find((field) => valueAt(base.value, [field]));
  if (stranded)
    return refuse(
      `"${named}" has "${stranded}", whose paths would start from another folder. Put the files side by side.`,
    );

  const merged = merge(base, own);
  const findings = [
    ...misspeltSkills(base.value, own.value),
    ...loosenings(base.value, own.value, merged.value),
    ...changedPrefixes(base.value, merged.value),
  ];
  manifest.errors.push(...findings.map((finding) => file.locate(finding)));
  return merged;
}

/** The main manifest, merged over any that it extends. It is the first of the manifest's `files`. */
export function readMainFile(path: string, manifest: Manifest): ManifestFile | undefined {
  const placed = readChain(path, manifest, []);
  if (!placed?.parts) return placed?.file;
  const merged = new MergedFile(placed, manifest.files.toReversed());
  manifest.files.unshift(merged);
  return merged;
}
