import { readFileSync } from "node:fs";
import nodeModule from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { MessageChannel, receiveMessageOnPort } from "node:worker_threads";
import { Listeners } from "../util/listeners.ts";
import { packagePath, require } from "../util/package.ts";
import { hasChanged, isFile, type Sources, signatureOf } from "../util/sources.ts";
import { transpile } from "./compile.ts";
import { createHooks } from "./import-hooks.ts";
import { type ImportReport, isProjectFile, moduleUrl, type VersionNotice } from "./module-url.ts";

/** One version of one file. */
interface Node {
  file: string;
  version: number;
  /** The file itself, the paths by which it reached its imports, and what it `require`d. */
  sources: Sources;
  imports: Set<Node>;
  /** It must not be handed out again: an import of its own failed, or it was disposed. */
  spent?: boolean;
}

export interface ImportedModule {
  /** Differs for each version of the module. */
  url: string;
  exports: Promise<Record<string, unknown>>;
  sources(): Sources;
  /** Makes the next import of this file run it afresh. */
  forget(): void;
}

/** In earlier releases, `registerHooks` fails on CommonJS as soon as a loader such as tsx is there too. */
function hasSoundSyncHooks(): boolean {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  return major >= 26 || (major === 24 && minor >= 12);
}

function closureOf(node: Node): Set<Node> {
  const nodes = new Set([node]);
  for (const { imports } of nodes) for (const imported of imports) nodes.add(imported);
  return nodes;
}

/**
 * Imports project files so that an edit takes effect. A file is run again only if it, or something that it imports,
 * has changed; every other module keeps its state.
 */
class ModuleGraph {
  /** Tells of files that have come into use. */
  readonly growth = new Listeners();
  readonly #current = new Map<string, Node>();
  readonly #port;

  constructor() {
    const { port1, port2 } = new MessageChannel();
    // `register` is all that Node 20 has, and later releases deprecate it.
    const { register, registerHooks } = nodeModule as typeof nodeModule & { registerHooks?: (hooks: object) => void };
    if (registerHooks && hasSoundSyncHooks()) registerHooks(createHooks(port2));
    else register(pathToFileURL(packagePath("dist/hooks-thread.js")), { data: port2, transferList: [port2] });
    process.setSourceMapsEnabled(true);
    this.#port = port1.on("message", (report: ImportReport) => this.#note(report));
    this.#port.unref();
  }

  import(file: string, dataFolder: string): ImportedModule {
    if (!isProjectFile(file)) {
      const url = moduleUrl(file, 0);
      return { url, exports: import(url), sources: () => new Map(), forget: () => {} };
    }
    const node = this.#refresh(this.#current.get(file) ?? this.#add(file, 0));
    const url = moduleUrl(file, node.version);
    this.#port.postMessage({
      file,
      version: node.version,
      cacheFolder: join(dataFolder, "compiled"),
    } satisfies VersionNotice);
    const forget = () => {
      node.spent = true;
    };
    const exports = import(url).then(
      (namespace) => {
        this.#linkRequired(node);
        return namespace;
      },
      (error) => {
        forget();
        this.#forgetFailedUnder(node);
        throw this.#locate(error, node);
      },
    );
    return { url, exports, sources: () => this.#sourcesOf(node), forget };
  }

  /** Node also remembers the failure of each module that it came through, and tells which those are only if asked. */
  #forgetFailedUnder(entry: Node): void {
    this.#sourcesOf(entry);
    for (const node of closureOf(entry)) {
      if (node.spent || require.cache[node.file]?.loaded) continue;
      import(moduleUrl(node.file, node.version)).catch(() => {
        node.spent = true;
      });
    }
  }

  #add(file: string, version: number, signature = signatureOf(file)): Node {
    const node: Node = { file, version, sources: new Map([[file, signature]]), imports: new Set() };
    this.#current.set(file, node);
    this.#port.postMessage({ file, version } satisfies VersionNotice);
    return node;
  }

  /** Gives a new version to each module under `entry` that has changed, and to all that import one. */
  #refresh(entry: Node): Node {
    this.#sourcesOf(entry);
    const nodes = closureOf(entry);
    const isCurrent = (node: Node) => this.#current.get(node.file) === node;
    const outdated = new Set([...nodes].filter((node) => node.spent || !isCurrent(node) || hasChanged(node.sources)));
    for (const stale of outdated) for (const node of nodes) if (node.imports.has(stale)) outdated.add(node);
    for (const node of [...outdated].filter(isCurrent)) {
      delete require.cache[node.file];
      this.#add(node.file, node.version + 1);
    }
    return this.#current.get(entry.file) as Node;
  }

  #note({ importer, imported, sources }: ImportReport): void {
    const node = this.#current.get(importer);
    if (!node) return;
    for (const [path, signature] of sources) node.sources.set(path, signature);
    // The file may have been edited since it was imported, so the signature of that moment counts.
    if (imported) this.#link(node, imported, sources[0]?.[1]);
    else node.spent = true;
    this.growth.emit();
  }

  #link(importer: Node, file: string, signature?: string): Node {
    const imported = this.#current.get(file) ?? this.#add(file, 0, signature);
    importer.imports.add(imported);
    return imported;
  }

  /** An ES module's `require` has no entry in the cache, but what it loaded points back at it. */
  #linkRequired(entry: Node): void {
    this.#sourcesOf(entry);
    const nodes = new Map([...closureOf(entry)].map((node) => [node.file, node]));
    for (const module of Object.values(require.cache)) {
      const importer = module && isProjectFile(module.filename ?? "") && nodes.get(module.parent?.filename ?? "");
      if (importer && !require.cache[importer.file]) this.#link(importer, module.filename);
    }
    this.#sourcesOf(entry);
  }

  #sourcesOf(entry: Node): Sources {
    for (let next = receiveMessageOnPort(this.#port); next; next = receiveMessageOnPort(this.#port))
      this.#note(next.message);
    const nodes = closureOf(entry);
    // The hooks do not see `require`, whose own cache knows who loaded what.
    for (const node of nodes) {
      if (this.#current.get(node.file) !== node) continue;
      for (const { filename } of require.cache[node.file]?.children ?? []) {
        const isLinked = [...node.imports].some(({ file }) => file === filename);
        if (!isLinked && isProjectFile(filename)) nodes.add(this.#link(node, filename));
      }
    }
    return new Map([...nodes].flatMap(({ sources }) => [...sources]));
  }

  /** Node says neither file nor line for a syntax error in JavaScript; the compiler does. */
  #locate(error: unknown, entry: Node): unknown {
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
