import { realpathSync } from "node:fs";
import { withoutNotes } from "../core/registry/behaviour.ts";
import type { SkillFields } from "../core/values/types.ts";
import { KIND_FIELDS, withDefaults } from "../kinds/kinds.ts";
import { errorAt, type Finding, isError, under, warningAt } from "../schema/finding.ts";
import { rootOf } from "../settings/settings.ts";
import { isSkillMarkdown } from "../skill-md/skill-markdown.ts";
import { SOURCES } from "../sources/table.ts";
import { isObject, listOf, pointerTo, valueAt } from "../util/json.ts";
import { isFile } from "../util/sources.ts";
import { attachConnections, skillsOf } from "./connections.ts";
import { crossCheck } from "./cross-check.ts";
import { readFile, readMainFile } from "./extends.ts";
import { expandInclude } from "./include.ts";
import { type Definition, emptyManifest, type Manifest, overriddenAs } from "./manifest.ts";
import { ManifestFile } from "./manifest-file.ts";
import { mayMatchUnder, Overrides, overrideOfOwnSkill, unmatchedOverride } from "./overrides.ts";
import { adopted, type Pack } from "./pack.ts";
import type { Problem } from "./problem.ts";
import { overrideIncluded } from "./renames.ts";
import type { Inclusion } from "./shape.ts";
import { fileShapeErrors, kindError, type ManifestData } from "./shape.ts";
import type { SkillFiles } from "./skill-files.ts";
import { conflictingEntries, sourceSetting } from "./source-settings.ts";
import { sandboxWarnings } from "./vscode.ts";

const INCLUDABLE_FIELDS = ["$schema", "version", "include", "overrides", "connections", "skills"];
/** For the kinds whose fields may come from several files: the field that decides where their paths start. */
const PATH_FIELDS: Record<string, string> = { command: "command/argv", sql: "sql/file" };

interface IncludeContext {
  root: string;
  chain: string[];
  seen: Set<string>;
  /** For both, the pointer starts at the item of `include`. */
  report(finding: Finding): void;
  locate(finding: Finding): Problem;
}

const entriesOf = <T>(value: Record<string, T> | undefined): [string, T][] =>
  isObject(value) ? Object.entries(value) : [];

/** Reads on past every error, so that all of them are reported at once. */
class Reader {
  constructor(
    private readonly manifest: Manifest,
    private readonly skillFiles: SkillFiles,
    /** The real paths of the files that the main one extends. */
    private readonly bases: Set<string>,
  ) {}

  /** `chain` holds the real paths of the files that led here. `seen` are those that have been included. */
  async read(file: ManifestFile | undefined, chain: string[], seen: Set<string>): Promise<Pack> {
    const { manifest } = this;
    if (file?.value === undefined) return { definitions: [], connections: [] };
    const findings = fileShapeErrors(file.value);
    const data = (isObject(file.value) ? file.value : {}) as unknown as ManifestData;
    const isValid = (pointer: string) => !findings.some((finding) => `${finding.pointer}/`.startsWith(`${pointer}/`));
    // A path starts from the root of the file that it is written in.
    const rootAt = (pointer: string) => rootOf(file.pathOf(pointer));

    const define = (records: SkillFields[] | undefined, list: string, scope?: string) =>
      listOf(records).flatMap((record, index): Definition[] => {
        const pointer = `${list}/${index}`;
        const error = kindError(record);
        if (error) findings.push(errorAt(pointer, error));
        const kind = `${KIND_FIELDS.find((field) => field in Object(record))}`;
        const root = rootAt(`${pointer}/${PATH_FIELDS[kind] ?? kind}`);
        return typeof record?.name === "string"
          ? [{ record: withDefaults(record), file, pointer, root, scope, malformed: !isValid(pointer) }]
          : [];
      });
    const connections = entriesOf(data.connections)
      .map(([name, record]) => ({ name, record, file, pointer: pointerTo("/connections", name) }))
      .filter(({ pointer }) => isValid(pointer))
      .map((connection) => ({ ...connection, root: rootAt(`${connection.pointer}/sql`) }));

    let own = define(data.skills, "/skills");
    if (chain.length === 0) {
      for (const [name, scope] of entriesOf(data.scopes)) {
        const pointer = pointerTo("/scopes", name);
        manifest.scopes.set(name, isValid(pointer) ? { allow: scope.allow, deny: scope.deny } : {});
        own = own.concat(define(scope?.skills, `${pointer}/skills`, name));
      }
      if (isValid("/clients")) manifest.clients = data.clients ?? [];
      if (isValid("/auth")) manifest.auth = data.auth;
      if (isValid("/webhooks")) manifest.webhooks = data.webhooks ?? [];
      if (isValid("/triggers")) manifest.triggers = data.triggers ?? [];
      if (isValid("/instructions")) manifest.instructions = data.instructions;
      if (isValid("/hooks")) manifest.hooks = data.hooks ?? [];
      findings.push(...conflictingEntries(data), ...sandboxWarnings(data));
    } else {
      for (const key of Object.keys(withoutNotes(data)).filter(
        (key) => !INCLUDABLE_FIELDS.includes(key) && isValid(`/${key}`),
      )) {
        findings.push(errorAt(`/${key}`, `Only the main manifest may have "${key}". Move it there.`));
      }
    }

    // These records are generated, so `overrides` apply to them as to those of an included file.
    let packs: Definition[][] = connections.map(skillsOf);
    const trail = [...chain, realpathSync(file.path)];
    for (const [index, item] of listOf(data.include).entries()) {
      const pointer = `/include/${index}`;
      const report = (finding: Finding) => findings.push(...under(pointer, [finding]));
      const locate = (finding: Finding) => file.locate({ ...finding, pointer: pointer + finding.pointer });
      if (!isValid(pointer)) continue;
      const included = await this.#include(item, { root: rootAt(pointer), chain: trail, seen, report, locate });
      packs = packs.concat(included.map((pack) => pack.definitions));
      connections.push(...included.flatMap((pack) => pack.connections));
    }
    const hasOverrides = data.overrides !== undefined && isValid("/overrides");
    const definitions = hasOverrides
      ? await this.#override(own, packs, data, file, chain.length === 0)
      : own.concat(packs.flat());
    for (const finding of findings) this.#report(file, finding);
    return { definitions, connections };
  }

