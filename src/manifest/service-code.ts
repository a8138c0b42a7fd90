import { realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { resolveEntry } from "../runners/entry.ts";
import { rootOf } from "../settings.ts";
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

/**
 * Whether writing a file in the workspace could change what the service runs. What a handler will import cannot be
 * known ahead, so all code counts in any folder of the service's that the workspace contains.
 */
export function isServiceCode(catalog: Catalog, workspace: string, target: string): boolean {
  const { sources, globs, definitions, files } = catalog.manifest;
  const path = canonical(target);
  const named = [...sources.keys(), ...catalog.sources().flatMap((loaded) => [...loaded.keys()])];
  const folders = new Set([packagePath("."), ...files.map((file) => rootOf(file.path))]);
  const entries = new Map(
    definitions.map(({ record, root }) => [`${root} ${record.entry}`, { entry: record.entry, root }]),
  );
  for (const { entry, root } of entries.values()) {
    const found = entry === undefined ? undefined : resolveEntry(entry, root);
    named.push(...(found?.sources.keys() ?? []));
    if (found?.file) folders.add(dirname(found.file));
  }
  for (const { record, root } of definitions)
    named.push(
      ...(record.command?.argv
        .flat()
        .map((word) => resolve(root, word))
        .filter(isFile) ?? []),
    );
  if ([...new Set(named)].some((file) => canonical(file) === path)) return true;

  const picomatch = require("picomatch") as typeof import("picomatch");
  if (
    globs.some(({ cwd, pattern }) =>
      picomatch(pattern, { nocase: true })(relative(canonical(cwd), path).replaceAll(sep, "/")),
    )
  )
    return true;
  const exposed = [...folders].map(canonical).filter((folder) => contains(canonical(workspace), folder));
  return exposed.some(
    (folder) => (contains(folder, path) && CODE.test(basename(path))) || INSTALLED.test(relative(folder, path)),
  );
}
