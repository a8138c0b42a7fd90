import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { jsonc } from "../manifest/json-syntax.ts";
import { packagePath } from "../util/package.ts";
import { SetupError } from "../util/setup-error.ts";
import { readTextFile } from "../util/text-file.ts";
import { printErr, shortPath } from "./output.ts";
import { types } from "./types.ts";

export const MANIFEST = "registry/skills.json";
const COPIED_SKILLS = ["currency_convert", "current_time", "text_stats"];
const IGNORED = ".env\n.data\nnode_modules\n/workspace\n";

const copied = (path: string): [string, string] => [path, readTextFile(packagePath(path))];

/** In a clone, the shipped manifest is also the one that its user edits, so only the starters are taken from it. */
function starterManifest(): string {
  const text = readTextFile(packagePath(MANIFEST));
  const { parseTree, findNodeAtLocation } = jsonc();
  const tree = parseTree(text);
  const records = ((tree && findNodeAtLocation(tree, ["skills"])?.children) ?? [])
    .filter((record) => [...COPIED_SKILLS, "calculator"].includes(findNodeAtLocation(record, ["name"])?.value))
    .map(({ offset, length }) => text.slice(offset, offset + length))
    // The calculator needs a library that the new project has not installed, so it runs from this package.
    .map((record) => record.replace('"skills/calculator', '"skill-dispatcher/skills/calculator'));
  return `{
  "$schema": "./skills.schema.json",
  "version": "1.0",
  "include": ["skill-dispatcher/registry/files.json", "skills/**/*.skill.ts"],
  "skills": [
    ${records.join(",\n    ")}
  ]
}
`;
}

export function requireNoProject(folder: string): void {
  if (existsSync(join(folder, MANIFEST)))
    throw new SetupError(`${shortPath(join(folder, MANIFEST))} exists already. Edit it, or name another folder.`);
}

/** Writes these files, and those that every project has. Never replaces one. */
export function writeProject(folder: string, own: [name: string, text: string][]): void {
  const files = [
    ...own,
    ...["registry/skills.schema.json", ".env.example"].map(copied),
    [".gitignore", IGNORED],
  ] as const;
  for (const [name, text] of files) {
    const path = join(folder, name);
    const exists = existsSync(path);
    printErr(`${exists ? "kept   " : "created"} ${shortPath(path)}`);
    if (exists) continue;
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
}

/** The command as it must be typed from the current folder. */
export const commandIn = (folder: string, command: string): string =>
  `${folder === "." ? "" : `cd ${folder} && `}npx skill-dispatcher ${command}`;

/** Starts a project from the starter skills. */
export async function init(folder = "."): Promise<number> {
  requireNoProject(folder);
  writeProject(folder, [[MANIFEST, starterManifest()], ...COPIED_SKILLS.map((name) => copied(`skills/${name}.ts`))]);
  if (!existsSync(join(folder, "skills/types.generated.ts")))
    await types({ registry: join(folder, MANIFEST), calls: true });
  printErr(`\nNext: ${commandIn(folder, "serve")}`);
  return 0;
}
