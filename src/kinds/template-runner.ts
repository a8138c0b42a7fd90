import type { Handler, Runner } from "../core/call/runner.ts";
import { parametersOf } from "../core/registry/skill.ts";
import type { SkillFields } from "../core/values/types.ts";
import { callerInput } from "../templates/absence.ts";
import { requireNeeds } from "../templates/needs.ts";
import { knownTo, TemplateCompiler } from "../templates/template-compiler.ts";
import { once } from "../util/async.ts";

/** For a skill that is JSON alone. Compiling its templates is both its check and its loading. Its handler reports its effects. */
export function templateRunner(
  record: SkillFields,
  pointer: string,
  createHandler: (templates: TemplateCompiler) => Handler,
): Runner {
  const compiled = once(() => {
    const templates = new TemplateCompiler(knownTo(record), parametersOf(record));
    return { handler: createHandler(templates), findings: templates.findings, needs: templates.needs };
  });
  return {
    pointer,
    reportsEffects: true,
    inspect: () => compiled().findings,
    load: async () => compiled().handler,
    admit(args, caller) {
      const { needs } = compiled();
      if (needs.length > 0) requireNeeds(needs, { args, caller: callerInput(caller) });
    },
  };
}
