import { readFileSync } from "node:fs";
import nodeModule from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { MessageChannel, receiveMessageOnPort } from "node:worker_threads";
import { Listeners } from "../util/listeners.ts";
import { packagePath, require } from "../util/package.ts";
import { hasChanged, isFile, markChanged, type Sources, signatureOf } from "../util/sources.ts";
import { transpile } from "./compile.ts";
import { createHooks } from "./import-hooks.ts";
import type { DisposeReport } from "./module-url.ts";
import { type ImportReport, isProjectFile, type VersionNotice } from "./module-url.ts";
import { ModuleVersion } from "./module-version.ts";
import { installRequireHooks } from "./require-hooks.ts";

export interface ImportedModule {
  version: ModuleVersion;
  exports: Promise<Record<string, unknown>>;
  sources(): Sources;
}

/** In earlier releases, `registerHooks` fails on CommonJS as soon as a loader such as tsx is there too. */
function hasWorkingSyncHooks(): boolean {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  return major >= 26 || (major === 24 && minor >= 12);
}

/** Those of `among` that are, or that import, one of `versions`. */
function withImporters(versions: Iterable<ModuleVersion>, among: ModuleVersion[]): Set<ModuleVersion> {
  const found = new Set(versions);
  for (const version of found) for (const other of among) if (other.imports.has(version)) found.add(other);
  return found;
}

/**
 * Imports project files so that an edit takes effect. A file is run again only if it, or something that it imports,
 * has changed; every other module keeps its state.
 */
class ModuleGraph {
  /** Notified when a module imports another file. */
  readonly importListeners = new Listeners();
  readonly #current = new Map<string, ModuleVersion>();
  readonly #installed = new Map<string, ModuleVersion>();
  /** The URLs of the loaded ES modules whose source contains "dispose". */
  readonly #mayExportDispose = new Set<string>();
  readonly #port;

  constructor() {
    const { port1, port2 } = new MessageChannel();
    // `register` is all that Node 20 has, and later releases deprecate it.
    const { register, registerHooks } = nodeModule as typeof nodeModule & { registerHooks?: (hooks: object) => void };
    if (registerHooks && hasWorkingSyncHooks()) registerHooks(createHooks(port2));
    else register(pathToFileURL(packagePath("dist/hooks-thread.js")), { data: port2, transferList: [port2] });
    installRequireHooks();
    process.setSourceMapsEnabled(true);
    this.#port = port1.on("message", (report: ImportReport) => this.#handleReport(report));
    this.#port.unref();
  }

