import { resolve } from "node:path";
import { breakingChanges } from "../catalog/breaking-changes.ts";
import { locate } from "../manifest/manifest.ts";
import { ManifestError, type Problem } from "../manifest/problem.ts";
import { readManifest } from "../manifest/read-manifest.ts";
import { isFile } from "../util/sources.ts";
import { plural } from "../util/text.ts";
import { type Output, problemLine, say, UsageError } from "./output.ts";
import { type CommonOptions, withSession } from "./session.ts";

export async function check(
  out: Output,
  options: CommonOptions & { against?: string; connect?: boolean },
): Promise<number> {
  if (options.against && !isFile(options.against))
    throw new UsageError(`There is no file ${options.against}. Give --against the older manifest.`);
  const report = (problems: Problem[], checked: string) => {
    const errors = problems.filter(({ severity }) => severity === "error").length;
    if (options.json) out.json({ ok: errors === 0, problems }, true);
    else for (const problem of problems) out.line(problemLine(problem));
    say(`${checked}: ${plural(errors, "error")}, ${plural(problems.length - errors, "warning")}.`);
    return errors > 0 ? 1 : 0;
  };
  return withSession({ ...options, thorough: true }, async ({ service, skills }) => {
    const { manifest, skills: slots } = service.catalog;
    const problems = await skills.check();
    for (const { slot, definition } of options.connect ? slots : []) {
      const findings = (slot.latest.loaded && (await slot.latest.code.probe?.())) || [];
      for (const { message, ...rest } of findings)
        problems.push(locate(definition, { ...rest, message: service.secrets.scrub(message) }));
    }
    if (options.against) {
      const older = await readManifest(resolve(options.against), service.reloader.skillFiles);
      problems.push(...(older.errors.length > 0 ? older.errors : breakingChanges(older, manifest)));
    }
    return report(problems, plural(slots.length, "skill"));
  }).catch((error) => {
    if (error instanceof ManifestError) return report(error.problems, "The manifest is malformed");
    throw error;
  });
}
