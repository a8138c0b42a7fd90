import { readFileSync } from "node:fs";
import type { Code } from "../core/registry/loadable.ts";
import type { Log } from "../core/values/types.ts";
import { secretsIn } from "../settings/secrets-in-env.ts";
import type { Settings } from "../settings/settings.ts";
import { isFile } from "../util/sources.ts";
import { stackOf } from "../util/text.ts";
import { findFunction } from "./exports.ts";
import type { ImportedModule } from "./module-graph.ts";
import { moduleGraph } from "./module-graph.ts";
import type { ModuleRef } from "./module-refs.ts";
import { moduleRefs } from "./module-refs.ts";
import type { Entry } from "./resolve-entry.ts";
import { loadFailure } from "./resolve-entry.ts";

type AnyFunction = ReturnType<typeof findFunction>;

/** The JavaScript and TypeScript modules that one service has imported into its own thread. */
export class Modules {
  readonly #acquired = new Set<ImportedModule>();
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

  /** Invalidates the modules that may have read one of the `changed` variables. */
  followEnvFile(changed: string[]): void {
    if (!this.#stopListening) return;
    const { env, envFile } = this.settings;
    const hasSecret = secretsIn(Object.fromEntries(changed.map((name) => [name, env[name]]))).length > 0;
    moduleGraph().markStale((file) => mayRead(file, changed, hasSecret), envFile.path);
  }

  close(): void {
    this.#stopListening?.();
  }
}

const READS_ANY_VARIABLE = /process[.]env\b(?!\??\.\w|\[["'])/;
const IMPORTS_PACKAGE = /\b(from|import|require)[\s(]*["'`](?![./]|node:|skill-dispatcher["'`])/;

/** A package, such as a provider's client, may read a secret whose name appears nowhere in the project. */
function mayRead(file: string, names: string[], hasSecret: boolean): boolean {
  const text = isFile(file) && !file.endsWith(".json") ? readFileSync(file, "utf8") : "";
  const words = new Set(text.match(/\w+/g));
  return (
    names.some((name) => words.has(name)) || READS_ANY_VARIABLE.test(text) || (hasSecret && IMPORTS_PACKAGE.test(text))
  );
}
