import { realpathSync } from "node:fs";
import { dirname, extname, resolve } from "node:path";
import { resolvePackage } from "../util/package.ts";
import { isFile, type Sources, sourcesOf } from "../util/sources.ts";
import { didYouMean, messageOf } from "../util/text.ts";

const EXTENSIONS = [".ts", ".mts", ".js", ".mjs", ".cjs", ".py", ".cts", ".tsx", ".jsx"];

export interface Entry {
  /** The entry as written, less its function. */
  module: string;
  functionName: string;
  /** The real path, if the module was found. */
  file?: string;
  /** The paths that decided the outcome. If one changes, the entry may mean another file. */
  sources: Sources;
}

/** Finds the file behind `path.ts:run`, `path:run`, `dotted.path:run` or `package:run`. */
export function resolveEntry(entry: string, root: string): Entry {
  const [, written = "", functionName = "run"] = /^(.*?)(?::([\p{L}_$][\p{L}\p{N}_$]*))?$/su.exec(entry) ?? [];
  const module = written.replaceAll("\\", "/");
  const stems = module.includes("/") ? [module] : [module, module.replaceAll(".", "/")];
  const candidates = [
    ...(EXTENSIONS.includes(extname(module)) ? [module] : []),
    ...stems.flatMap((stem) => EXTENSIONS.map((extension) => stem + extension)),
    `${stems.at(-1)}/__init__.py`,
  ].map((path) => resolve(root, path));
  const index = candidates.findIndex(isFile);
  const found = candidates[index] ?? resolvePackage(module, root);
  const sources = sourcesOf(index < 0 ? candidates : candidates.slice(0, index + 1));
  return { module, functionName, file: found && realpathSync(found), sources };
}

export const isPython = ({ file }: Entry): boolean => file?.endsWith(".py") === true;

/** The paths that an entry may mean, and the folder of its module. */
export function entryFiles(entry: string, root: string): { files: string[]; folders: string[] } {
  const { file, sources } = resolveEntry(entry, root);
  return { files: [...sources.keys()], folders: file ? [dirname(file)] : [] };
}

export const missingModule = ({ module }: Entry): string =>
  `Bad entry: there is no file or package "${module}". Paths start from the project's root, as in "skills/name.ts:run".`;

export function missingFunction(name: string, functions: string[]): Error {
  const remedy =
    didYouMean(name, functions) || (functions.length ? ` It has ${functions.slice(0, 10).join(", ")}.` : " Export it.");
  return new Error(`Bad entry: the module has no function "${name}".${remedy}`);
}

export const loadError = (cause: unknown) =>
  new Error(`The module does not load: ${messageOf(cause).split("\nRequire stack")[0]}`);

export function loadFailure(cause: unknown): never {
  throw loadError(cause);
}
