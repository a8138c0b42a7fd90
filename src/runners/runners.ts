import { errorAt } from "../schema/lint.ts";
import { type Entry, missingModule, resolveEntry } from "./entry.ts";
import { inlineRunner, type ModuleUse } from "./inline.ts";
import { Shared } from "./shared.ts";
import type { Host, ManifestRunner, SkillRecord } from "./types.ts";
import { workerRunner } from "./worker.ts";

/** Picks the way to run each record. */
export class Runners {
  readonly #modules = new Shared<ModuleUse>();

  constructor(private readonly host: Host) {}

  create(record: SkillRecord, root: string): ManifestRunner {
    return new EntryRunner(`${record.entry}`, root, (entry) => this.#forEntry(entry, record), this.host);
  }

  #forEntry(entry: Entry, record: SkillRecord): ManifestRunner {
    if (record.isolation === "worker") return workerRunner(entry, record, this.host);
    return inlineRunner(entry, this.#modules, this.host);
  }
}

/** Looks its file up on first use, since the kind of file decides how it runs. */
class EntryRunner implements ManifestRunner {
  readonly pointer = "/entry";
  #entry?: Entry;
  #runner?: ManifestRunner;

  constructor(
    private readonly written: string,
    private readonly root: string,
    private readonly runnerFor: (entry: Entry) => ManifestRunner,
    private readonly host: Host,
  ) {}

  inspect() {
    const entry = this.#entry ?? resolveEntry(this.written, this.root);
    if (entry.file) return [];
    if (!this.#entry) this.host.sourcesGrew();
    this.#entry = entry;
    return [errorAt(this.pointer, missingModule(entry))];
  }

  load() {
    this.#entry = resolveEntry(this.written, this.root);
    if (!this.#entry.file) throw new Error(missingModule(this.#entry));
    this.#runner = this.runnerFor(this.#entry);
    return this.#runner.load().finally(this.host.sourcesGrew);
  }

  warmUp() {
    return this.#runner?.warmUp?.();
  }

  sources() {
    return this.#entry && new Map([...this.#entry.sources, ...(this.#runner?.sources?.() ?? [])]);
  }

  async release() {
    await this.#runner?.release?.();
  }
}
