import { existsSync } from "node:fs";
import { basename, dirname, relative } from "node:path";
import { withoutTyped } from "../../core/registry/typed-key.ts";
import type { SkillFields } from "../../core/values/types.ts";
import type { Settings } from "../../settings/settings.ts";
import { defined } from "../../util/json.ts";
import { mapParallel } from "../../util/parallel.ts";
import { legalName, uniqueName } from "../../util/text.ts";
import { type PythonFunction, publicFunctions, readModule, type Skipped } from "./functions.ts";
import { areMarked, unknownGuard, writtenMarks } from "./marks.ts";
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

const isPython = (record: PythonRecord) => record.entry?.includes(".py:");
const fileOf = (entry: string) => entry.replace(/[^:]*$/, "");
const hasGuard = (record: PythonRecord) => record.approval !== undefined || record.bind !== undefined;

/** A tool's entry changes when its function moves or is renamed, so it is also known by the names that an import gives it. */
function movedRecordOf({ schema: { tool } }: PythonFunction, entry: string, wanted: string, moved: PythonRecord[]) {
  if (!tool) return undefined;
  const hasNameAsTitle = (record: PythonRecord) =>
    legalName(tool.name) !== tool.name && record.title === tool.name && fileOf(record.entry) === fileOf(entry);
  return moved.find(({ name }) => name === tool.name || name === legalName(wanted)) ?? moved.find(hasNameAsTitle);
}

/** A skill that is imported again keeps its name, and the fields that were added by hand. */
function recordsOf(found: PythonFunction[], root: string, earlier: PythonRecord[]): PythonRecord[] {
  const taken = new Set(earlier.map(({ name }) => name));
  const entries = found.map(({ file, functionName }) => entryOf(root, file, functionName));
  const unclaimed = new Set(earlier);
  return found.map((each, index) => {
    const { description, parameters, returns, tool } = each.schema;
    const [entry, ownName] = [entries[index] as string, wantedName(each)];
    const isAmbiguous = found.some((other) => wantedName(other) === ownName && other.file !== each.file);
    const wanted = isAmbiguous ? `${moduleName(each.file)}_${ownName}` : ownName;
    const moved = [...unclaimed].filter((record) => isPython(record) && !entries.includes(record.entry));
    const before = earlier.find((record) => record.entry === entry) ?? movedRecordOf(each, entry, wanted, moved);
    if (before) unclaimed.delete(before);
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
  const isMarked = hasTools || areMarked(written);
  if (!isMarked) return { isMarked, outcomes: [...broken, ...modules.flatMap(publicFunctions)] };
  const notLoaded = written.filter(({ file }) => !modules.some((module) => module.file === file));
  const tools = markedTools(modules, {
    unknownGuards: notLoaded.filter(({ mayGuard }) => mayGuard).map(({ file }) => unknownGuard(basename(file))),
    decorated: new Map(written.map(({ file, decorated }) => [file, decorated])),
    hasRecord: (file, functionName) => earlier.some(({ entry }) => entry === entryOf(root, file, functionName)),
  });
  return { isMarked, outcomes: [...broken, ...tools] };
}

/** What becomes of the earlier records that no function has claimed. */
function sortUnclaimed(records: PythonRecord[], skipped: Skipped[], root: string, foundAny: boolean) {
  const byEntry = new Map(skipped.map((each) => [entryOf(root, each.file, each.functionName ?? ""), each]));
  const causeOf = ({ entry }: PythonRecord) => byEntry.get(entry) ?? byEntry.get(fileOf(entry));
  const kept = records.flatMap((record) => {
    if (!isPython(record)) return [record];
    const cause = causeOf(record);
    // An import that finds nothing may have been given the wrong folder.
    if (!cause) return foundAny ? [] : [record];
    // A record that was dropped would come back later without its approval or its bind.
    if (cause.earlierRecord === "dropped" && !hasGuard(record)) return [];
    return [cause.earlierRecord ? { ...record, enabled: false } : record];
  });
  const lostGuards = records.filter(isPython).filter((record) => {
    const [cause, isOff] = [causeOf(record), record.enabled === false];
    return cause ? cause.earlierRecord === "dropped" && hasGuard(record) && !isOff : hasGuard(record) || isOff;
  });
  return { kept, lostGuards: lostGuards.map(({ name }) => name) };
}

export async function importFunctions(files: string[], options: ImportOptions): Promise<Imported> {
  const { isMarked, outcomes } = await readFunctions(files, options);
  const found = outcomes.filter((each) => "schema" in each);
  const skipped = outcomes.filter((each) => "reason" in each);
  const records = options.earlier.map(withoutTyped);
  const skills = recordsOf(found, options.root, records);
  const others = records.filter(({ name }) => !skills.some((skill) => skill.name === name));
  const { kept, lostGuards } = sortUnclaimed(others, skipped, options.root, skills.length > 0);
  const undocumented = skills
    .filter(({ entry }, index) => !found[index]?.schema.description && !records.some((each) => each.entry === entry))
    .map(({ name }) => name);
  const notices = found.flatMap(({ schema: { tool } }, index) =>
    tool ? toolNotices(skills[index] as PythonRecord, tool) : [],
  );
  // Any new skill may be the guarded one under another name.
  const successors =
    lostGuards.length > 0 ? skills.filter(({ name }) => !records.some((each) => each.name === name)) : [];
  for (const skill of successors) {
    skill.enabled = false;
    notices.push(
      `${skill.name} is switched off: it may have taken the place of ${lostGuards.join(" or ")}, whose approval, bind or "enabled": false it lacks. Give it what it needs, then set "enabled": true.`,
    );
  }
  return { skills, kept, skipped, undocumented, isMarked, notices };
}
