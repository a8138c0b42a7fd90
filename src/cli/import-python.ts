import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import { pythonFilesIn } from "../importers/python/files.ts";
import { importFunctions, type PythonRecord } from "../importers/python/import.ts";
import { readSettings, rootOf } from "../settings/settings.ts";
import { SetupError } from "../util/setup-error.ts";
import { earlierSkills, type ImportTarget, writeImported } from "./imported-manifest.ts";
import { printErr, shortPath } from "./output.ts";

const NO_FUNCTION = "has no public function that can be imported.";
const NO_TOOL =
  'has no tool that can be imported. If a function makes its server, import a file that calls it, as in "mcp = create_server()". Any MCP server can also be mounted, under "mcpServers".';

export async function importPython(source: string, target: ImportTarget): Promise<number> {
  const earlier = earlierSkills<PythonRecord>(target, ["name"]);
  const written = rootOf(resolve(target.out));
  const root = existsSync(written) ? realpathSync(written) : written;
  const { files, skipped: skippedFiles, privateFiles } = pythonFilesIn(source);
  if (skippedFiles.length > 0) printErr(`Skipped as tests, scripts or private files: ${skippedFiles.join(", ")}.`);
  const { skills, kept, skipped, undocumented, isMarked, notices } = await importFunctions(files, {
    root,
    earlier,
    privateFiles,
    settings: readSettings({}),
  });
  if (isMarked) printErr(`${source} marks its tools, so only those are imported.`);
  for (const { file, functionName, reason } of skipped)
    printErr(`Skipped ${shortPath(file)}${functionName ? `:${functionName}` : ""}: ${reason}.`);
  if (skills.length === 0) {
    // An earlier import may have published a helper, which must go even so.
    const isServed = ({ enabled }: PythonRecord) => enabled !== false;
    if (kept.filter(isServed).length < earlier.filter(isServed).length)
      writeImported(target, earlier, { skills: kept });
    throw new SetupError(`${source} ${isMarked ? NO_TOOL : NO_FUNCTION}`);
  }
  for (const notice of notices) printErr(notice);
  for (const name of undocumented) printErr(`${name} has no docstring, so a model has only its name to go by.`);
  const keptNames = kept.map(({ name, enabled }) => (enabled === false ? `${name} (switched off)` : name));
  if (kept.length > 0) printErr(`Left as they were: ${keptNames.join(", ")}.`);
  writeImported(target, earlier, { skills: [...skills, ...kept] });
  return 0;
}
