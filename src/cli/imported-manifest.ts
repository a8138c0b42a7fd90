import { copyFileSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { ManifestFile } from "../manifest/manifest-file.ts";
import { listOf, valueAt } from "../util/json.ts";
import { SetupError } from "../util/setup-error.ts";
import { plural } from "../util/text.ts";
import { printErr, problemLine } from "./output.ts";

export interface ImportTarget {
  out: string;
  force?: boolean;
}

type Named = { name: string };

/** The records that an earlier import wrote: those with a text at `keys`. Throws unless the file may be replaced. */
export function earlierSkills<Skill>({ out, force }: ImportTarget, keys: string[]): Skill[] {
  if (!existsSync(out)) return [];
  if (!force) throw new SetupError(`${out} exists already. Pass --force to replace it.`);
  const { value, problems } = new ManifestFile(out);
  for (const problem of problems) printErr(problemLine(problem));
  const skills = problems.length > 0 ? [] : listOf(valueAt(value, ["skills"]));
  return skills.filter((record) => typeof valueAt(record, keys) === "string") as Skill[];
}

/** Copies a file that holds something which the import cannot carry over. */
function backUp(out: string): void {
  const { problems, hasComments } = new ManifestFile(out);
  if (problems.length === 0 && !hasComments) return;
  let copy = `${out}.bak`;
  for (let number = 2; existsSync(copy); number++) copy = `${out}.${number}.bak`;
  copyFileSync(out, copy);
  const loss =
    problems.length > 0 ? "cannot be read, so its skills' names are not kept" : "has comments, which are not kept";
  printErr(`${out} ${loss}. The old file is now ${copy}.`);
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
  if (existsSync(out)) backUp(out);
  mkdirSync(dirname(out), { recursive: true });
  writeFileSync(out, `${JSON.stringify({ version: "1.0", ...manifest }, null, 2)}\n`);
  printErr(`Wrote ${plural(manifest.skills.length, "skill")} to ${out}. Add that file to "include" in your manifest.`);
}
