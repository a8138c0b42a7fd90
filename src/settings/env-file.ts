import { dirname } from "node:path";
import { require } from "../util/package.ts";
import { SetupError } from "../util/setup-error.ts";
import { isFile, type Sources, signatureOf } from "../util/sources.ts";
import { readTextFile } from "../util/text-file.ts";
import type { Env } from "./env.ts";
import { SecretFiles } from "./secret-files.ts";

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

/** Copies `.env` into `env`, where what `env` already held wins, and then the secrets in files. */
export class EnvFile {
  readonly secretFiles: SecretFiles;
  /** Why `.env` cannot be read. Its variables keep the values that they had. */
  fault?: Error;
  #written: Env = {};
  #copied: Env = {};
  #secrets: Env = {};
  #signature = "";

  constructor(
    readonly path: string,
    private readonly env: Env,
  ) {
    this.secretFiles = new SecretFiles(dirname(path), env);
    this.load();
    if (this.fault) throw this.fault;
    this.secretFiles.requireSound();
  }

  /** Reloads the files, and returns the names of the variables that changed. */
  load(): string[] {
    const { path, env, secretFiles } = this;
    const before = { ...this.#copied, ...this.#secrets };
    this.#signature = signatureOf(path);
    try {
      this.#written = readEnvFile(path);
      this.fault = undefined;
    } catch (error) {
      this.fault = error as Error;
    }
    secretFiles.withdraw();
    for (const name of Object.keys(this.#copied)) delete env[name];
    this.#copied = Object.fromEntries(Object.entries(this.#written).filter(([name]) => env[name] === undefined));
    Object.assign(env, this.#copied);
    this.#secrets = secretFiles.load();
    const after = { ...this.#copied, ...this.#secrets };
    return Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name]);
  }

  /** The files as they were last copied. */
  asSources(): Sources {
    return new Map([[this.path, this.#signature], ...this.secretFiles.sources]);
  }
}
