import type { Code } from "../core/registry/loadable.ts";
import type { Log } from "../core/values/types.ts";
import type { Settings } from "../settings/settings.ts";
import { markChanged, type Sources } from "../util/sources.ts";
import { stackOf } from "../util/text.ts";
import { findFunction } from "./exports.ts";
import type { ImportedModule } from "./module-graph.ts";
import { moduleGraph } from "./module-graph.ts";
import type { ModuleRef } from "./module-refs.ts";
import { moduleRefs } from "./module-refs.ts";
import type { Entry } from "./resolve-entry.ts";
import { loadFailure } from "./resolve-entry.ts";
import type { VariableChange } from "./variable-change.ts";

type AnyFunction = ReturnType<typeof findFunction>;

/** The JavaScript and TypeScript modules that one service has imported into its own thread, and the files that its processes have. */
export class Modules {
  readonly #acquired = new Set<ImportedModule>();
  readonly #processes = new Set<Sources>();
  #stopListening?: () => void;

  constructor(
    private readonly settings: Settings,
    private readonly log: Log,
    private readonly onSourcesAdded: () => void,
  ) {}

  /** Imports a module. Neither it nor what it imports is disposed of before its `release`. */
  acquire(file: string): ModuleRef {
    this.#stopListening ??= moduleGraph().importListeners.add(this.onSourcesAdded);
    const onError = (error: unknown) => this.log.error(`dispose() threw, after ${file}`, { stack: stackOf(error) });
    const { module, release } = moduleRefs().acquire(file, this.settings.paths.data, onError);
    this.#acquired.add(module);
    return { module, release: () => release().finally(() => this.#acquired.delete(module)) };
  }

  functionAt({ file = "", functionName }: Entry): Code<AnyFunction> {
    let ref: ModuleRef | undefined;
    return {
      pointer: "/entry",
      load: async () => {
        ref = this.acquire(file);
        return findFunction(await ref.module.exports.catch(loadFailure), functionName);
      },
      sources: () => ref?.module.sources(),
      release: async () => ref?.release(),
    };
  }

  /** The files that export a `dispose` which would never run. */
  async neverDisposed(): Promise<string[]> {
    return this.#acquired.size > 0 ? moduleRefs().neverDisposed(this.#acquired) : [];
  }

  /** A process keeps the variables that it started with, so `followVariables` marks its sources. Returns the undo. */
  trackProcess(sources: Sources): () => void {
    this.#processes.add(sources);
    return () => this.#processes.delete(sources);
  }

  /** Has a reload replace the modules and processes that may hold an old value. */
  followVariables(change: VariableChange): void {
    const { path } = this.settings.envFile;
    for (const sources of this.#processes) {
      const files = [...sources.keys()].filter((file) => file !== path);
      if (change.reachesProcess(files)) markChanged(sources, path);
    }
    if (this.#stopListening) moduleGraph().markStale((files) => change.readersAmong(files), path);
  }

  close(): void {
    this.#stopListening?.();
  }
}
