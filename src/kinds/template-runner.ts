import type { Handler, Runner } from "../core/runner.ts";
import type { SkillFields } from "../core/types.ts";
import { knownTo, TemplateCompiler } from "../templates/template-compiler.ts";
import { once } from "../util/async.ts";

/** For a skill that is JSON alone. Compiling its templates is both its check and its loading. */
export function templateRunner(
  record: SkillFields,
  pointer: string,
  createHandler: (templates: TemplateCompiler) => Handler,
): Runner {
  const compiled = once(() => {
    const templates = new TemplateCompiler(knownTo(record));
    return { handler: createHandler(templates), findings: templates.findings };
  });
  return { pointer, inspect: () => compiled().findings, load: async () => compiled().handler };
}
