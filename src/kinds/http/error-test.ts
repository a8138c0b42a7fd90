import type { Inputs } from "../../templates/placeholder.ts";
import { isTrue } from "../../templates/template.ts";
import { TemplateCompiler } from "../../templates/template-compiler.ts";
import type { UpstreamResponse } from "./pages.ts";
import type { HttpSpec } from "./spec.ts";
import { RESPONSE } from "./spec.ts";

type ReplyInputs = Inputs & { response: UpstreamResponse };

/** A web page, such as a gateway's notice or a sign-in form, has none of the fields that would tell of an error. */
function failureTest(errorIf: string, templates: TemplateCompiler) {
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
  return { holds: failureTest(errorIf, templates), findings: templates.findings };
}

/** Gives what says whether a reply is a failure, by the skill's `errorIf` or its connection's. */
export function errorTest({ errorIf }: HttpSpec, ofConnection: string | undefined, templates: TemplateCompiler) {
  const conditions = [
    ...(ofConnection && errorIf !== false ? [connectionErrorIf(ofConnection).holds] : []),
    ...(errorIf ? [failureTest(errorIf, templates)] : []),
  ];
  if (conditions.length === 0) return undefined;
  return async (inputs: ReplyInputs) => (await Promise.all(conditions.map((holds) => holds(inputs)))).includes(true);
}
