import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { schemaErrorsOf } from "../core/skill.ts";
import { locate } from "../manifest/manifest.ts";
import { generateTypes } from "./generate-types.ts";
import { problemLine, say, shortPath } from "./output.ts";
import { type CommonOptions, withSession } from "./session.ts";

export const types = (options: CommonOptions & { out?: string; check?: boolean }) =>
  withSession(options, async ({ service }) => {
    const file = options.out ?? join(service.settings.paths.root, "skills", "types.generated.ts");
    // Disabled and left-out skills count too, so that the file does not depend on the machine that made it.
    // A package has types of its own.
    const definitions = service.catalog.manifest.definitions.filter(({ inPackage }) => !inPackage);
    const problems = definitions.flatMap((definition) =>
      schemaErrorsOf(definition.record).map((finding) => locate(definition, finding)),
    );
    for (const problem of problems) say(problemLine(problem));
    if (problems.length > 0) return 1;
    const text = await generateTypes(definitions.map(({ record }) => record));
    if (options.check) {
      const isCurrent = (await readFile(file, "utf8").catch(() => "")).replaceAll("\r\n", "\n").trim() === text.trim();
      say(`${shortPath(file)} is ${isCurrent ? "up to date." : 'stale. Run "skill-dispatcher types".'}`);
      return isCurrent ? 0 : 1;
    }
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, text);
    say(`Wrote ${shortPath(file)}`);
    return 0;
  });