  import(file: string, dataFolder: string): ImportedModule {
    if (!isProjectFile(file)) {
      const version = this.#installed.get(file) ?? new ModuleVersion(file, 0, new Map());
      this.#installed.set(file, version);
      return { version, exports: import(version.url), sources: () => version.sources };
    }
    const node = this.#refresh(this.#current.get(file) ?? this.#add(file, 0));
    const cacheFolder = join(dataFolder, "compiled");
    this.#port.postMessage({ file, version: node.number, cacheFolder } satisfies VersionNotice);
    const exports = import(node.url).then(
      (namespace) => {
        this.#linkRequired(node);
        return namespace;
      },
      (error) => {
        node.failed = true;
        this.#markFailedImports(node);
        throw this.#locateSyntaxError(error, node);
      },
    );
    return { version: node, exports, sources: () => this.#sourcesOf(node) };
  }

  /** Makes the next import of these modules, and of all that import them, run afresh. */
  invalidate(versions: Iterable<ModuleVersion>): void {
    for (const node of withImporters(versions, [...this.#current.values()])) {
      if (!this.#isCurrent(node)) continue;
      delete require.cache[node.file];
      this.#add(node.file, node.number + 1);
    }
  }

  /** Invalidates the affected modules, and marks `source` as changed for them so that a reload picks them up. */
  markStale(affectedAmong: (files: string[]) => string[], source: string): void {
    const nodes = affectedAmong([...this.#current.keys()]).flatMap((file) => this.#current.get(file) ?? []);
    for (const node of nodes) markChanged(node.sources, source);
    this.invalidate(nodes);
  }

  /** What a module that has run exports as `dispose`. This never runs one that has not. */
  async exportedDispose(node: ModuleVersion): Promise<unknown> {
    if (this.#mayExportDispose.has(node.url)) return (await import(node.url).catch(() => ({}))).dispose;
    const required = this.#isCurrent(node) ? require.cache[node.file]?.exports : undefined;
    return required && Object.hasOwn(required, "dispose") ? required.dispose : undefined;
  }

  #isCurrent(node: ModuleVersion): boolean {
    return this.#current.get(node.file) === node;
  }

  /**
   * Node also caches the failure in each module on the import chain. Importing each again is the only way to find them.
   */
  #markFailedImports(entry: ModuleVersion): void {
    this.#sourcesOf(entry);
    for (const node of entry.closure()) {
      if (node.failed || require.cache[node.file]?.loaded) continue;
      import(node.url).catch(() => {
        node.failed = true;
      });
    }
  }

  #add(file: string, version: number, signature = signatureOf(file)): ModuleVersion {
    const node = new ModuleVersion(file, version, new Map([[file, signature]]));
    this.#current.set(file, node);
    this.#port.postMessage({ file, version } satisfies VersionNotice);
    return node;
  }

  /** Gives a new version to each module under `entry` that has changed, and to all that import one. */
  #refresh(entry: ModuleVersion): ModuleVersion {
    this.#sourcesOf(entry);
    const nodes = [...entry.closure()];
    const changed = nodes.filter((node) => node.failed || !this.#isCurrent(node) || hasChanged(node.sources));
    if (changed.length > 0) this.invalidate(withImporters(changed, nodes));
    return this.#current.get(entry.file) as ModuleVersion;
  }

  #handleReport(report: ImportReport | DisposeReport): void {
    if ("mayExportDispose" in report) return void this.#mayExportDispose.add(report.mayExportDispose);
    const { importer, imported, sources } = report;
    const node = this.#current.get(importer);
    if (!node) return;
    for (const [path, signature] of sources) node.sources.set(path, signature);
    // The file may have been edited since it was imported, so the signature of that moment counts.
    if (imported) this.#link(node, imported, sources[0]?.[1]);
    else node.failed = true;
    this.importListeners.emit();
  }

  #link(importer: ModuleVersion, file: string, signature?: string): ModuleVersion {
    const imported = this.#current.get(file) ?? this.#add(file, 0, signature);
    importer.imports.add(imported);
    return imported;
  }

  /** An ES module's `require` has no entry in the cache, but what it loaded points back at it. */
  #linkRequired(entry: ModuleVersion): void {
    this.#sourcesOf(entry);
    const nodes = new Map([...entry.closure()].map((node) => [node.file, node]));
    for (const module of Object.values(require.cache)) {
      const importer = module && isProjectFile(module.filename ?? "") && nodes.get(module.parent?.filename ?? "");
      if (importer && !require.cache[importer.file]) this.#link(importer, module.filename);
    }
    this.#sourcesOf(entry);
  }

  #sourcesOf(entry: ModuleVersion): Sources {
    for (let next = receiveMessageOnPort(this.#port); next; next = receiveMessageOnPort(this.#port))
      this.#handleReport(next.message);
    const nodes = entry.closure();
    // The hooks do not see `require`, whose own cache knows who loaded what.
    for (const node of nodes) {
      if (!this.#isCurrent(node)) continue;
      for (const { filename } of require.cache[node.file]?.children ?? []) {
        const isLinked = [...node.imports].some(({ file }) => file === filename);
        if (!isLinked && isProjectFile(filename)) nodes.add(this.#link(node, filename));
      }
    }
    return new Map([...nodes].flatMap(({ sources }) => [...sources]));
  }

  /** Node says neither file nor line for a syntax error in JavaScript; the compiler does. */
  #locateSyntaxError(error: unknown, entry: ModuleVersion): unknown {
    if (!(error instanceof SyntaxError)) return error;
    const files = [...this.#sourcesOf(entry).keys()].filter((path) => /\.[cm]?js$/.test(path) && isFile(path));
    try {
      for (const file of files) transpile(file, readFileSync(file, "utf8"));
    } catch (located) {
      return located;
    }
    return error;
  }
}

/** Node's module cache and hooks belong to the thread, so all of its dispatchers share one graph. */
export function moduleGraph(): ModuleGraph {
  const holder = globalThis as { [key: symbol]: ModuleGraph | undefined };
  const key = Symbol.for("skill-dispatcher.module-graph");
  holder[key] ??= new ModuleGraph();
  return holder[key];
}
