import { statSync } from "node:fs";
import { resolve } from "node:path";
import { SetupError } from "../util/setup-error.ts";
import { isFile, type Sources, signatureOf } from "../util/sources.ts";
import { messageOf } from "../util/text.ts";
import { readTextFile } from "../util/text-file.ts";
import type { Env } from "./env.ts";

const SUFFIX = "_FILE";
const MAX_BYTES = 1024 * 1024;
const IS_OWN_SETTING =
  /^(PORT$|(HTTPS?|NO)_PROXY$|SKILLS_(?!REGISTRY$)|LLM_|OTEL_EXPORTER_|(OPENAI|TAOTOKEN)_(BASE_URL|API_KEY|MODEL)$)/;
/** By name, since AWS's own programs have variables such as `AWS_CONFIG_FILE`. */
const IS_BUCKET_KEY = /^AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN)$/;
const IS_BUCKET_ADDRESS = /^AWS_((DEFAULT_)?REGION|ENDPOINT_URL(_S3)?)$/;

/** Directly, or as a file. */
const isGiven = (name: string, env: Env) => Boolean(env[name] || env[name + SUFFIX]);

function isSetting(name: string, env: Env): boolean {
  const mayHaveBucket = isGiven("SKILLS_FILES_URL", env);
  return IS_OWN_SETTING.test(name) || (mayHaveBucket && (IS_BUCKET_KEY.test(name) || IS_BUCKET_ADDRESS.test(name)));
}

function readSecret(path: string): string {
  if (!isFile(path)) throw new Error("There is no such file.");
  if (statSync(path).size > MAX_BYTES) throw new Error("It is over 1 MiB.");
  const value = readTextFile(path, "It").trimEnd();
  // An empty key would open the service to everyone.
  if (value === "") throw new Error("It is empty.");
  return value;
}

/**
 * Fills `NAME` from the file that `NAME_FILE` names. Only for the settings and the variables that the manifest reads,
 * since other programs have variables such as `SSL_CERT_FILE`.
 */
export class SecretFiles {
  /** Why a file is not in use. Its variable keeps the value that it had. */
  faults: string[] = [];
  /** The files, as they were when they were last read. */
  sources: Sources = new Map();
  #values: Env = {};
  #wanted: () => ReadonlySet<string> = () => new Set();

  constructor(
    private readonly root: string,
    private readonly env: Env,
  ) {}

  /** Those of the manifest's variables, whatever their names. A setting such as a port may be no secret. */
  get secrets(): string[] {
    const isSecret = (name: string) => IS_BUCKET_KEY.test(name) || !isSetting(name, this.env);
    return Object.entries(this.#values).flatMap(([name, value]) => (isSecret(name) ? (value ?? []) : []));
  }

  /** `wanted` is asked only if some variable could be meant. */
  want(wanted: () => ReadonlySet<string>): void {
    this.#wanted = wanted;
  }

  /** Takes its values out of the environment, so that what is left there was set by someone else. */
  withdraw(): void {
    for (const name of Object.keys(this.#values)) delete this.env[name];
  }

  /** Comes after `withdraw`. Gives the values that it has set. */
  load(): Env {
    const { env } = this;
    const names = Object.keys(env)
      .filter((name) => name.endsWith(SUFFIX) && env[name])
      .map((name) => name.slice(0, -SUFFIX.length))
      .filter((name) => isSetting(name, env) || this.#wanted().has(name));
    const values: Env = {};
    [this.faults, this.sources] = [[], new Map()];
    for (const name of names) {
      const path = resolve(this.root, `${env[name + SUFFIX]}`);
      this.sources.set(path, signatureOf(path));
      try {
        values[name] = readSecret(path);
      } catch (error) {
        // The secret itself may have been pasted in place of its path.
        const cause = (error as NodeJS.ErrnoException).code ?? messageOf(error);
        this.faults.push(`The file that ${name}${SUFFIX} names cannot be used. ${cause}`);
        if (this.#values[name]) values[name] = this.#values[name];
      }
      // They are the same where a parent process, or another dispatcher in this one, has read the file.
      if (env[name] && env[name] !== values[name]) {
        this.faults.push(`Both ${name} and ${name}${SUFFIX} are set. Remove one.`);
        if (!this.#values[name]) delete values[name];
      }
    }
    this.#values = values;
    Object.assign(env, values);
    return values;
  }

  requireSound(): void {
    if (this.faults.length > 0) throw new SetupError(this.faults.join("\n"));
  }
}
