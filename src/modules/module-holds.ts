import { once, within } from "../util/async.ts";
import { DISPOSE_MS, runDispose } from "../util/dispose.ts";
import { Shared } from "../util/shared.ts";
import type { ImportedModule } from "./module-graph.ts";
import { moduleGraph } from "./module-graph.ts";
import type { ModuleVersion } from "./module-version.ts";

type Dispose = () => unknown;

export interface Hold {
  module: ImportedModule;
  release(): Promise<void>;
}

const isFunction = (value: unknown): value is Dispose => typeof value === "function";

/** The `dispose` of each module under an entry that exports one. */
async function disposersUnder(module: ImportedModule): Promise<[ModuleVersion, Dispose][]> {
  const versions = [...module.version.closure()].slice(1);
  const found = await Promise.all(versions.map((version) => moduleGraph().exportedDispose(version)));
  return versions.flatMap((version, index) => (isFunction(found[index]) ? [[version, found[index]]] : []));
}

/**
 * Decides when a `dispose` runs: once, when no module that is held imports any file that exports it. So a helper's
 * pool outlives the edits of the handlers that share it.
 */
class ModuleHolds {
  readonly #byUrl = new Shared<{ close(): Promise<void> }>();
  readonly #held = new Set<ImportedModule>();
  readonly #importing = new Set<Promise<void>>();
  /** Each `dispose` that an entry exports and that has not run, with the modules that export it. */
  readonly #disposers = new Map<Dispose, Set<ModuleVersion>>();
  /** Those that a program's own skills have, which no module's fate decides alone. */
  readonly #byProgram = new Shared<{ close(): Promise<void> }>();
  readonly #kept = new Set<Dispose>();
  /** Each that is running, with the modules that it may still use. */
  readonly #disposing = new Map<Promise<void>, Set<ModuleVersion>>();

  hold(file: string, dataFolder: string, onError: (error: unknown) => void): Hold {
    const module = moduleGraph().import(file, dataFolder);
    const { release } = this.#byUrl.acquire(module.version.url, () => {
      const importing = this.#noteDisposers(module).finally(() => this.#importing.delete(importing));
      this.#importing.add(importing);
      // One that hangs must not hold up every later `dispose`.
      setTimeout(() => this.#importing.delete(importing), DISPOSE_MS).unref();
      this.#held.add(module);
      return { close: () => this.#letGo(module, importing, onError) };
    });
    return { module, release };
  }

  /** For a `dispose` that a program gives. Handlers may have the same one. Returns the release. */
  keep(dispose: Dispose, owner: object, onError: (error: unknown) => void): () => Promise<void> {
    const close = async () => {
      this.#kept.delete(dispose);
      if (this.#disposers.has(dispose)) await this.#disposeUnused(onError);
      else await runDispose(dispose.bind(owner)).catch(onError);
    };
    this.#kept.add(dispose);
    return this.#byProgram.acquire(dispose, () => ({ close })).release;
  }

  async neverDisposed(modules: Iterable<ImportedModule>): Promise<string[]> {
    await within(DISPOSE_MS, Promise.all(this.#importing));
    const distinct = new Map([...modules].map((module) => [module.version, module]));
    const found = (await Promise.all([...distinct.values()].map(disposersUnder))).flat();
    return [...new Set(found.filter(([, dispose]) => !this.#disposers.has(dispose)).map(([{ file }]) => file))];
  }

  async #noteDisposers(module: ImportedModule): Promise<void> {
    const exports = await module.exports.catch(() => undefined);
    if (!exports) {
      // Its helpers may have run all the same, and it cannot say which of them it would have re-exported.
      for (const [version, dispose] of await disposersUnder(module)) this.#note(dispose, version);
      return;
    }
    const members = { ...(exports.default as object), ...exports };
    const own = exports.dispose ?? (exports.default as { dispose?: unknown } | undefined)?.dispose;
    // A handler that uses two helpers re-exports one of them under a longer name.
    const exported = Object.entries(members).flatMap(([name, value]) => (name.startsWith("dispose") ? [value] : []));
    if (isFunction(own)) this.#note(own, module.version);
    if (own === undefined && exported.length === 0) return;
    for (const [version, dispose] of await disposersUnder(module))
      if (dispose === own || exported.includes(dispose)) this.#note(dispose, version);
  }

  #note(dispose: Dispose, exporter: ModuleVersion): void {
    this.#disposers.set(dispose, (this.#disposers.get(dispose) ?? new Set<ModuleVersion>()).add(exporter));
  }

  async #letGo(module: ImportedModule, importing: Promise<void>, onError: (error: unknown) => void): Promise<void> {
    await within(DISPOSE_MS, importing);
    this.#held.delete(module);
    await this.#disposeUnused(onError);
  }

  async #disposeUnused(onError: (error: unknown) => void): Promise<void> {
    // An import that is under way may be about to use a helper.
    const giveUpAt = performance.now() + DISPOSE_MS;
    while (this.#importing.size > 0 && performance.now() < giveUpAt && this.#due().length > 0)
      await within(giveUpAt - performance.now(), Promise.all(this.#importing));
    await Promise.all(this.#due().map((due) => this.#dispose(due).catch(onError)));
  }

  /** Importers come before what they import, which their `dispose` may still use. */
  #due() {
    if (this.#disposers.size === 0) return [];
    const inUse = new Set([...this.#held].flatMap(({ version }) => [...version.closure()]));
    const unused = [...this.#disposers].filter(
      ([dispose, exporters]) => !this.#kept.has(dispose) && ![...exporters].some((each) => inUse.has(each)),
    );
    return unused
      .map(([dispose, exporters]) => {
        // Of those that export it, the one that defines it imports least.
        const [uses = new Set<ModuleVersion>()] = [...exporters]
          .map((each) => each.closure())
          .sort((a, b) => a.size - b.size);
        return { dispose, exporters, uses };
      })
      .sort((a, b) => b.uses.size - a.uses.size);
  }

  #dispose({
    dispose,
    exporters,
    uses,
  }: {
    dispose: Dispose;
    exporters: Set<ModuleVersion>;
    uses: Set<ModuleVersion>;
  }) {
    this.#disposers.delete(dispose);
    moduleGraph().renew(exporters);
    const before = [...this.#disposing].filter(([, used]) => [...exporters].some((each) => used.has(each)));
    const disposing = Promise.allSettled(before.map(([done]) => done))
      .then(() => runDispose(dispose))
      .finally(() => this.#disposing.delete(disposing));
    this.#disposing.set(disposing, uses);
    return disposing;
  }
}

/** Like the module graph, it belongs to the thread: two dispatchers that import one helper share its pool. */
export const moduleHolds = once(() => new ModuleHolds());
