import type { Code } from "../core/registry/loadable.ts";
import type { Finding } from "../schema/finding.ts";
import { errorAt } from "../schema/finding.ts";
import type { Sources } from "../util/sources.ts";
import type { Entry } from "./resolve-entry.ts";
import { missingModule, resolveEntry } from "./resolve-entry.ts";

/** The code that an `entry` names. Its file is looked up on first use, since the kind of file decides how it runs. */
export class EntryCode<Run, Inner extends Code<Run> = Code<Run>> implements Code<Run> {
  readonly pointer = "/entry";
  protected inner?: Inner;
  #entry?: Entry;

  constructor(
    private readonly written: string,
    private readonly root: string,
    private readonly codeFor: (entry: Entry) => Inner,
    private readonly onSourcesAdded: () => void,
  ) {}

  inspect(): Finding[] {
    const entry = this.resolve();
    if (entry.file) return [];
    if (!this.#entry) this.onSourcesAdded();
    this.#entry = entry;
    return [errorAt(this.pointer, missingModule(entry))];
  }

  load(): Promise<Run> {
    // Releases whatever a failed load left behind.
    void this.inner?.release?.();
    this.inner = undefined;
    this.#entry = resolveEntry(this.written, this.root);
    if (!this.#entry.file) throw new Error(missingModule(this.#entry));
    this.inner = this.codeFor(this.#entry);
    return this.inner.load().finally(this.onSourcesAdded);
  }

  sources(): Sources | undefined {
    return this.#entry && new Map([...this.#entry.sources, ...(this.inner?.sources?.() ?? [])]);
  }

  async release(): Promise<void> {
    await this.inner?.release?.();
  }

  protected resolve(): Entry {
    return this.#entry ?? resolveEntry(this.written, this.root);
  }
}
