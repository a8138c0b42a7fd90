import { realpathSync } from "node:fs";
import { isBuiltin, type LoadHook, type ResolveHook } from "node:module";
import { dirname, resolve as resolvePath } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { type MessagePort, receiveMessageOnPort } from "node:worker_threads";
import { packagePath, packageTarget, type ResolveImport, require } from "../util/package.ts";
import { isFile, signatureOf } from "../util/sources.ts";
import { readTextFile } from "../util/text-file.ts";
import { candidatesFor } from "./candidates.ts";
import { compileModule } from "./compile.ts";
import type { DisposeReport } from "./module-url.ts";
import { type ImportReport, isProjectFile, moduleUrl, type VersionNotice } from "./module-url.ts";

function pathsFor(specifier: string, importer: string, resolveImport?: ResolveImport): string[] {
  if (/^(\.\.?(\/|$)|\/|file:)/.test(specifier)) return [fileURLToPath(new URL(specifier, pathToFileURL(importer)))];
  const named = packageTarget(specifier, dirname(importer), resolveImport);
  if (named && candidatesFor(named).some(isFile)) return [named];
  const { getTsconfig, createPathsMatcher } = require("get-tsconfig") as typeof import("get-tsconfig");
  const tsconfig = getTsconfig(dirname(importer));
  return (tsconfig && createPathsMatcher(tsconfig)?.(specifier).map((path) => resolvePath(path))) || [];
}

/**
 * Hooks that compile the project's TypeScript, give each project file the version that the module graph asks for, and
 * report who imports what. They never wait on `next`, so that they serve both of Node's ways to register hooks.
 */
export function createHooks(
  port: MessagePort,
  resolveImport?: ResolveImport,
): { resolve: ResolveHook; load: LoadHook } {
  const versions = new Map<string, number>();
  let cacheFolder = "";

  /** The path behind a URL, if it is one of the project's files and is not being loaded by `require`. */
  function projectFile(url: string | undefined, conditions: Iterable<string> = []): string | undefined {
    for (let next = receiveMessageOnPort(port); next; next = receiveMessageOnPort(port)) {
      const notice = next.message as VersionNotice;
      versions.set(notice.file, notice.version);
      cacheFolder = notice.cacheFolder ?? cacheFolder;
    }
    const file = url?.startsWith("file:") ? fileURLToPath(url) : undefined;
    return file && versions.has(file) && ![...conditions].includes("require") ? file : undefined;
  }

  const resolve: ResolveHook = (specifier, context, next) => {
    const ownFile = specifier === "skill-dispatcher" && packagePath("dist/index.js");
    if (ownFile) return { url: pathToFileURL(ownFile).href, shortCircuit: true };
    const importer = projectFile(context.parentURL, context.conditions);
    if (!importer || isBuiltin(specifier) || specifier.startsWith("data:")) return next(specifier, context);

    const candidates = pathsFor(specifier, importer, resolveImport).flatMap(candidatesFor);
    const found = candidates.find(isFile);
    const sources = (found ? [found] : candidates).map((path): [string, string] => [path, signatureOf(path)]);
    if (!found) {
      port.postMessage({ importer, sources } satisfies ImportReport);
      throw new Error(
        `Cannot find "${specifier}", which ${importer} imports. Correct the import, or install the package.`,
      );
    }
    const imported = realpathSync(found);
    if (!isProjectFile(imported)) return next(pathToFileURL(imported).href, context);
    if (!versions.has(imported)) versions.set(imported, 0);
    port.postMessage({ importer, sources, imported } satisfies ImportReport);
    return { url: moduleUrl(imported, versions.get(imported) ?? 0), shortCircuit: true };
  };

  const load: LoadHook = (url, context, next) => {
    const file = projectFile(url, context.conditions);
    const isOurs = file && /\.([cm]?[jt]s|[jt]sx|json)$/.test(file) && !context.importAttributes?.type;
    const source = isOurs ? compileModule(file, readTextFile(file), cacheFolder) : undefined;
    if (source?.includes("dispose")) port.postMessage({ mayExportDispose: url } satisfies DisposeReport);
    return source === undefined ? next(url, context) : { format: "module", source, shortCircuit: true };
  };

  return { resolve, load };
}
