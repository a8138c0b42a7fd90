import { toJson } from "../core/json-value.ts";
import { idOf } from "../core/skill.ts";
import type { Host } from "../kinds/kind.ts";
import type { Definition, Manifest } from "../manifest/manifest.ts";
import type { ManifestFile } from "../manifest/manifest-file.ts";
import type { Problem } from "../manifest/problem.ts";
import { definitionErrors } from "../manifest/shape.ts";
import { errorAt } from "../schema/finding.ts";
import { rootOf } from "../settings/settings.ts";
import type { OfferedSkill, Source, SourceModule } from "../sources/source.ts";
import { SOURCES } from "../sources/table.ts";
import { within } from "../util/async.ts";
import type { Json } from "../util/json.ts";
import { pointerTo, valueAt } from "../util/json.ts";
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
}

/** Merges the skills of the sources that a manifest sets up with its own, which come first and keep their names. */
export class SourceMerger {
  readonly #opened = new Map<string, Opened>();

  constructor(
    private readonly host: Host,
    private readonly changed: () => void,
  ) {}

  async merge(manifest: Manifest): Promise<Merged> {
    const merged: Merged = { definitions: [...manifest.definitions], problems: [], dropped: [] };
    const [main] = manifest.files;
    for (const field of Object.keys(SOURCES)) {
      const setting = valueAt(main?.value, [field]);
      if (main && setting !== undefined) await this.#add(merged, main, field, setting);
      else {
        const opened = this.#opened.get(field);
        if (opened) merged.dropped.push(opened.source);
        this.#opened.delete(field);
      }
    }
    return merged;
  }

  async #add({ definitions, problems }: Merged, file: ManifestFile, field: string, setting: Json): Promise<void> {
    const pointer = pointerTo("", field);
    const report = (message: string) => problems.push(file.locate(errorAt(pointer, message)));
    await this.#list(field, setting).catch((error) => report(`Its skills cannot be listed: ${messageOf(error)}`));
    const taken = new Set(definitions.filter(({ scope }) => scope === undefined).map(({ record }) => idOf(record)));
    for (const { record, createRunner } of this.#opened.get(field)?.lastGood ?? []) {
      const mistake = taken.has(idOf(record))
        ? "Another skill has this name."
        : definitionErrors(toJson(record))[0]?.message;
      if (mistake) report(`"${record.name}" is left out. ${mistake}`);
      else definitions.push({ record, createRunner, file, pointer, root: rootOf(file.path) });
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
