import { realpathSync } from "node:fs";
import type { SkillFields } from "../core/values/types.ts";
import { withDefaults } from "../kinds/kinds.ts";
import { errorAt, type Finding, isError, warningAt } from "../schema/finding.ts";
import { rootOf } from "../settings/settings.ts";
import { isSkillMarkdown } from "../skill-md/skill-markdown.ts";
import { SOURCES } from "../sources/table.ts";
import { isObject, listOf, pointerTo } from "../util/json.ts";
import { isFile, signatureOf } from "../util/sources.ts";
import { attachConnections, skillsOf } from "./connections.ts";
import { crossCheck } from "./cross-check.ts";
import { expandInclude } from "./include.ts";
import { type Definition, emptyManifest, type Manifest } from "./manifest.ts";
import { ManifestFile } from "./manifest-file.ts";
import { mayMatchUnder, Overrides, overrideOfOwnSkill, unmatchedOverride } from "./overrides.ts";
import { overrideIncluded } from "./renames.ts";
import { fileShapeErrors, kindError, type ManifestData } from "./shape.ts";
import type { SkillFiles } from "./skill-files.ts";
import { conflictingEntries, sourceSetting } from "./source-settings.ts";
import { sandboxWarnings } from "./vscode.ts";

const INCLUDABLE_FIELDS = ["$schema", "version", "include", "overrides", "connections", "skills"];

type Report = (message: string, at?: typeof errorAt) => void;

const entriesOf = <T>(value: Record<string, T> | undefined): [string, T][] =>
  isObject(value) ? Object.entries(value) : [];

/** Reads on past every error, so that all of them are reported at once. */
class Reader {
  readonly manifest = emptyManifest();
  readonly #seen = new Set<string>();

  constructor(private readonly skillFiles: SkillFiles) {}

  /** `chain` holds the real paths of the files that led here. */
  async read(path: string, chain: string[]): Promise<Definition[]> {
    const { manifest } = this;
    manifest.sources.set(path, signatureOf(path));
    const file = new ManifestFile(path);
    manifest.files.push(file);
    manifest.errors.push(...file.problems);
    manifest.problems.push(...file.warnings);
    if (file.value === undefined) return [];
    const findings = fileShapeErrors(file.value);
    const data = (isObject(file.value) ? file.value : {}) as unknown as ManifestData;
    const isValid = (pointer: string) => !findings.some((finding) => `${finding.pointer}/`.startsWith(`${pointer}/`));
    const root = rootOf(path);

    const define = (records: SkillFields[] | undefined, list: string, scope?: string) =>
      listOf(records).flatMap((record, index): Definition[] => {
        const pointer = `${list}/${index}`;
        const error = kindError(record);
        if (error) findings.push(errorAt(pointer, error));
        return typeof record?.name === "string"
          ? [{ record: withDefaults(record), file, pointer, root, scope, malformed: !isValid(pointer) }]
          : [];
      });
    const connections = entriesOf(data.connections)
      .filter(([name]) => isValid(pointerTo("/connections", name)))
      .map(([name, record]) => ({ name, record, file, root }));
    manifest.connections.push(...connections);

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
      for (const key of Object.keys(data).filter((key) => !INCLUDABLE_FIELDS.includes(key) && isValid(`/${key}`))) {
        findings.push(errorAt(`/${key}`, `Only the main manifest may have "${key}". Move it there.`));
      }
    }

    // These records are generated, so `overrides` apply to them as to those of an included file.
    let packs: Definition[][] = connections.map(skillsOf);
    for (const [index, pattern] of listOf(data.include).entries()) {
      const pointer = `/include/${index}`;
      const report = (message: string, at = errorAt) => findings.push(at(pointer, message));
      if (isValid(pointer))
        packs = packs.concat(await this.#include(pattern, root, [...chain, realpathSync(path)], report));
    }
    const hasOverrides = data.overrides !== undefined && isValid("/overrides");
    const definitions = hasOverrides
      ? await this.#override(own, packs, data, file, chain.length === 0)
      : own.concat(packs.flat());
    for (const finding of findings) this.#report(file, finding);
    return definitions;
  }

  /** Returns one list of definitions per file. */
  async #include(pattern: string, root: string, chain: string[], report: Report) {
    const { paths, isGlob, inPackage, unusable } = expandInclude(pattern, root, this.manifest);
    if (unusable) {
      report(unusable, warningAt);
      this.manifest.unusableIncludes.push(pattern);
    }
    const definitions: Definition[][] = [];
    for (const path of paths) {
      if (!isFile(path)) {
        report(`There is no file or package "${pattern}". Paths start from ${root}; install a package first.`);
        continue;
      }
      const real = realpathSync(path);
      // A glob may well match the file that it is written in.
      if (chain.includes(real) && !(isGlob && real === chain.at(-1))) {
        report(
          `These files include each other: ${[...chain.slice(chain.indexOf(real)), real].join(" -> ")}. Remove one include.`,
        );
      }
      if (chain.includes(real) || this.#seen.has(real)) continue;
      this.#seen.add(real);
      if (/\.jsonc?$/.test(path)) definitions.push(await this.read(path, chain));
      else if (isSkillMarkdown(path)) definitions.push(this.skillFiles.readMarkdown(path, root, this.manifest));
      else definitions.push(await this.skillFiles.read(path, root, isGlob, this.manifest));
    }
    return inPackage
      ? definitions.map((pack) => pack.map((definition) => ({ ...definition, inPackage })))
      : definitions;
  }

  async #override(own: Definition[], packs: Definition[][], data: ManifestData, file: ManifestFile, isMain: boolean) {
    const { manifest } = this;
    const overrides = new Overrides(data.overrides);
    const guarded = own.map((each) => (each.malformed ? each : { ...each, record: overrides.guard(each.record) }));
    const definitions = guarded.concat(packs.flatMap((pack) => overrideIncluded(pack, overrides)));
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

async function sourcePrefixes(data: object): Promise<string[]> {
  const prefixes = Object.entries(SOURCES).map(async ([field, load]) => {
    const setting = sourceSetting(data, field)?.value;
    return setting === undefined ? [] : ((await load()).prefixesOf?.(setting) ?? [""]);
  });
  return (await Promise.all(prefixes)).flat();
}

export async function readManifest(path: string, skillFiles: SkillFiles): Promise<Manifest> {
  const reader = new Reader(skillFiles);
  const { manifest } = reader;
  manifest.definitions = await reader.read(path, []);
  attachConnections(manifest);
  manifest.errors.push(...crossCheck(manifest));
  return manifest;
}
