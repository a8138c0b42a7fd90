import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { namesOf } from "../core/registry/layer.ts";
import { schemaErrorsOf } from "../core/registry/skill.ts";
import { type Definition, locate, type Manifest } from "../manifest/manifest.ts";
import { isPattern } from "../manifest/overrides.ts";
import { sourcePrefixes } from "../manifest/read-manifest.ts";
import { isPython, resolveEntry } from "../modules/resolve-entry.ts";
import { packagePath } from "../util/package.ts";
import type { MountedNames } from "./call-types.ts";
import { generateTypes } from "./generate-types.ts";
import { printErr, problemLine, shortPath } from "./output.ts";
import { type CommonOptions, withSession } from "./session.ts";

const PYTHON_STUBS = "skill_dispatcher.pyi";

const runsPython = ({ record, root }: Definition) =>
  "entry" in record && typeof record.entry === "string" && isPython(resolveEntry(record.entry, root));

const mountedNames = async ({ files: [main], overrides, overridesForSources }: Manifest): Promise<MountedNames> => ({
  prefixes: await sourcePrefixes(Object(main?.value)),
  names: overridesForSources
    .filter((key) => !isPattern(key))
    .flatMap((name) => namesOf(overrides.applyTo({ name, description: "" }))),
});

async function isCurrent(file: string, text: string): Promise<boolean> {
  const isSame = (await readFile(file, "utf8").catch(() => "")).replaceAll("\r\n", "\n").trim() === text.trim();
  printErr(`${shortPath(file)} is ${isSame ? "up to date." : 'stale. Run "skill-dispatcher types".'}`);
  return isSame;
}

async function write(file: string, text: string): Promise<boolean> {
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, text);
  printErr(`Wrote ${shortPath(file)}`);
  return true;
}

export const types = (options: CommonOptions & { out?: string; check?: boolean; calls: boolean }) =>
  withSession(options, async ({ service }) => {
    const { root } = service.settings.paths;
    // Disabled and left-out skills count too, so that the file does not depend on the machine that made it.
    const { manifest } = service.catalog;
    const all = manifest.definitions;
    const definitions = all.filter(({ inPackage }) => !inPackage);
    const problems = definitions.flatMap((definition) =>
      schemaErrorsOf(definition.record).map((finding) => locate(definition, finding)),
    );
    for (const problem of problems) printErr(problemLine(problem));
    if (problems.length > 0) return 1;
    const calls = options.calls ? { mounted: await mountedNames(manifest) } : undefined;
    const sound = all.filter(({ record }) => schemaErrorsOf(record).length === 0);
    const files = new Map([
      [options.out ?? join(root, "skills", "types.generated.ts"), await generateTypes(sound, calls)],
    ]);
    if (definitions.some(runsPython))
      files.set(join(root, PYTHON_STUBS), await readFile(packagePath(`dist/python/${PYTHON_STUBS}`), "utf8"));
    const outcomes = await Promise.all(
      [...files].map(([file, text]) => (options.check ? isCurrent : write)(file, text)),
    );
    return outcomes.every(Boolean) ? 0 : 1;
  });
