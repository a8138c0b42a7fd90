import { ManifestError } from "../manifest/live-manifest.ts";
import type { Problem } from "../manifest/manifest-file.ts";
import { plural } from "../util/text.ts";
import { type Output, problemLine, say } from "./output.ts";
import { type CommonOptions, withSession } from "./session.ts";

export async function check(out: Output, options: CommonOptions): Promise<number> {
  const report = (problems: Problem[], checked: string) => {
    const errors = problems.filter(({ severity }) => severity === "error").length;
    if (options.json) out.json({ ok: errors === 0, problems }, true);
    else for (const problem of problems) out.line(problemLine(problem));
    say(`${checked}: ${plural(errors, "error")}, ${plural(problems.length - errors, "warning")}.`);
    return errors > 0 ? 1 : 0;
  };
  return withSession(
    options,
    async ({ service, skills }) => report(await skills.check(), plural(service.manifest.catalog.slots.length, "skill")),
    { thorough: true },
  ).catch((error) => {
    if (error instanceof ManifestError) return report(error.problems, "The manifest is malformed");
    throw error;
  });
}
