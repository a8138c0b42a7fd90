import { once, within } from "../util/async.ts";
import { DISPOSE_MS, runDispose } from "../util/dispose.ts";
import { RefCountedMap } from "../util/ref-counted-map.ts";
import type { ImportedModule } from "./module-graph.ts";
import { moduleGraph } from "./module-graph.ts";
import type { ModuleVersion } from "./module-version.ts";

type Dispose = () => unknown;

export interface ModuleRef {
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
 * Reference-counts modules, and runs each `dispose` once, when no module in use imports a file that exports it. A
 * helper's pool therefore survives edits to the handlers that share it.
 */
class ModuleRefs {
  readonly #byUrl = new RefCountedMap<{ close(): Promise<void> }>();
  readonly #acquired = new Set<ImportedModule>();
  readonly #importing = new Set<Promise<void>>();
  /** Each `dispose` that an entry exports and that has not run, with the modules that export it. */
  readonly #disposers = new Map<Dispose, Set<ModuleVersion>>();
  /**
   * Counts the uses of each `dispose` by skills registered in code, which keep it from running when its module is
   * released.
   */
  readonly #byProgram = new RefCountedMap<{ close(): Promise<void> }>();
  readonly #retained = new Set<Dispose>();
  /** Each running `dispose`, with the modules that it may still use. */
  readonly #disposing = new Map<Promise<void>, Set<ModuleVersion>>();

  acquire(file: string, dataFolder: string, onError: (error: unknown) => void): ModuleRef {
    const module = moduleGraph().import(file, dataFolder);
    const { release } = this.#byUrl.acquire(module.version.url, () => {
      const importing = this.#collectDisposers(module).finally(() => this.#importing.delete(importing));
      this.#importing.add(importing);
      // An import that hangs must not block every later `dispose`.
      setTimeout(() => this.#importing.delete(importing), DISPOSE_MS).unref();
      this.#acquired.add(module);
      return { close: () => this.#release(module, importing, onError) };
    });
    return { module, release };
  }

  /** Retains the `dispose` of a skill registered in code, which handler modules may export too. Returns the release. */
  retainDisposer(dispose: Dispose, owner: object, onError: (error: unknown) => void): () => Promise<void> {
    const close = async () => {
      this.#retained.delete(dispose);
      if (this.#disposers.has(dispose)) await this.#disposeUnused(onError);
      else await runDispose(dispose.bind(owner)).catch(onError);
    };
    this.#retained.add(dispose);
    return this.#byProgram.acquire(dispose, () => ({ close })).release;
  }

  async neverDisposed(modules: Iterable<ImportedModule>): Promise<string[]> {
    await within(DISPOSE_MS, Promise.all(this.#importing));
    const distinct = new Map([...modules].map((module) => [module.version, module]));
    const found = (await Promise.all([...distinct.values()].map(disposersUnder))).flat();
    return [...new Set(found.filter(([, dispose]) => !this.#disposers.has(dispose)).map(([{ file }]) => file))];
  }

  async #collectDisposers(module: ImportedModule): Promise<void> {
    const exports = await module.exports.catch(() => undefined);
    if (!exports) {
      // The import failed, but its helpers may have run. Which of them it re-exports is unknown, so all are disposed
      // of.
      for (const [version, dispose] of await disposersUnder(module)) this.#addDisposer(dispose, version);
      return;
    }
    const members = { ...(exports.default as object), ...exports };
    const own = exports.dispose ?? (exports.default as { dispose?: unknown } | undefined)?.dispose;
    // A handler that uses two helpers re-exports one of them under a longer name.
    const exported = Object.entries(members).flatMap(([name, value]) => (name.startsWith("dispose") ? [value] : []));
    if (isFunction(own)) this.#addDisposer(own, module.version);
    if (own === undefined && exported.length === 0) return;
    for (const [version, dispose] of await disposersUnder(module))
      if (dispose === own || exported.includes(dispose)) this.#addDisposer(dispose, version);
  }

  #addDisposer(dispose: Dispose, exporter: ModuleVersion): void {
    this.#disposers.set(dispose, (this.#disposers.get(dispose) ?? new Set<ModuleVersion>()).add(exporter));
  }

  async #release(module: ImportedModule, importing: Promise<void>, onError: (error: unknown) => void): Promise<void> {
    await within(DISPOSE_MS, importing);
    this.#acquired.delete(module);
    await this.#disposeUnused(onError);
  }

  async #disposeUnused(onError: (error: unknown) => void): Promise<void> {
    // An import that is under way may be about to use a helper.
    const deadline = performance.now() + DISPOSE_MS;
    while (this.#importing.size > 0 && performance.now() < deadline && this.#unusedDisposers().length > 0)
      await within(deadline - performance.now(), Promise.all(this.#importing));
    await Promise.all(this.#unusedDisposers().map((disposer) => this.#dispose(disposer).catch(onError)));
  }

  /** Importers come before what they import, which their `dispose` may still use. */
  #unusedDisposers() {
    if (this.#disposers.size === 0) return [];
    const inUse = new Set([...this.#acquired].flatMap(({ version }) => [...version.closure()]));
    const unused = [...this.#disposers].filter(
      ([dispose, exporters]) => !this.#retained.has(dispose) && ![...exporters].some((each) => inUse.has(each)),
    );
    return unused
      .map(([dispose, exporters]) => {
        // Of the modules that export it, the one that defines it has the fewest imports.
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
    moduleGraph().invalidate(exporters);
    const before = [...this.#disposing].filter(([, used]) => [...exporters].some((each) => used.has(each)));
    const disposing = Promise.allSettled(before.map(([done]) => done))
      .then(() => runDispose(dispose))
      .finally(() => this.#disposing.delete(disposing));
    this.#disposing.set(disposing, uses);
    return disposing;
  }
}

/** Like the module graph, it belongs to the thread: two dispatchers that import one helper share its pool. */
export const moduleRefs = once(() => new ModuleRefs());
