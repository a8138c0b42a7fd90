import { dirname, join, resolve } from "node:path";
import { require, resolvePackage } from "../util/package.ts";
import { isFile, signatureOf } from "../util/sources.ts";
import type { Manifest } from "./manifest.ts";

const INCLUDABLE = /(?<!\.d|\.schema)\.(json|m?ts|[cm]?js)$/;

/** The files that one `include` names. Adds to `sources` whatever could change the answer. */
export function expandInclude(
  written: string,
  root: string,
  { sources, globs }: Manifest,
): { paths: string[]; isGlob: boolean; inPackage?: boolean } {
  const pattern = written.replaceAll("\\", "/");
  const local = resolve(root, pattern);
  const firstWildcard = pattern.search(/[*?[{]/);
  if (firstWildcard < 0 || isFile(local)) {
    sources.set(local, signatureOf(local));
    return {
      paths: [isFile(local) ? local : (resolvePackage(pattern, root) ?? local)],
      isGlob: false,
      inPackage: !isFile(local),
    };
  }
  const { globSync } = require("tinyglobby") as typeof import("tinyglobby");
  const fixed = pattern.slice(0, pattern.lastIndexOf("/", firstWildcard) + 1);
  const [cwd, rest] = [resolve(root, fixed), pattern.slice(fixed.length)];
  globs.push({ cwd, pattern: rest });
  const options = { cwd, ignore: ["**/node_modules/**"], expandDirectories: false };
  // A folder's signature changes when a file appears in it.
  const folders = dirname(rest) === "." && rest !== "**" ? [] : globSync("**", { ...options, onlyDirectories: true });
  for (const folder of [cwd, ...folders.map((name) => resolve(cwd, name))]) sources.set(folder, signatureOf(folder));
  const names = globSync(rest, options).filter((name) => INCLUDABLE.test(name));
  return { paths: names.sort().map((name) => join(cwd, name)), isGlob: true };
}
