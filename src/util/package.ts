import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { isFile } from "./sources.ts";

/** Loads a CommonJS dependency at the moment it is first needed, where the caller cannot await. */
export const require = createRequire(import.meta.url);

const packageFile = require.resolve("skill-dispatcher/package.json");

/** A path inside this package, wherever it was installed. */
export const packagePath = (path: string): string => join(packageFile, "..", path);

export const packageVersion = (): string => (require(packageFile) as { version: string }).version;

export type ResolveImport = (specifier: string, parentUrl: string) => string;

/** The path that a package names for an import from `folder`, where there need be no file. This package always resolves. */
export function packageTarget(
  specifier: string,
  folder: string,
  resolve: ResolveImport = require("import-meta-resolve").resolve,
): string | undefined {
  const from = /^skill-dispatcher(\/|$)/.test(specifier) ? packageFile : join(folder, "package.json");
  try {
    return fileURLToPath(resolve(specifier, pathToFileURL(from).href));
  } catch {
    return undefined;
  }
}

/** The file that an import of a package from `folder` would load. */
export function resolvePackage(specifier: string, folder: string): string | undefined {
  const target = packageTarget(specifier, folder);
  return target && isFile(target) ? target : undefined;
}
