import type { Inputs } from "../../templates/placeholder.ts";
import { isTrue } from "../../templates/template.ts";
import { TemplateCompiler } from "../../templates/template-compiler.ts";
import type { HttpSpec } from "./spec.ts";
import { RESPONSE } from "./spec.ts";

/** A connection's `errorIf` serves many skills, so it reads only the response. */
export function connectionErrorIf(errorIf: string) {
  const templates = new TemplateCompiler(RESPONSE);
  return { holds: templates.condition(errorIf, "/http/errorIf"), findings: templates.findings };
}

/** Gives what says whether a reply is a failure, by the skill's `errorIf` or its connection's. */
export function errorTest({ errorIf }: HttpSpec, ofConnection: string | undefined, templates: TemplateCompiler) {
  const conditions = [
    ...(ofConnection && errorIf !== false ? [connectionErrorIf(ofConnection).holds] : []),
    ...(errorIf ? [templates.condition(errorIf, "/http/errorIf", RESPONSE)] : []),
  ];
  if (conditions.length === 0) return undefined;
  return async (inputs: Inputs) => (await Promise.all(conditions.map((holds) => holds(inputs)))).some(isTrue);
}
