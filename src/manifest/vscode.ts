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
const plainVariableOf = (id: string) => `INPUT_${id.replace(/\W/g, "_").toUpperCase()}`;

const escaped = (character: string) => `u${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`;

/** Two ids must never share a variable, or one input's secret would go where the other is used. */
function variableOf({ id }: Input, manifest: unknown): string {
  const plain = plainVariableOf(id);
  const isShared = inputsOf(manifest).some((other) => other?.id !== id && plainVariableOf(`${other?.id}`) === plain);
  if (!isShared && /^[ -~]*$/.test(id)) return plain;
  return `INPUT_${id.replace(/./gs, (each) => (/[a-z\d]/.test(each) ? each.toUpperCase() : escaped(each)))}`;
}

/** A service has nobody to ask, so an input becomes a variable. The source fills that in, or reports it as unset. */
function textFor(input: Input, manifest: unknown, env: Env): string {
  const name = variableOf(input, manifest);
  return env[name] || input.default === undefined ? `{{env.${name}}}` : `${input.default}`;
}

/** A setting without the variables that only VS Code has. */
export function withoutVsCodeVariables(setting: Json, manifest: unknown, root: string, env: Env): Json {
  const texts = new Map([
    ["workspaceFolderBasename", basename(root)],
    ["pathSeparator", sep],
    ["/", sep],
    ...inputsOf(manifest).map((input) => [`input:${input.id}`, textFor(input, manifest, env)] as const),
  ]);
  const fill = (text: string) => text.replace(/\$\{([^}]+)\}/g, (written, name) => texts.get(name) ?? written);
  return JSON.parse(JSON.stringify(setting), (_, item) => (typeof item === "string" ? fill(item) : item));
}

export const inputVariables = (manifest: unknown): string[] =>
  inputsOf(manifest).flatMap((input) => (typeof input?.id === "string" ? variableOf(input, manifest) : []));

export const inputPasswords = (manifest: unknown, env: Env): string[] =>
  inputsOf(manifest)
    .filter((input) => input.password)
    .flatMap((input) => [env[variableOf(input, manifest)], input.default?.toString()])
    .flatMap((value) => value || []);

export const sandboxWarnings = (manifest: unknown): Finding[] =>
  valueAt(manifest, ["sandbox"]) === undefined
    ? []
    : [warningAt("/sandbox", "This has no effect here: servers run with this user's rights. Run them in a container.")];
