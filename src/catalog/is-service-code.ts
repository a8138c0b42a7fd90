import { realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import type { Manifest } from "../manifest/manifest.ts";
import { resolveEntry } from "../modules/resolve-entry.ts";
import { rootOf } from "../settings/settings.ts";
import { packagePath, require } from "../util/package.ts";
import { isFile } from "../util/sources.ts";
import type { Catalog } from "./catalog.ts";

const CODE = /\.([cm]?[jt]s|py[cd]?|pth|node|so|sh)$|^(package|tsconfig.*)\.json$/;
const INSTALLED = /(^|[\\/])(node_modules|\.venv)([\\/]|$)/;

/** The real path, of as much of it as exists. In lower case, since some file systems do not tell cases apart. */
function canonical(path: string): string {
  try {
    return realpathSync(path).toLowerCase();
  } catch {
    return join(canonical(dirname(path)), basename(path).toLowerCase());
  }
}

const contains = (folder: string, path: string) =>
  relative(folder, path).split(sep)[0] !== ".." && !isAbsolute(relative(folder, path));

/** The files that the manifest names or has loaded, and the folders that the service's code is in. */
function placesOf(catalog: Catalog): { files: string[]; folders: string[] } {
  const { sources, definitions, files: manifests } = catalog.manifest;
  const written = new Map(
    definitions.map((definition) => [`${definition.root} ${definition.record.entry}`, definition]),
  );
  const entries = [...written.values()].flatMap(({ record, root }) =>
    record.entry ? resolveEntry(record.entry, root) : [],
  );
  const words = definitions.flatMap(
    ({ record, root }) => record.command?.argv.flat().map((word) => resolve(root, word)) ?? [],
  );
  const allSources = [sources, ...catalog.sources(), ...entries.map((entry) => entry.sources)];
  return {
    files: [...allSources.flatMap((each) => [...each.keys()]), ...words.filter(isFile)],
    folders: [
      packagePath("."),
      ...manifests.map(({ path }) => rootOf(path)),
      ...entries.flatMap(({ file }) => (file ? dirname(file) : [])),
    ],
  };
}

/**
 * Whether writing a file in the workspace could change what the service runs. What a handler will import cannot be
 * known ahead, so all code counts in any folder of the service's that the workspace contains.
 */
export function isServiceCode(catalog: Catalog, workspace: string, target: string): boolean {
  const path = canonical(target);
  const { files, folders } = placesOf(catalog);
  const picomatch = require("picomatch") as typeof import("picomatch");
  const wouldInclude = ({ cwd, pattern }: Manifest["globs"][number]) =>
    picomatch(pattern, { nocase: true })(relative(canonical(cwd), path).replaceAll(sep, "/"));
  const holdsAsCode = (folder: string) =>
    contains(canonical(workspace), folder) &&
    ((contains(folder, path) && CODE.test(basename(path))) || INSTALLED.test(relative(folder, path)));
  return (
    [...new Set(files)].map(canonical).includes(path) ||
    catalog.manifest.globs.some(wouldInclude) ||
    [...new Set(folders)].map(canonical).some(holdsAsCode)
  );
}
