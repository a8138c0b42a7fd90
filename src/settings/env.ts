import { require } from "../util/package.ts";
import { SetupError } from "../util/setup-error.ts";
import { isFile, type Sources, signatureOf } from "../util/sources.ts";
import { readTextFile } from "../util/text-file.ts";

export type Env = Record<string, string | undefined>;

function readEnvFile(file: string): Env {
  if (!isFile(file)) return {};
  const { parse } = require("dotenv") as typeof import("dotenv");
  const text = readTextFile(file);
  const values = parse(text);
  // Chinese input methods type a full-width equals sign, and dotenv would silently skip the line.
  const [start, name] = /^(?:export +)?(\w+) *＝/m.exec(text) ?? [];
  if (start && !Object.values(values).some((value) => value.includes(start)))
    throw new SetupError(`${name} in ${file} is followed by a full-width "＝". Write "=".`);
  return values;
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

  /** Reloads the file, and returns the names of the variables that changed. */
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
