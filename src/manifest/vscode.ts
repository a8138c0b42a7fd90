// What VS Code's mcp.json has besides its servers.

import { basename, sep } from "node:path";
import { type Finding, warningAt } from "../schema/finding.ts";
import type { Env } from "../settings/env.ts";
import { type Json, listOf, valueAt } from "../util/json.ts";

interface Input {
  id: string;
  default?: string | number | boolean;
  password?: boolean;
}

const inputsOf = (manifest: unknown) => listOf(valueAt(manifest, ["inputs"])) as unknown as Input[];

/** The prefix keeps an input such as "path" or "user" from taking one of the system's variables. */
const variableOf = ({ id }: Input) => `INPUT_${id.replace(/\W/g, "_").toUpperCase()}`;

/** A service has nobody to ask, so an input becomes a variable. The source fills that in, or reports it as unset. */
function textFor(input: Input, env: Env): string {
  const name = variableOf(input);
  return env[name] || input.default === undefined ? `{{env.${name}}}` : `${input.default}`;
}

/** A setting without the variables that only VS Code has. */
export function withoutVsCodeVariables(setting: Json, manifest: unknown, root: string, env: Env): Json {
  const texts = new Map([
    ["workspaceFolderBasename", basename(root)],
    ["pathSeparator", sep],
    ["/", sep],
    ...inputsOf(manifest).map((input) => [`input:${input.id}`, textFor(input, env)] as const),
  ]);
  const fill = (text: string) => text.replace(/\$\{([^}]+)\}/g, (written, name) => texts.get(name) ?? written);
  return JSON.parse(JSON.stringify(setting), (_, item) => (typeof item === "string" ? fill(item) : item));
}

export const inputPasswords = (manifest: unknown, env: Env): string[] =>
  inputsOf(manifest).flatMap((input) => (input.password && env[variableOf(input)]) || []);

export const sandboxWarnings = (manifest: unknown): Finding[] =>
  valueAt(manifest, ["sandbox"]) === undefined
    ? []
    : [warningAt("/sandbox", "This has no effect here: servers run with this user's rights. Run them in a container.")];