  /** Gives a pack for each file, or one for all the files of an item in its long form. */
  async #include(item: string | Inclusion, context: IncludeContext): Promise<Pack[]> {
    if (typeof item === "string") return this.#readMatches(item, context);
    // What it makes of a file is its own, so the file may be included again in another way.
    const packs = await this.#readMatches(item.from, { ...context, seen: new Set() });
    const whole = {
      definitions: packs.flatMap(({ definitions }) => definitions),
      connections: packs.flatMap(({ connections }) => connections),
    };
    const { findings, ...pack } = adopted(whole, item, context.locate);
    if (packs.length > 0) findings.forEach(context.report);
    return [pack];
  }

  async #readMatches(pattern: string, { root, chain, seen, report }: IncludeContext): Promise<Pack[]> {
    const { manifest, skillFiles } = this;
    const { paths, isGlob, inPackage, unusable } = expandInclude(pattern, root, manifest);
    if (unusable) {
      report(warningAt("", unusable));
      manifest.unusableIncludes.push(pattern);
    }
    const read = async (path: string): Promise<Pack> => {
      if (/\.jsonc?$/.test(path)) return this.read(readFile(path, manifest), chain, seen);
      if (isSkillMarkdown(path)) return { definitions: skillFiles.readMarkdown(path, root, manifest), connections: [] };
      return { definitions: await skillFiles.read(path, root, isGlob, manifest), connections: [] };
    };
    const packs: Pack[] = [];
    for (const path of paths) {
      if (!isFile(path)) {
        report(
          errorAt("", `There is no file or package "${pattern}". Paths start from ${root}; install a package first.`),
        );
        continue;
      }
      const real = realpathSync(path);
      // A glob may well match the file that it is written in, and the main files of other environments.
      if (isGlob && (real === chain.at(-1) || this.#isMain(path))) continue;
      if (chain.includes(real)) {
        const cycle = [...chain.slice(chain.indexOf(real)), real].join(" -> ");
        report(errorAt("", `These files include each other: ${cycle}. Remove one include.`));
      }
      if (chain.includes(real) || seen.has(real)) continue;
      seen.add(real);
      const { definitions, connections } = await read(path);
      packs.push({
        connections,
        definitions: inPackage ? definitions.map((each) => ({ ...each, inPackage })) : definitions,
      });
    }
    return packs;
  }

  /** Whether a file is a base of the main manifest, or another manifest that extends one. */
  #isMain(path: string): boolean {
    if (this.bases.size === 0 || !/\.jsonc?$/.test(path)) return false;
    return this.bases.has(realpathSync(path)) || valueAt(new ManifestFile(path).value, ["extends"]) !== undefined;
  }

  async #override(own: Definition[], packs: Definition[][], data: ManifestData, file: ManifestFile, isMain: boolean) {
    const { manifest } = this;
    const overrides = new Overrides(
      data.overrides,
      file.chain.map(({ value }) => (value as unknown as ManifestData).overrides),
    );
    const guarded = own.map((each) =>
      each.malformed ? each : overriddenAs(each, overrides.guard(each.record), overrides, file),
    );
    const definitions = guarded.concat(packs.flatMap((pack) => overrideIncluded(pack, overrides, file)));
    const names = packs.flat().map(({ record }) => record.name);
    const prefixes = isMain ? await sourcePrefixes(data) : [];
    if (isMain) manifest.overrides = overrides;
    for (const key of overrides.unmatchedKeys(
      names,
      definitions.map(({ record }) => record.name),
    )) {
      if (mayMatchUnder(key, prefixes)) manifest.overridesForSources.push(key);
      else if (own.some(({ record }) => record.name === key)) this.#report(file, overrideOfOwnSkill(key));
      else this.#report(file, unmatchedOverride(key, names));
    }
    return definitions;
  }

  #report(file: ManifestFile, finding: Finding): void {
    this.manifest[isError(finding) ? "errors" : "problems"].push(file.locate(finding));
  }
}

export async function sourcePrefixes(data: object): Promise<string[]> {
  const prefixes = Object.entries(SOURCES).map(async ([field, load]) => {
    const setting = sourceSetting(data, field)?.value;
    return setting === undefined ? [] : ((await load()).prefixesOf?.(setting) ?? [""]);
  });
  return (await Promise.all(prefixes)).flat();
}

export async function readManifest(path: string, skillFiles: SkillFiles): Promise<Manifest> {
  const manifest = emptyManifest();
  const main = readMainFile(path, manifest);
  const bases = manifest.files.filter((file) => file.path !== path && isFile(file.path));
  const reader = new Reader(manifest, skillFiles, new Set(bases.map((file) => realpathSync(file.path))));
  Object.assign(manifest, await reader.read(main, [], new Set()));
  attachConnections(manifest);
  manifest.errors.push(...crossCheck(manifest));
  return manifest;
}
