import { require } from "../util/package.ts";
import { isFile } from "../util/sources.ts";
import { readTextFile } from "../util/text-file.ts";

export type Env = Record<string, string | undefined>;

function readEnvFile(file: string): Env {
  return isFile(file) ? (require("dotenv") as typeof import("dotenv")).parse(readTextFile(file)) : {};
}

/** Returns a function that copies `.env` into `env`, and does so afresh each time. What `env` already held wins. */
export function envFileLoader(file: string, env: Env): () => void {
  let copied: string[] = [];
  return () => {
    const values = readEnvFile(file);
    for (const name of copied) delete env[name];
    copied = Object.keys(values).filter((name) => env[name] === undefined);
    for (const name of copied) env[name] = values[name];
  };
}

const SECRET_NAME =
  /(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASS|CREDENTIALS?|AUTH)$|SECRET_|_SECRET|PRIVATE_KEY/i;

/** The values of variables that are named like secrets, and the passwords inside URLs. */
export function secretsIn(env: Env): string[] {
  return Object.entries(env).flatMap(([name, value = ""]) => {
    if (SECRET_NAME.test(name)) return /^(true|false|none)$/i.test(value) ? [] : [value];
    return /^[\w+]+:\/\/[^/:@\s]*:([^@\s]+)@/.exec(value)?.[1] ?? [];
  });
}
