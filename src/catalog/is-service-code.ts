import { realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, sep } from "node:path";
import type { SkillFields } from "../core/values/types.ts";
import type { CodePaths } from "../kinds/kind.ts";
import { KIND_FIELDS, kindOf } from "../kinds/kinds.ts";
import type { Manifest } from "../manifest/manifest.ts";
import { entryFiles } from "../modules/resolve-entry.ts";
import { rootOf } from "../settings/settings.ts";
import { valueAt } from "../util/json.ts";
import { packagePath, require } from "../util/package.ts";
import type { Catalog } from "./catalog.ts";

const CODE = /\.([cm]?[jt]s|[jt]sx|py[cd]?|pth|node|so|sh)$|^(package|tsconfig.*)\.json$/;
const INSTALLED = /(^|[\\/])(node_modules|\.venv)([\\/]|$)/;

/** Resolves links in the part of the path that exists. Lower-cased, since some file systems are case-insensitive. */
function canonical(path: string): string {
  try {
    return realpathSync(path).toLowerCase();
  } catch {
    return join(canonical(dirname(path)), basename(path).toLowerCase());
  }
}

const contains = (folder: string, path: string) =>
  relative(folder, path).split(sep)[0] !== ".." && !isAbsolute(relative(folder, path));

const kindFields = (record: SkillFields) => JSON.stringify(KIND_FIELDS.map((field) => valueAt(record, [field])));

/** The files that the manifest names or has loaded, and the folders that the service's code is in. */
function codeLocationsOf(catalog: Catalog): CodePaths {
  const { sources, definitions, hooks, files: manifests } = catalog.manifest;
  // Thousands of records may name the same file.
  const distinct = new Map(
    definitions.map((definition) => [`${definition.root} ${kindFields(definition.record)}`, definition]),
  );
  const named = [...distinct.values()].flatMap(({ record, root }) => kindOf(record)?.files?.(record, root) ?? []);
  for (const { entry } of hooks) named.push(entryFiles(entry, rootOf(manifests[0]?.path ?? "")));
  return {
    files: [
      ...[sources, ...catalog.sources()].flatMap((each) => [...each.keys()]),
      ...[...named, ...catalog.providers].flatMap(({ files }) => files),
    ],
    folders: [
      packagePath("."),
      ...manifests.map(({ path }) => rootOf(path)),
      ...named.flatMap(({ folders }) => folders),
    ],
  };
}

/**
 * Whether writing a file in the workspace could change what the service runs. What a handler will import cannot be
 * known ahead, so all code counts in any folder of the service's that the workspace contains.
 */
export function isServiceCode(catalog: Catalog, workspace: string, target: string): boolean {
  const path = canonical(target);
  const { files, folders } = codeLocationsOf(catalog);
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
