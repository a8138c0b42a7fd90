import { DispatchError } from "../core/errors.ts";
import type { Caller } from "../core/origin.ts";
import type { Policy } from "../core/policy.ts";
import type { SkillFields } from "../core/types.ts";
import { parameterNames } from "../schema/walk.ts";
import type { Env } from "../settings/env.ts";
import { once } from "../util/async.ts";
import type { Json, JsonObject } from "../util/json.ts";
import { pointerTo } from "../util/json.ts";
import { didYouMean } from "../util/text.ts";
import { joinValues, valuesOf } from "./template.ts";
import type { Render } from "./template-compiler.ts";
import { CALLER_FIELDS, envFor, knownTo, TemplateCompiler } from "./template-compiler.ts";

const isAbsent = (value: Json | undefined) =>
  value === undefined || value === null || value === "" || (Array.isArray(value) && value.length === 0);

/** Two people who both have no organisation are not in the same one. */
const withoutEmptyClaims = (caller: Caller): Caller => ({
  ...caller,
  claims: Object.fromEntries(Object.entries(caller.claims ?? {}).filter(([, value]) => !isAbsent(value))),
});

/** Unlike other templates, it is absent as a whole if any part is: a filter that lost its tenant would match all. */
function wholeValue(templates: TemplateCompiler, value: Json, pointer: string): Render {
  if (typeof value === "string") {
    const template = templates.text(value, pointer);
    if (/^\{?\s*(caller|claims|env)\./.test(value))
      templates.error(pointer, "This is text, the same for every caller. Put it in {{ }}.");
    return async (inputs) => {
      const values = await valuesOf(template, inputs);
      return values.some(isAbsent) ? undefined : joinValues(values);
    };
  }
  if (typeof value !== "object" || value === null) return async () => value;
  const keys = Object.keys(value);
  const members = Object.entries(value).map(([key, item]) => wholeValue(templates, item, pointerTo(pointer, key)));
  return async (inputs) => {
    const items = (await Promise.all(members.map((render) => render(inputs)))) as Json[];
    if (items.some((item) => item === undefined)) return undefined;
    return Array.isArray(value) ? items : Object.fromEntries(keys.map((key, index) => [key, items[index] as Json]));
  };
}

/** A slip in a bound name would leave the real argument for the model to choose. */
function checkBoundName(templates: TemplateCompiler, name: string, { parameters = {}, bind = {} }: SkillFields): void {
  const declared = [...parameterNames(parameters)];
  const guess = declared.includes(name)
    ? ""
    : didYouMean(
        name,
        declared.filter((other) => !(other in bind)),
      );
  if (guess)
    templates.error(pointerTo("/bind", name), `"${name}" is not declared.${guess} If not, declare it in "parameters".`);
}

function compile(record: SkillFields) {
  const { args: _, ...withoutArgs } = knownTo(record);
  const binding = new TemplateCompiler(withoutArgs);
  const binders = Object.entries(record.bind ?? {}).map(([name, value]) => {
    checkBoundName(binding, name, record);
    return { name, render: wholeValue(binding, value, pointerTo("/bind", name)) };
  });
  const approval = typeof record.approval === "object" ? record.approval : {};
  const approving = new TemplateCompiler(knownTo(record));
  const by = approval.by && approving.condition(approval.by, "/approval/by", { approver: CALLER_FIELDS });
  const argsOfBy = approving.references.filter(({ root }) => root === "args" || root === "*").map(({ name }) => name);
  const needed = approval.if && approving.condition(approval.if, "/approval/if");
  return { binders, by, argsOfBy, needed, findings: [...binding.findings, ...approving.findings] };
}

/** Undefined for a record that has none. An expression that fails counts as absent, which is the safe side of each. */
export function policyOf(record: SkillFields, env: Env): Policy | undefined {
  if (!record.bind && typeof record.approval !== "object") return undefined;
  const compiled = once(() => compile(record));
  const evaluate = (render: Render | "" | undefined, inputs: object) =>
    render ? Promise.resolve(render({ ...inputs, env: envFor(record, env) })).catch(() => undefined) : undefined;

  async function bind(caller: Caller): Promise<JsonObject> {
    const bound: JsonObject = {};
    for (const { name, render } of compiled().binders) {
      const value = await evaluate(render, { caller });
      if (value === undefined)
        throw new DispatchError("FORBIDDEN", `"${record.name}" needs a claim that this caller does not have.`);
      bound[name] = value;
    }
    return bound;
  }

  const by: Policy["by"] = {
    reads: (name) => compiled().argsOfBy.some((read) => read === undefined || read === name),
    get readsSentArgs() {
      return compiled().argsOfBy.some((read) => read === undefined || !Object.hasOwn(record.bind ?? {}, read));
    },
    async admits(approver, { caller, args }) {
      const inputs = { args, caller: withoutEmptyClaims(caller), approver: withoutEmptyClaims(approver) };
      return (await evaluate(compiled().by, inputs)) === true;
    },
  };
  return {
    inspect: () => compiled().findings,
    bind,
    waives: async (facts) => (await evaluate(compiled().needed, facts)) === false,
    by: typeof record.approval === "object" && record.approval.by ? by : undefined,
  };
}
