import type { Inputs } from "../../templates/placeholder.ts";
import { isTrue } from "../../templates/template.ts";
import { TemplateCompiler } from "../../templates/template-compiler.ts";
import type { UpstreamResponse } from "./pages.ts";
import type { HttpSpec } from "./spec.ts";
import { RESPONSE } from "./spec.ts";

type ReplyInputs = Inputs & { response: UpstreamResponse };

/**
 * An HTML page, such as a gateway error or a login form, lacks the fields that `errorIf` reads, so it counts as a
 * failure.
 */
function compileCondition(errorIf: string, templates: TemplateCompiler) {
  const [holds, placeholders] = templates.collecting(() => templates.condition(errorIf, "/http/errorIf", RESPONSE));
  const paths = placeholders.flatMap(({ analysis }) => analysis.references.map(({ path }) => path));
  const readsFields = paths.some(([root, part, field]) => root === "response" && part === "body" && field);
  return async (inputs: ReplyInputs) => {
    const { body, headers } = inputs.response;
    const isWebPage = typeof body === "string" && /^text\/html/i.test(headers["content-type"] ?? "");
    return (readsFields && isWebPage) || isTrue(await holds(inputs));
  };
}

/** A connection's `errorIf` serves many skills, so it reads only the response. */
export function connectionErrorIf(errorIf: string) {
  const templates = new TemplateCompiler(RESPONSE);
  return { holds: compileCondition(errorIf, templates), findings: templates.findings };
}

/** Returns a predicate for whether a reply is a failure, by the skill's `errorIf` or its connection's. */
export function compileErrorIf({ errorIf }: HttpSpec, ofConnection: string | undefined, templates: TemplateCompiler) {
  const conditions = [
    ...(ofConnection && errorIf !== false ? [connectionErrorIf(ofConnection).holds] : []),
    ...(errorIf ? [compileCondition(errorIf, templates)] : []),
  ];
  if (conditions.length === 0) return undefined;
  return async (inputs: ReplyInputs) => (await Promise.all(conditions.map((holds) => holds(inputs)))).includes(true);
}
