import { resolve } from "node:path";
import { locate } from "../manifest/manifest.ts";
import { ManifestError, type Problem } from "../manifest/problem.ts";
import { isFile } from "../util/sources.ts";
import { plural } from "../util/text.ts";
import { changesSince } from "./changes-since.ts";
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
    const problems = await skills.check();
    const slots = service.catalog.skills;
    for (const { slot, definition } of slots) {
      const { code, loaded } = slot.latest;
      const findings = (await code.survey?.()) ?? [];
      if (options.connect && loaded) findings.push(...((await code.probe?.()) ?? []));
      for (const { message, ...rest } of findings)
        problems.push(locate(definition, { ...rest, message: service.secrets.scrub(message) }));
    }
    if (options.against) problems.push(...(await changesSince(resolve(options.against), service)));
    return report(problems, plural(slots.filter(({ slot }) => !slot.latest.code.listing).length, "skill"));
  }).catch((error) => {
    if (error instanceof ManifestError) return report(error.problems, "The manifest is malformed");
    throw error;
  });
}
