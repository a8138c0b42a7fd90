import { resolve } from "node:path";
import type { Probe } from "../llm/probes.ts";
import { locate, locateInMain } from "../manifest/manifest.ts";
import { ManifestError, type Problem } from "../manifest/problem.ts";
import { errorAt } from "../schema/finding.ts";
import type { Service } from "../service/service.ts";
import type { Json } from "../util/json.ts";
import { isFile } from "../util/sources.ts";
import { plural } from "../util/text.ts";
import { changesSince } from "./changes-since.ts";
import { type Output, printErr, problemLine, UsageError } from "./output.ts";
import { withoutSecrets } from "./print-manifest.ts";
import { type CommonOptions, withSession } from "./session.ts";

const probeLine = ({ name, state, message }: Probe) => `${name.padEnd(10)}  ${state.padEnd(7)}  ${message}`;

function printable({ catalog, secrets }: Service): Json {
  const { extends: _, ...merged } = Object(catalog.manifest.files[0]?.value);
  return withoutSecrets(merged, secrets.scrub);
}

export async function check(
  out: Output,
  options: CommonOptions & { against?: string; connect?: boolean; model?: boolean; strict?: boolean; print?: boolean },
): Promise<number> {
  if (options.against && !isFile(options.against))
    throw new UsageError(`There is no file ${options.against}. Give --against the older manifest.`);
  const report = (problems: Problem[], checked: string, model?: Probe[], manifest?: Json) => {
    const warnings = problems.filter(({ severity }) => severity !== "error").length;
    const errors = problems.length - warnings + (model?.filter(({ state }) => state === "failed").length ?? 0);
    const ok = errors === 0 && (!options.strict || problems.every(({ isOptional }) => isOptional));
    if (options.json) out.json({ ok, problems, model, manifest }, true);
    else {
      const print = options.print ? printErr : out.line;
      if (manifest) out.json(manifest);
      for (const line of [...problems.map(problemLine), ...(model ?? []).map(probeLine)]) print(line);
    }
    printErr(`${checked}: ${plural(errors, "error")}, ${plural(warnings, "warning")}.`);
    if (!ok && errors === 0) printErr("With --strict, a warning fails the check.");
    return ok ? 0 : 1;
  };
  return withSession({ ...options, thorough: true }, async ({ service, skills, signal }) => {
    const problems = await skills.check();
    const slots = service.catalog.skills;
    for (const { slot, definition } of slots) {
      const { code, loaded } = slot.latest;
      const findings = (await code.survey?.()) ?? [];
      if (options.connect && loaded) findings.push(...((await code.probe?.()) ?? []));
      for (const { message, ...rest } of findings)
        problems.push(locate(definition, { ...rest, message: service.secrets.scrub(message) }));
    }
    const outage = options.connect && (await service.store.whyUnreachable());
    if (outage) {
      const message = service.secrets.scrub(`SKILLS_DATABASE_URL cannot be reached: ${outage}`);
      problems.push(...locateInMain(service.catalog.manifest, [errorAt("", message)]));
    }
    const bucketFault = options.connect && (await service.files.whyUnreachable());
    if (bucketFault) problems.push(...locateInMain(service.catalog.manifest, [errorAt("", bucketFault)]));
    if (options.against) problems.push(...(await changesSince(resolve(options.against), service)));
    const model = options.model ? await (await import("../llm/probes.ts")).probeModel(service, signal) : undefined;
    const checked = plural(slots.filter(({ slot }) => !slot.latest.code.listing).length, "skill");
    return report(problems, checked, model, options.print ? printable(service) : undefined);
  }).catch((error) => {
    if (error instanceof ManifestError) return report(error.problems, "The manifest is malformed");
    throw error;
  });
}
