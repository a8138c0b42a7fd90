import { readFileSync } from "node:fs";
import { sep } from "node:path";
import type { Env } from "../settings/env.ts";
import { secretsIn } from "../settings/secrets-in-env.ts";
import { packagePath } from "../util/package.ts";
import { isFile } from "../util/sources.ts";

const READS_ANY_VARIABLE = /process[.]env\b(?!\??\.\w|\[["'])/;
const IMPORTS_PACKAGE = /\b(from|import|require)[\s(]*["'`](?![./]|node:|skill-dispatcher["'`])/;
/**
 * The shipped packs that keep state, such as terminals, with the files that they share. They keep no variable from their
 * import. They are named, since in a clone the user's own handlers are beside them.
 */
const STATEFUL_PACKS = ["terminal", "shell", "pwsh", "lsp", "files", "parts.ts"].map(
  (name) => packagePath(`skills/${name}`) + sep,
);

const isOfStatefulPack = (file: string) => STATEFUL_PACKS.some((start) => (file + sep).startsWith(start));

const codeIn = (file: string) =>
  isFile(file) && !file.endsWith(".json") && !isOfStatefulPack(file) ? readFileSync(file, "utf8") : "";

function namesAny(code: string, names: string[]): boolean {
  const words = new Set(code.match(/\w+/g));
  return names.some((name) => words.has(name));
}

/** Variables that have new values, and which code may still hold the old ones. */
export class VariableChange {
  constructor(
    private readonly names: string[],
    private readonly env: Env,
    /** Whether a variable is for the service itself. Code is taken to read such a one only if it names it. */
    private readonly isServiceOnly: (name: string) => boolean,
  ) {}

  /** Whether a process that has run these files needs a restart. */
  reachesProcess(files: string[]): boolean {
    return this.#readableBy(files).length > 0;
  }

  /** Those of one thread's files that have to run again. */
  readersAmong(files: string[]): string[] {
    const names = this.#readableBy(files);
    if (names.length === 0) return [];
    // A package, such as a provider's client, may read a secret whose name appears nowhere in the project.
    const hasSecret = secretsIn(Object.fromEntries(names.map((name) => [name, this.env[name]]))).length > 0;
    return files.filter((file) => {
      const code = codeIn(file);
      return namesAny(code, names) || READS_ANY_VARIABLE.test(code) || (hasSecret && IMPORTS_PACKAGE.test(code));
    });
  }

  /** The files count together, since one may copy the environment and another pick from the copy. */
  #readableBy(files: string[]): string[] {
    return this.names.filter(
      (name) => !this.isServiceOnly(name) || files.some((file) => namesAny(codeIn(file), [name])),
    );
  }
}
