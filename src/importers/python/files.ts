import { existsSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { globSync } from "tinyglobby";
import { SetupError } from "../../util/setup-error.ts";

const MAX_FILES = 1000;
const FOREIGN_FOLDERS = "**/{venv,node_modules,site-packages,__pycache__}/**";
const NOT_TOOLS = /(^|\/)(tests?\/|migrations\/|test_|conftest\.py|setup\.py|manage\.py|_(?!_init__\.py))|_test\.py$/;
const PRIVATE = /^(?!(.*\/)?tests?\/)(.*\/)?_(?!_init__\.py)/;

/** The real paths of the modules to import from a file or a folder, and the names of those that are passed over. */
export function pythonFilesIn(source: string): { files: string[]; skipped: string[]; privateFiles: string[] } {
  if (!existsSync(source)) throw new SetupError(`There is no file or folder ${source}.`);
  if (!statSync(source).isDirectory()) {
    if (source.endsWith(".py")) return { files: [realpathSync(source)], skipped: [], privateFiles: [] };
    throw new SetupError(`${source} is no Python file. Give a .py file, or a folder.`);
  }
  const names = globSync("**/*.py", { cwd: source, ignore: [FOREIGN_FOLDERS] }).sort();
  if (names.length > MAX_FILES)
    throw new SetupError(`${source} has over ${MAX_FILES} Python files. Give a smaller folder.`);
  return {
    files: names.filter((name) => !NOT_TOOLS.test(name)).map((name) => realpathSync(resolve(source, name))),
    skipped: names.filter((name) => NOT_TOOLS.test(name)),
    privateFiles: names.filter((name) => PRIVATE.test(name)).map((name) => resolve(source, name)),
  };
}
