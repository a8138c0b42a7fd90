import { existsSync } from "node:fs";
import { basename, dirname, relative } from "node:path";
import { withoutTyped } from "../../core/registry/typed-key.ts";
import type { SkillFields } from "../../core/values/types.ts";
import type { Settings } from "../../settings/settings.ts";
import { defined } from "../../util/json.ts";
import { mapParallel } from "../../util/parallel.ts";
import { legalName, uniqueName } from "../../util/text.ts";
import { type PythonFunction, publicFunctions, readModule, type Skipped } from "./functions.ts";
import { unknownGuard, writtenMarks } from "./marks.ts";
import { toolFields, toolNotices } from "./tool-fields.ts";
import { markedTools, sightingsIn } from "./tools.ts";

export type PythonRecord = SkillFields & { entry: string };

interface ImportOptions {
  /** The folder that the entries start from. It need not exist yet. */
  root: string;
  /** The records of an earlier import. */
  earlier: PythonRecord[];
  /** The private files beside those that are imported. They are not run, but may mark tools. */
  privateFiles: string[];
  settings: Settings;
}

interface Imported {
  skills: PythonRecord[];
  /** The earlier records that stay, some of them switched off. */
  kept: PythonRecord[];
  skipped: Skipped[];
  /** The names of the new skills whose functions have no docstring. */
  undocumented: string[];
  /** Whether the files mark their tools, so that only those were taken. */
  isMarked: boolean;
  notices: string[];
}

const CONCURRENCY = 4;

const entryOf = (root: string, file: string, functionName: string) =>
  `${relative(root, file).replaceAll("\\", "/")}:${functionName}`;

const moduleName = (file: string) =>
  basename(file) === "__init__.py" ? basename(dirname(file)) : basename(file, ".py");

const wantedName = ({ functionName, schema }: PythonFunction) => schema.tool?.name ?? functionName;

/** A tool's entry changes when its function moves or is renamed, so it is also known by its name. */
function earlierRecordOf(each: PythonFunction, entries: string[], entry: string, earlier: PythonRecord[]) {
  const hasMoved = (record: PythonRecord) =>
    record.name === each.schema.tool?.name && record.entry?.includes(".py:") && !entries.includes(record.entry);
  return earlier.find((record) => record.entry === entry) ?? earlier.find(hasMoved);
}

/** A skill that is imported again keeps its name, and the fields that were added by hand. */
function recordsOf(found: PythonFunction[], root: string, earlier: PythonRecord[]): PythonRecord[] {
  const taken = new Set(earlier.map(({ name }) => name));
  const entries = found.map(({ file, functionName }) => entryOf(root, file, functionName));
  const unclaimed = new Set(earlier);
  return found.map((each, index) => {
    const { description, parameters, returns, tool } = each.schema;
    const [entry, ownName] = [entries[index] as string, wantedName(each)];
    const before = earlierRecordOf(each, entries, entry, [...unclaimed]);
    if (before) unclaimed.delete(before);
    const isAmbiguous = found.some((other) => wantedName(other) === ownName && other.file !== each.file);
    const wanted = isAmbiguous ? `${moduleName(each.file)}_${ownName}` : ownName;
    const name = before?.name ?? uniqueName(legalName(wanted), taken);
    const record = {
      name,
      title: legalName(ownName) === ownName ? undefined : ownName,
      ...before,
      description: description || before?.description || ownName.replaceAll("_", " "),
      ...(tool && toolFields(tool, before)),
      entry,
      parameters,
      returns: Object.keys(returns ?? {}).length > 0 ? returns : undefined,
    };
    return defined(record);
  });
}

/** If any file marks its tools, the others hold their helpers, and only the tools are taken. */
async function readFunctions(files: string[], { root, earlier, privateFiles, settings }: ImportOptions) {
  const cwd = existsSync(root) ? root : settings.paths.root;
  const read = await mapParallel(files, CONCURRENCY, (file) => readModule(file, cwd, settings));
  const modules = read.filter((each) => "functions" in each);
  const broken = read.filter((each) => "reason" in each);
  const written = [...files, ...privateFiles].map((file) => ({ file, ...writtenMarks(file) }));
  const hasTools = modules.some(
    (module) => module.hasServer || sightingsIn(module).some(({ described }) => described.isPublic),
  );
  const isMarked = hasTools || (written.some((each) => each.usesFramework) && written.some((each) => each.hasMarks));
  if (!isMarked) return { isMarked, outcomes: [...broken, ...modules.flatMap(publicFunctions)] };
  const notLoaded = written.filter(({ file }) => !modules.some((module) => module.file === file));
  const tools = markedTools(modules, {
    unknownGuards: notLoaded.filter(({ mayGuard }) => mayGuard).map(({ file }) => unknownGuard(basename(file))),
    decorated: new Map(written.map(({ file, decorated }) => [file, decorated])),
    hasRecord: (file, functionName) => earlier.some(({ entry }) => entry === entryOf(root, file, functionName)),
  });
  return { isMarked, outcomes: [...broken, ...tools] };
}

/** A record that was dropped would come back later without its approval or its bind. */
function keptRecords(records: PythonRecord[], skipped: Skipped[], root: string): PythonRecord[] {
  const byEntry = new Map(skipped.map((each) => [entryOf(root, each.file, each.functionName ?? ""), each]));
  return records.flatMap((record) => {
    if (!record.entry?.includes(".py:")) return [record];
    const cause = byEntry.get(record.entry) ?? byEntry.get(record.entry.replace(/[^:]*$/, ""));
    const isGuarded = record.approval !== undefined || record.bind !== undefined;
    if (!cause || (cause.earlierRecord === "dropped" && !isGuarded)) return [];
    return [cause.earlierRecord ? { ...record, enabled: false } : record];
  });
}

export async function importFunctions(files: string[], options: ImportOptions): Promise<Imported> {
  const { isMarked, outcomes } = await readFunctions(files, options);
  const found = outcomes.filter((each) => "schema" in each);
  const skipped = outcomes.filter((each) => "reason" in each);
  const records = options.earlier.map(withoutTyped);
  const skills = recordsOf(found, options.root, records);
  const others = records.filter(({ name }) => !skills.some((skill) => skill.name === name));
  const kept = keptRecords(others, skipped, options.root);
  const undocumented = skills
    .filter(({ entry }, index) => !found[index]?.schema.description && !records.some((each) => each.entry === entry))
    .map(({ name }) => name);
  const notices = found.flatMap(({ schema: { tool } }, index) =>
    tool ? toolNotices(skills[index] as PythonRecord, tool) : [],
  );
  return { skills, kept, skipped, undocumented, isMarked, notices };
}
