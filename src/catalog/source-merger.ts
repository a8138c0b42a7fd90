import { usesAccount } from "../core/registry/connection.ts";
import { idOf } from "../core/registry/skill.ts";
import { toJson } from "../core/values/json-value.ts";
import type { OfferedRecord } from "../core/values/types.ts";
import type { Host } from "../kinds/kind.ts";
import type { Definition, Manifest } from "../manifest/manifest.ts";
import { locateInMain, overriddenAs } from "../manifest/manifest.ts";
import type { ManifestFile } from "../manifest/manifest-file.ts";
import { mayMatchUnder, unmatchedOverride } from "../manifest/overrides.ts";
import type { Problem } from "../manifest/problem.ts";
import { definitionErrors } from "../manifest/shape.ts";
import { type SourceSetting, sourceSetting } from "../manifest/source-settings.ts";
import { inputPasswords, withoutVsCodeVariables } from "../manifest/vscode.ts";
import { errorAt, type Finding } from "../schema/finding.ts";
import { rootOf } from "../settings/settings.ts";
import type { OfferedSkill, Provider, Source, SourceModule } from "../sources/source.ts";
import { SOURCES } from "../sources/table.ts";
import { within } from "../util/async.ts";
import type { Json } from "../util/json.ts";
import { pointerTo } from "../util/json.ts";
import { messageOf } from "../util/text.ts";

const LIST_TIMEOUT_MS = 30_000;

interface Opened {
  source: Source;
  lastGood: OfferedSkill[];
}

export interface Merged {
  definitions: Definition[];
  problems: Problem[];
  /** The sources that the manifest no longer has. Each is to be closed after its last call. */
  dropped: Source[];
  providers: Provider[];
  /** As their sources name them, before any override. */
  offeredNames: string[];
  /** A tool that a source has listed is left out. */
  lacksTools: boolean;
}

const NAME_TAKEN = 'Another skill has this name. Rename one, or give its server another "prefix".';

function validationError({ offeredAs: _, forClients: __, ...record }: OfferedRecord): string | undefined {
  try {
    return definitionErrors(toJson(record))[0]?.message;
  } catch (error) {
    return `Its record ${messageOf(error)}.`;
  }
}

/** The name prefixes of the servers that have not listed their skills. */
export const unknownPrefixes = (providers: Provider[]): string[] =>
  providers.filter(({ list }) => list !== "known").map(({ prefix }) => prefix);

function unmatchedOverrides(
  { overrides, overridesForSources, errors }: Manifest,
  { providers, offeredNames }: Merged,
): Finding[] {
  const idle = overridesForSources.length > 0 && errors.length === 0 ? overrides.unmatchedKeys(offeredNames) : [];
  return idle
    .filter((key) => overridesForSources.includes(key) && !mayMatchUnder(key, unknownPrefixes(providers)))
    .map((key) => unmatchedOverride(key, offeredNames, true));
}

/** Merges the sources' skills with the manifest's own, which come first and win name conflicts. */
export class SourceMerger {
  readonly #opened = new Map<string, Opened>();

  constructor(
    private readonly host: Host,
    private readonly changed: () => void,
  ) {}

  async merge(manifest: Manifest): Promise<Merged> {
    const merged: Merged = {
      definitions: [...manifest.definitions],
      problems: [],
      dropped: [],
      providers: [],
      offeredNames: [],
      lacksTools: false,
    };
    const [main] = manifest.files;
    for (const field of Object.keys(SOURCES)) {
      // A malformed manifest is only checked: no source is started for it.
      const setting = manifest.errors.length > 0 ? undefined : sourceSetting(main?.value, field);
      if (main && setting) await this.#add(merged, manifest, main, field, setting);
      else {
        const opened = this.#opened.get(field);
        if (opened) merged.dropped.push(opened.source);
        this.#opened.delete(field);
      }
    }
    merged.problems.push(...locateInMain(manifest, unmatchedOverrides(manifest, merged)));
    return merged;
  }

  async #add(
    merged: Merged,
    { overrides, connections }: Manifest,
    file: ManifestFile,
    field: string,
    { value, pointerInFile }: SourceSetting,
  ): Promise<void> {
    const { definitions, problems, providers, offeredNames } = merged;
    const { env } = this.host.settings;
    const root = rootOf(file.path);
    this.host.secrets.add(inputPasswords(file.value, env));
    const setting = withoutVsCodeVariables(value, file.value, root, env);
    const report = (pointer: string, message: string) => problems.push(file.locate(errorAt(pointer, message)));
    await this.#list(field, setting).catch((error) =>
      report(pointerInFile(""), `Its skills cannot be listed: ${messageOf(error)}`),
    );
    const { source, lastGood = [] } = this.#opened.get(field) ?? {};
    for (const provider of source?.providers?.() ?? []) {
      providers.push(provider);
      merged.lacksTools ||= provider.lacksTools === true;
      const name = provider.account?.name;
      if (connections.some((each) => each.name === name && each.record.http && usesAccount(each.record.http)))
        report(
          pointerInFile(pointerTo("", `${name}`)),
          "A connection has this name too, and both would be one account. Rename one.",
        );
      for (const finding of provider.findings)
        problems.push(file.locate({ ...finding, pointer: pointerInFile(finding.pointer) }));
    }
    const isServed = ({ scope, record }: Definition) => scope === undefined && record.enabled !== false;
    const taken = new Set(definitions.filter(isServed).map(({ record }) => idOf(record)));
    const overridden = lastGood.map((offered) => ({ offered, record: overrides.applyTo(offered.record) }));
    const bound = new Set(overridden.filter(({ record }) => record.bind).map(({ offered }) => offered.pointer));
    for (const { offered, record: written } of overridden) {
      const isClosed = offered.isUnfiltered && bound.has(offered.pointer) && written.enabled !== true;
      const record: OfferedRecord = isClosed ? { ...written, isForAdmins: true } : written;
      const pointer = pointerInFile(offered.pointer ?? "");
      offeredNames.push(offered.record.name);
      if (record.enabled === false) continue;
      const mistake = taken.has(idOf(record)) ? NAME_TAKEN : validationError(written);
      merged.lacksTools ||= mistake !== undefined;
      const asOffered = { record: offered.record, createRunner: offered.createRunner, file, pointer, root };
      if (mistake) report(pointer, `"${record.name}" is left out. ${mistake}`);
      else definitions.push(overriddenAs(asOffered, record, overrides, file));
      taken.add(idOf(record));
    }
  }

  async #list(field: string, setting: Json): Promise<void> {
    const { open } = await (SOURCES[field] as () => Promise<SourceModule>)();
    const opened = this.#opened.get(field) ?? { source: open(this.host, this.changed), lastGood: [] };
    this.#opened.set(field, opened);
    opened.lastGood = await within(LIST_TIMEOUT_MS, Promise.resolve(opened.source.list(setting)), () => {
      throw new Error(`There was no answer within ${LIST_TIMEOUT_MS / 1000} s.`);
    });
  }
}
