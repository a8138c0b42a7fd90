import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { readDocument } from "../openapi/document.ts";
import { type ImportOptions, importOperations } from "../openapi/import.ts";
import { SetupError } from "../util/setup-error.ts";
import { plural } from "../util/text.ts";
import { say } from "./output.ts";

export async function importOpenApi(
  file: string,
  options: ImportOptions & { out: string; force?: boolean },
): Promise<number> {
  const { out, force } = options;
  if (existsSync(out) && !force) throw new SetupError(`${out} exists already. Pass --force to replace it.`);
  const { skills, skipped } = importOperations(await readDocument(file), options);
  for (const reason of skipped) say(`Skipped ${reason}.`);
  if (skills.length === 0) throw new SetupError(`${file} has no operation that can be imported.`);
  mkdirSync(dirname(out), { recursive: true });
  writeFileSync(out, `${JSON.stringify({ version: "1.0", skills }, null, 2)}\n`);
  say(`Wrote ${plural(skills.length, "skill")} to ${out}. Add that file to "include" in your manifest.`);
  const variables = new Set(skills.flatMap(({ requires }) => requires?.env ?? []));
  if (variables.size > 0)
    say(`Set ${[...variables].join(", ")} in .env. A skill is left out until its variables are set.`);
  return 0;
}
