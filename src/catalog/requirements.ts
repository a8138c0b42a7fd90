import { delimiter, resolve } from "node:path";
import type { SkillFields } from "../core/values/types.ts";
import type { Env } from "../settings/env.ts";
import { isFile } from "../util/sources.ts";

function hasProgram(name: string, root: string, env: Env): boolean {
  const folders = /[\\/]/.test(name) ? [root] : (env.PATH ?? env.Path ?? "").split(delimiter);
  const endings = ["", ...(env.PATHEXT?.split(";") ?? [])];
  return folders.some((folder) => endings.some((ending) => isFile(resolve(folder, name + ending))));
}

/** Why a skill has to be left out, if it has to. */
export function unmetRequirements({ requires }: SkillFields, root: string, env: Env): string | undefined {
  if (!requires) return undefined;
  const remedies = [
    ...(requires.env ?? []).filter((name) => !env[name]).map((name) => `set ${name}`),
    ...(requires.programs ?? []).filter((name) => !hasProgram(name, root, env)).map((name) => `install ${name}`),
  ];
  return remedies.length > 0 ? `Left out until you ${remedies.join(" and ")}.` : undefined;
}
