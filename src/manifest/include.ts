import { dirname, join, resolve } from "node:path";
import { isSkillMarkdown, SKILL_FILE } from "../skill-md/skill-markdown.ts";
import { require, resolvePackage } from "../util/package.ts";
import { isFile, signatureOf } from "../util/sources.ts";
import type { Manifest } from "./manifest.ts";

const INCLUDABLE = /(?<!\.d|\.schema)\.(json|m?ts|[cm]?js)$/;
const WHAT_IS_USABLE = 'Name .json manifests, skill files in JavaScript or TypeScript, or "…/SKILL.md".';

/** The files that one `include` names. Adds to `sources` whatever could change the answer. */
export function expandInclude(
  written: string,
  root: string,
  { sources, globs }: Manifest,
): { paths: string[]; isGlob: boolean; inPackage?: boolean; unusable?: string } {
  const pattern = written.replaceAll("\\", "/");
  const named = resolve(root, pattern);
  const local = isFile(join(named, SKILL_FILE)) ? join(named, SKILL_FILE) : named;
  const firstWildcard = pattern.search(/[*?[{]/);
  if (firstWildcard < 0 || isFile(local)) {
    sources.set(local, signatureOf(local));
    if (isFile(local) && /\.md$/i.test(local) && !isSkillMarkdown(local))
      return { paths: [], isGlob: false, unusable: `"${written}" cannot be included. ${WHAT_IS_USABLE}` };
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
  const matched = globSync(rest, options);
  // SKILL.md and .jsonc must be asked for, so that "skills/**" takes no folder or other tool's settings by accident.
  const isUsable = (name: string) =>
    INCLUDABLE.test(name) ||
    (/\.md$/i.test(rest) && isSkillMarkdown(name)) ||
    (rest.includes("jsonc") && name.endsWith(".jsonc"));
  const names = matched.filter(isUsable).sort();
  const unusable = `"${written}" matches only files that cannot be included, such as ${matched[0]}. ${WHAT_IS_USABLE}`;
  const paths = names.map((name) => join(cwd, name));
  return { paths, isGlob: true, ...(matched.length > 0 && names.length === 0 && { unusable }) };
}
