import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, parse } from "node:path";
import { Network } from "../net/network.ts";
import { locationOf, readDocument } from "../openapi/document.ts";
import type { ImportOptions } from "../openapi/import.ts";
import { importOperations } from "../openapi/import.ts";
import type { HttpRecord } from "../openapi/names.ts";
import { readSettings } from "../settings/settings.ts";
import { variablesIn } from "../templates/env-text.ts";
import { listOf, parseJson, valueAt } from "../util/json.ts";
import { SetupError } from "../util/setup-error.ts";
import { plural } from "../util/text.ts";
import { readTextFile } from "../util/text-file.ts";
import { say } from "./output.ts";

type Options = Pick<ImportOptions, "baseUrl" | "tag" | "operation" | "envPrefix"> & { out: string; force?: boolean };

function earlierSkills(out: string): HttpRecord[] {
  const skills = existsSync(out) ? valueAt(parseJson(readTextFile(out)), ["skills"]) : [];
  return listOf(skills).filter(
    (record) => typeof valueAt(record, ["http", "url"]) === "string",
  ) as unknown as HttpRecord[];
}

export async function importOpenApi(source: string, options: Options): Promise<number> {
  const { out, force } = options;
  if (existsSync(out) && !force) throw new SetupError(`${out} exists already. Pass --force to replace it.`);
  const earlier = earlierSkills(out);
  const { connections, skills, skipped } = importOperations(
    await readDocument(source, new Network(readSettings({}).env)),
    {
      ...options,
      location: locationOf(source),
      connectionName: parse(out).name,
      earlier,
    },
  );
  for (const reason of skipped) say(`Skipped ${reason}.`);
  if (skills.length === 0) throw new SetupError(`${source} has no operation that can be imported.`);
  const gone = earlier.map(({ name }) => name).filter((name) => !skills.some((record) => record.name === name));
  if (gone.length > 0) say(`These skills are gone, so take them out of overrides and scopes: ${gone.join(", ")}.`);
  mkdirSync(dirname(out), { recursive: true });
  writeFileSync(out, `${JSON.stringify({ version: "1.0", connections, skills }, null, 2)}\n`);
  say(`Wrote ${plural(skills.length, "skill")} to ${out}. Add that file to "include" in your manifest.`);
  const variables = new Set([
    ...variablesIn(JSON.stringify(connections)),
    ...skills.flatMap(({ requires }) => requires?.env ?? []),
  ]);
  if (variables.size > 0)
    say(`Set ${[...variables].join(", ")} in .env. A skill is left out until its variables are set.`);
  return 0;
}
