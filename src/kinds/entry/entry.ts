import type { Call } from "../../core/call.ts";
import { moduleGraph } from "../../modules/module-graph.ts";
import { ModuleUse } from "../../modules/modules.ts";
import { type Entry, missingModule, resolveEntry } from "../../modules/resolve-entry.ts";
import { errorAt } from "../../schema/finding.ts";
import { Shared } from "../../util/shared.ts";
import type { Host, ManifestRunner, SkillRecord } from "../kind.ts";
import { declaredRunner } from "../template-runner.ts";
import { inlineRunner } from "./inline.ts";
import type { PythonPool } from "./python/python-pool.ts";
import { pythonRunner } from "./python/python-runner.ts";
import { WorkerPlaces } from "./worker/worker-places.ts";
import { workerRunner } from "./worker/worker-runner.ts";

/** Picks the way to run each record. */
export class Runners {
  readonly #pools = new Shared<PythonPool>();
  readonly #modules = new Shared<ModuleUse>();
  readonly #workers: WorkerPlaces;

  constructor(private readonly host: Host) {
    this.#workers = new WorkerPlaces(host.settings.maxWorkers);
  }

  create(record: SkillRecord, root: string): ManifestRunner {
    if (record.entry === undefined) return declaredRunner(record, this.host);
    return new EntryRunner(
      record.entry,
      root,
      record.isolation === "worker",
      (entry) => this.#forEntry(entry, record, root),
      this.host,
    );
  }

  /** Imports a module, which is not disposed of before its `release`. */
  hold(file: string) {
    const module = moduleGraph().import(file, this.host.settings.paths.data);
    return { module, release: this.#modules.acquire(module.url, () => new ModuleUse(module, this.host)).release };
  }

  #forEntry(entry: Entry, record: SkillRecord, root: string): ManifestRunner {
    if (entry.file?.endsWith(".py")) return pythonRunner(entry, root, this.#pools, this.host);
    if (record.isolation === "worker") return workerRunner(entry, record, this.#workers, this.host);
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
    private readonly isolated: boolean,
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

  get startsProcess(): boolean {
    return this.isolated || (this.#entry ?? resolveEntry(this.written, this.root)).file?.endsWith(".py") === true;
  }

  load() {
    // What a failed try left behind.
    void this.#runner?.release?.();
    this.#runner = undefined;
    this.#entry = resolveEntry(this.written, this.root);
    if (!this.#entry.file) throw new Error(missingModule(this.#entry));
    this.#runner = this.runnerFor(this.#entry);
    return this.#runner.load().finally(this.host.sourcesGrew);
  }

  warmUp(call: Call) {
    return this.#runner?.warmUp?.(call);
  }

  sources() {
    return this.#entry && new Map([...this.#entry.sources, ...(this.#runner?.sources?.() ?? [])]);
  }

  async release() {
    await this.#runner?.release?.();
  }
}
