import { dirname, resolve } from "node:path";
import { isFile } from "../util/sources.ts";
import { readTextFile } from "../util/text-file.ts";
import { candidatesFor } from "./candidates.ts";

const RE_EXPORT = /^(\s*export\s*\{)([^}]*)(\}\s*from\s*["'](\.[^"']*)["'])/gm;
const ANY_RE_EXPORT = /^\s*export\s*(?:\*|(type\s*)?\{([^}]*)\})\s*from\s*["'](\.[^"']*)["']/gm;

/** Whether a name that a project's file exports is a type and nothing else. */
function isOnlyType(name: string, importer: string, specifier: string, seen = new Set<string>()): boolean {
  const file = candidatesFor(resolve(dirname(importer), specifier)).find(isFile);
  if (!file || seen.has(file)) return false;
  const text = readTextFile(file);
  const word = `${name.replaceAll("$", "\\$")}(?![\\w$])`;
  if (new RegExp(`^\\s*export\\s+(interface|type)\\s+${word}`, "m").test(text))
    return !new RegExp(
      `\\b(const|let|var|class|function|enum|namespace)\\s+${word}|export\\s+(const|let)\\s*[{[]`,
    ).test(text);
  return [...text.matchAll(ANY_RE_EXPORT)].some(
    ([, isMarked, names = name, from = ""]) =>
      new RegExp(`(?<![\\w$])${word}`).test(names) && (isMarked || isOnlyType(name, file, from, seen.add(file))),
  );
}

/**
 * Adds `type` where a file re-exports a type without it. CommonJS tolerates that, and so does tsx in most projects, but
 * an ES module would fail on the missing export.
 */
export const markTypeExports = (file: string, text: string): string =>
  text.replace(RE_EXPORT, (_, start, names: string, end, specifier) => {
    const marked = names.replace(/(?<=(?:^|,)\s*)[\w$]+(?=\s*(?:,|$|as\s))/g, (name) =>
      isOnlyType(name, file, specifier) ? `type ${name}` : name,
    );
    return start + marked + end;
  });
