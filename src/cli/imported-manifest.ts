import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { listOf, parseJson, valueAt } from "../util/json.ts";
import { SetupError } from "../util/setup-error.ts";
import { plural } from "../util/text.ts";
import { readTextFile } from "../util/text-file.ts";
import { printErr } from "./output.ts";

export interface ImportTarget {
  out: string;
  force?: boolean;
}

type Named = { name: string };

/** The records that an earlier import wrote: those with a text at `keys`. Throws unless the file may be replaced. */
export function earlierSkills<Skill>({ out, force }: ImportTarget, keys: string[]): Skill[] {
  if (!existsSync(out)) return [];
  if (!force) throw new SetupError(`${out} exists already. Pass --force to replace it.`);
  const skills = listOf(valueAt(parseJson(readTextFile(out)), ["skills"]));
  return skills.filter((record) => typeof valueAt(record, keys) === "string") as Skill[];
}

export function writeImported(
  { out }: ImportTarget,
  earlier: Named[],
  manifest: { connections?: object; skills: Named[] },
): void {
  const gone = earlier
    .map(({ name }) => name)
    .filter((name) => !manifest.skills.some((record) => record.name === name));
  if (gone.length > 0) printErr(`These skills are gone, so take them out of overrides and scopes: ${gone.join(", ")}.`);
  mkdirSync(dirname(out), { recursive: true });
  writeFileSync(out, `${JSON.stringify({ version: "1.0", ...manifest }, null, 2)}\n`);
  printErr(`Wrote ${plural(manifest.skills.length, "skill")} to ${out}. Add that file to "include" in your manifest.`);
}
