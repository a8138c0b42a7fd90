import type { Handler } from "../core/skill.ts";
import { TemplateCompiler } from "../templates/template-compiler.ts";
import { once } from "../util/async.ts";
import { commandHandler } from "./command/command.ts";
import { httpHandler } from "./http/http.ts";
import type { Host, ManifestRunner, SkillRecord } from "./kind.ts";
import { stepsHandler } from "./steps/steps.ts";

function handlerOf(record: SkillRecord, templates: TemplateCompiler, host: Host): Handler {
  if (record.http) return httpHandler(record.http, templates, host);
  return record.command ? commandHandler(record.command, templates, host) : stepsHandler(record, templates, host);
}

/** A skill that is JSON alone. Compiling its templates is both its check and its loading. */
export function declaredRunner(record: SkillRecord, host: Host): ManifestRunner {
  const compiled = once(() => {
    const templates = new TemplateCompiler(record);
    return { handler: handlerOf(record, templates, host), findings: templates.findings };
  });
  return {
    pointer: record.http ? "/http" : record.command ? "/command" : "/steps",
    calls: record.steps?.map(({ skill }) => skill),
    inspect: () => compiled().findings,
    load: async () => compiled().handler,
  };
}
