import { require } from "../util/package.ts";
import { SetupError } from "../util/setup-error.ts";
import { isFile, type Sources, signatureOf } from "../util/sources.ts";
import { readTextFile } from "../util/text-file.ts";

export type Env = Record<string, string | undefined>;

/** It may run over several lines. */
const QUOTED_VALUE = /(["'`])(?<=^\s*(?:export\s+)?[\w.-]+\s*[=:]\s*.)(?:\\\1|(?!\1).)*\1(?=\s*(?:#|$))/gms;
/** Blank, a comment, or a name alone, which Docker's files use to pass a variable on. */
const HARMLESS_LINE = /^\s*(?:export\s+)?\w*\s*(?:#|$)/;

/** dotenv passes over a line that it cannot read, which could leave the service without its key. */
function readEnvFile(file: string): Env {
  if (!isFile(file)) return {};
  const { parse } = require("dotenv") as typeof import("dotenv");
  const text = readTextFile(file);
  const outsideValues = text.replace(QUOTED_VALUE, (value) => `""${value.replace(/[^\r\n]/g, "")}`);
  const isLost = (line: string) => !HARMLESS_LINE.test(line) && Object.keys(parse(line)).length === 0;
  const lost = outsideValues.split(/\r\n?|\n/).findIndex(isLost);
  if (lost < 0) return parse(text);
  // The line is not quoted, since it may hold a secret.
  throw new SetupError(
    `Line ${lost + 1} of ${file} sets nothing. Write it as NAME=value, with an ASCII name and "=", or start it with #.`,
  );
}

/** Copies `.env` into `env`. What `env` already held wins. */
export class EnvFile {
  #copied: Env = {};
  #signature = "";

  constructor(
    readonly path: string,
    private readonly env: Env,
  ) {
    this.load();
  }

  /** Copies afresh, and gives the names whose values that changed. */
  load(): string[] {
    const { path, env } = this;
    const [before, signature, values] = [this.#copied, signatureOf(path), readEnvFile(path)];
    for (const name of Object.keys(before)) delete env[name];
    const copied = Object.fromEntries(Object.entries(values).filter(([name]) => env[name] === undefined));
    Object.assign(env, copied);
    [this.#copied, this.#signature] = [copied, signature];
    return Object.keys({ ...before, ...copied }).filter((name) => before[name] !== copied[name]);
  }

  /** The file as it was last copied. A process keeps the variables that it started with, so it depends on this. */
  asSources(): Sources {
    return new Map([[this.path, this.#signature]]);
  }
}
