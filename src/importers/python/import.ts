import { existsSync } from "node:fs";
import { basename, dirname, relative } from "node:path";
import { withoutTyped } from "../../core/registry/typed-key.ts";
import type { SkillFields } from "../../core/values/types.ts";
import type { Settings } from "../../settings/settings.ts";
import { defined } from "../../util/json.ts";
import { mapParallel } from "../../util/parallel.ts";
import { legalName, uniqueName } from "../../util/text.ts";
import { functionsIn, type PythonFunction, type Skipped } from "./functions.ts";

export type PythonRecord = SkillFields & { entry: string };

interface ImportOptions {
  /** The folder that the entries start from. It need not exist yet. */
  root: string;
  /** The records of an earlier import. */
  earlier: PythonRecord[];
  settings: Settings;
}

interface Imported {
  skills: PythonRecord[];
  /** The earlier records that stay as they are. */
  kept: PythonRecord[];
  skipped: Skipped[];
  /** The names of the new skills whose functions have no docstring. */
  undocumented: string[];
}

const CONCURRENCY = 4;

const entryOf = (root: string, file: string, functionName: string) =>
  `${relative(root, file).replaceAll("\\", "/")}:${functionName}`;

const moduleName = (file: string) =>
  basename(file) === "__init__.py" ? basename(dirname(file)) : basename(file, ".py");

/** A skill that is imported again keeps its name, and the fields that were added by hand. */
function recordsOf(found: PythonFunction[], root: string, earlier: PythonRecord[]): PythonRecord[] {
  const taken = new Set(earlier.map(({ name }) => name));
  return found.map(({ file, functionName, schema: { description, parameters, returns } }) => {
    const entry = entryOf(root, file, functionName);
    const before = earlier.find((record) => record.entry === entry);
    const isAmbiguous = found.some((other) => other.functionName === functionName && other.file !== file);
    const wanted = isAmbiguous ? `${moduleName(file)}_${functionName}` : functionName;
    const name = before?.name ?? uniqueName(legalName(wanted), taken);
    const record = {
      name,
      title: legalName(functionName) === functionName ? undefined : functionName,
      ...before,
      description: description || before?.description || functionName.replaceAll("_", " "),
      entry,
      parameters,
      returns: Object.keys(returns ?? {}).length > 0 ? returns : undefined,
    };
    return defined(record);
  });
}

export async function importFunctions(files: string[], { root, earlier, settings }: ImportOptions): Promise<Imported> {
  const cwd = existsSync(root) ? root : settings.paths.root;
  const read = (await mapParallel(files, CONCURRENCY, (file) => functionsIn(file, cwd, settings))).flat();
  const found = read.filter((each) => "schema" in each);
  const skipped = read.filter((each) => "reason" in each);
  const records = earlier.map(withoutTyped);
  const skills = recordsOf(found, root, records);

  // A record that was dropped would come back later without its approval or its bind.
  const unread = new Set(skipped.map(({ file, functionName = "" }) => entryOf(root, file, functionName)));
  const kept = records.filter(
    ({ entry }) => !entry?.includes(".py:") || unread.has(entry) || unread.has(entry.replace(/[^:]*$/, "")),
  );
  const undocumented = skills
    .filter(({ entry }, index) => !found[index]?.schema.description && !records.some((each) => each.entry === entry))
    .map(({ name }) => name);
  return { skills, kept, skipped, undocumented };
}
