import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { packagePath } from "../util/package.ts";
import { SetupError } from "../util/setup-error.ts";
import { say, shortPath } from "./output.ts";

const MANIFEST = "registry/skills.json";
const COPIED = [
  "registry/skills.schema.json",
  "skills/currency_convert.ts",
  "skills/current_time.ts",
  "skills/text_stats.ts",
  "skills/types.generated.ts",
  ".env.example",
];

/** Starts a project from the starter skills. Never replaces a file. */
export function init(folder = "."): number {
  if (existsSync(join(folder, MANIFEST))) {
    throw new SetupError(`${shortPath(join(folder, MANIFEST))} exists already. Edit it, or name another folder.`);
  }
  const shipped = (path: string) => readFileSync(packagePath(path), "utf8");
  const files = new Map(COPIED.map((path) => [path, shipped(path)]));
  // The calculator needs a library that the new project has not installed, so it runs from this package.
  files.set(MANIFEST, shipped(MANIFEST).replace('"skills/calculator', '"skill-dispatcher/skills/calculator'));
  files.set(".gitignore", ".env\n.data\nnode_modules\n/workspace\n");
  for (const [name, text] of files) {
    const path = join(folder, name);
    const exists = existsSync(path);
    say(`${exists ? "kept   " : "created"} ${shortPath(path)}`);
    if (exists) continue;
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  say(`\nNext: ${folder === "." ? "" : `cd ${folder} && `}skill-dispatcher serve`);
  return 0;
}
