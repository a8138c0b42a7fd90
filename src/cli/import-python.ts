import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, relative, resolve } from "node:path";
import { globSync } from "tinyglobby";
import { withoutTyped } from "../core/registry/typed-key.ts";
import type { SkillFields } from "../core/values/types.ts";
import { type Described, describeModule, type Hinted } from "../kinds/entry/python/describe-module.ts";
import { readSettings, rootOf, type Settings } from "../settings/settings.ts";
import { defined } from "../util/json.ts";
import { mapParallel } from "../util/parallel.ts";
import { SetupError } from "../util/setup-error.ts";
import { legalName, messageOf, uniqueName } from "../util/text.ts";
import { earlierSkills, type ImportTarget, writeImported } from "./imported-manifest.ts";
import { say, shortPath } from "./output.ts";

type PythonRecord = SkillFields & { entry: string };

interface Found {
  file: string;
  functionName: string;
  hinted: Hinted;
}

const MAX_FILES = 1000;
const FOREIGN_FOLDERS = "**/{venv,node_modules,site-packages,__pycache__}/**";
const NOT_TOOLS = /(^|\/)(tests?\/|migrations\/|test_|conftest\.py|setup\.py|manage\.py|_(?!_init__\.py))|_test\.py$/;
const NOT_SKILLS: Record<string, string> = { main: "it starts a program", dispose: "it runs at shutdown" };

function filesIn(source: string): string[] {
  if (!existsSync(source)) throw new SetupError(`There is no file or folder ${source}.`);
  if (!statSync(source).isDirectory()) {
    if (source.endsWith(".py")) return [realpathSync(source)];
    throw new SetupError(`${source} is no Python file. Give a .py file, or a folder.`);
  }
  const names = globSync("**/*.py", { cwd: source, ignore: [FOREIGN_FOLDERS] }).sort();
  if (names.length > MAX_FILES)
    throw new SetupError(`${source} has over ${MAX_FILES} Python files. Give a smaller folder.`);
  const passedOver = names.filter((name) => NOT_TOOLS.test(name));
  if (passedOver.length > 0) say(`Skipped as tests, scripts or private files: ${passedOver.join(", ")}.`);
  return names.filter((name) => !passedOver.includes(name)).map((name) => realpathSync(resolve(source, name)));
}

const entryOf = (root: string, file: string, functionName: string) =>
  `${relative(root, file).replaceAll("\\", "/")}:${functionName}`;

/** `unread` gets the entry of each function that could not be read, and of each such module with no function. */
async function functionsIn(file: string, root: string, settings: Settings, unread: Set<string>): Promise<Found[]> {
  const functions = await describeModule(file, existsSync(root) ? root : settings.paths.root, settings).catch(
    (error) => {
      say(`Skipped ${shortPath(file)}: it does not load. ${messageOf(error)}`);
      unread.add(entryOf(root, file, ""));
      return new Map<string, Described>();
    },
  );
  return [...functions].flatMap(([functionName, described]) => {
    if (!described.isPublic) return [];
    const reason =
      "unusable" in described ? described.unusable : (described.unconverted[0] ?? NOT_SKILLS[functionName]);
    if (typeof reason !== "string") return { file, functionName, hinted: described as Hinted };
    say(`Skipped ${shortPath(file)}:${functionName}: ${reason}.`);
    unread.add(entryOf(root, file, functionName));
    return [];
  });
}

const moduleName = (file: string) =>
  basename(file) === "__init__.py" ? basename(dirname(file)) : basename(file, ".py");

/** A skill that is imported again keeps its name, and the fields that were added by hand. */
function recordsOf(found: Found[], root: string, earlier: PythonRecord[]): PythonRecord[] {
  const taken = new Set(earlier.map(({ name }) => name));
  return found.map(({ file, functionName, hinted: { description, parameters, returns } }) => {
    const entry = entryOf(root, file, functionName);
    const before = earlier.find((record) => record.entry === entry);
    const hasNamesake = found.some((other) => other.functionName === functionName && other.file !== file);
    const wanted = hasNamesake ? `${moduleName(file)}_${functionName}` : functionName;
    const name = before?.name ?? uniqueName(legalName(wanted), taken);
    if (!description && !before) say(`${name} has no docstring, so a model has only its name to go by.`);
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

export async function importPython(source: string, target: ImportTarget): Promise<number> {
  const earlier = earlierSkills<PythonRecord>(target, ["name"]).map(withoutTyped);
  const written = rootOf(resolve(target.out));
  const root = existsSync(written) ? realpathSync(written) : written;
  const settings = readSettings({});
  const files = filesIn(source);
  const unread = new Set<string>();
  const found = (await mapParallel(files, 4, (file) => functionsIn(file, root, settings, unread))).flat();
  if (found.length === 0) throw new SetupError(`${source} has no public function that can be imported.`);
  // A record that was dropped would come back later without its approval or its bind.
  const kept = earlier.filter(
    ({ entry }) => !entry?.includes(".py:") || unread.has(entry) || unread.has(entry.replace(/[^:]*$/, "")),
  );
  if (kept.length > 0) say(`Left as they were: ${kept.map(({ name }) => name).join(", ")}.`);
  writeImported(target, earlier, { skills: [...recordsOf(found, root, earlier), ...kept] });
  return 0;
}
