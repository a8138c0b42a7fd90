import { DispatchError } from "../core/call/errors.ts";
import type { Caller } from "../core/call/origin.ts";
import type { Policy } from "../core/registry/policy.ts";
import { REDACTED, type Secrets } from "../core/values/secrets.ts";
import type { SkillFields } from "../core/values/types.ts";
import { parameterNames } from "../schema/walk.ts";
import type { Env } from "../settings/env.ts";
import { secretsIn } from "../settings/secrets-in-env.ts";
import { once } from "../util/async.ts";
import type { Json, JsonObject } from "../util/json.ts";
import { pointerTo } from "../util/json.ts";
import { didYouMean } from "../util/text.ts";
import { callerInput } from "./absence.ts";
import { approvalRule } from "./approval-rule.ts";
import { joinValues, valuesOf } from "./template.ts";
import type { Render } from "./template-compiler.ts";
import { CALLER_FIELDS, envFor, namesReadBy, scopeOf, TemplateCompiler } from "./template-compiler.ts";

const isEmpty = (value: Json | undefined) =>
  value === undefined || value === null || value === "" || (Array.isArray(value) && value.length === 0);

/**
 * Unlike other templates, the whole value is absent if any part is: a filter without its tenant would match everything.
 */
function compileBoundValue(templates: TemplateCompiler, value: Json, pointer: string): Render {
  if (typeof value === "string") {
    const template = templates.text(value, pointer);
    if (/^\{?\s*(caller|claims|env)\./.test(value))
      templates.error(pointer, "This is text, the same for every caller. Put it in {{ }}.");
    return async (inputs) => {
      const values = await valuesOf(template, inputs);
      return values.some(isEmpty) ? undefined : joinValues(template, values);
    };
  }
  if (typeof value !== "object" || value === null) return async () => value;
  const keys = Object.keys(value);
  const members = Object.entries(value).map(([key, item]) =>
    compileBoundValue(templates, item, pointerTo(pointer, key)),
  );
  return async (inputs) => {
    const items = (await Promise.all(members.map((render) => render(inputs)))) as Json[];
    if (items.some((item) => item === undefined)) return undefined;
    return Array.isArray(value) ? items : Object.fromEntries(keys.map((key, index) => [key, items[index] as Json]));
  };
}

/** A typo in a bound name would leave the real argument for the model to choose. */
function checkBoundName(templates: TemplateCompiler, name: string, record: SkillFields): void {
  const { parameters = {}, bind = {}, hasOwnDefaults } = record;
  const declared = [...parameterNames(parameters)];
  const guess = declared.includes(name)
    ? ""
    : didYouMean(
        name,
        declared.filter((other) => !(other in bind)),
      );
  if (guess)
    templates.error(pointerTo("/bind", name), `"${name}" is not declared.${guess} If not, declare it in "parameters".`);
  // The skill's schema library would strip the argument, and the handler would run without its restriction.
  else if (hasOwnDefaults && !declared.includes(name))
    templates.error(pointerTo("/bind", name), `"${name}" is bound, and "parameters" lacks it. Add it to the schema.`);
}

function compile(record: SkillFields) {
  const { args: _, ...withoutArgs } = scopeOf(record);
  const binding = new TemplateCompiler(withoutArgs);
  const binders = Object.entries(record.bind ?? {}).map(([name, value]) => {
    checkBoundName(binding, name, record);
    const [render, placeholders] = binding.collecting(() =>
      compileBoundValue(binding, value, pointerTo("/bind", name)),
    );
    const reads = placeholders.flatMap(({ analysis }) => analysis.references.map(({ path }) => path.join(".")));
    const variables = placeholders
      .flatMap((placeholder) => namesReadBy(placeholder, "env"))
      .flatMap((variable) => variable ?? record.requires?.env ?? []);
    return { name, render, reads, variables };
  });
  const approval = typeof record.approval === "object" ? record.approval : {};
  const approving = new TemplateCompiler(scopeOf(record));
  const by = approvalRule(approving, approval.by, "/approval/by", { approver: CALLER_FIELDS });
  const needed = approvalRule(approving, approval.if, "/approval/if");
  const variables = binders.flatMap((binder) => binder.variables);
  return { binders, variables, by, needed, findings: [...binding.findings, ...approving.findings] };
}

/**
 * Undefined if the record has no `bind` or approval rule. An expression that throws counts as absent, so it fails
 * closed.
 */
export function policyOf(record: SkillFields, env: Env, secrets: Secrets): Policy | undefined {
  if (!record.bind && typeof record.approval !== "object") return undefined;
  const compiled = once(() => compile(record));
  const inputsOf = (caller: Caller) => ({ caller: callerInput(caller), env: envFor(record, env) });

  /** A short value, such as a tenant's name, may be the same as a password by chance. */
  function isSecret(variable: string): boolean {
    const value = env[variable];
    if (!value) return false;
    return (
      Boolean(env[`${variable}_FILE`]) ||
      secrets.inResults.includes(value) ||
      secretsIn({ [variable]: value }).length > 0
    );
  }

  const secretArguments = () =>
    compiled()
      .binders.filter(({ variables }) => variables.some(isSecret))
      .map(({ name }) => name);

  function plainVariables(): Record<string, string> {
    const plain = compiled().variables.filter((variable) => !isSecret(variable));
    return envFor({ requires: { env: plain } }, env);
  }

  async function bind(caller: Caller, variables?: Record<string, string>): Promise<JsonObject> {
    const inputs = inputsOf(caller);
    Object.assign(inputs.env, variables);
    const bound: JsonObject = {};
    for (const { name, render, reads } of compiled().binders) {
      const value = await Promise.resolve(render(inputs)).catch(() => undefined);
      if (value === undefined) {
        const message = `"${record.name}" needs ${[...new Set(reads)].join(" and ")}, which this caller does not have. Call it as one who does.`;
        throw new DispatchError("FORBIDDEN", message);
      }
      bound[name] = value;
    }
    return bound;
  }

  function bindMasked(caller: Caller): Promise<JsonObject> {
    const secret = compiled().variables.filter(isSecret);
    // A template may fail on a stand-in, as $number() does. The real value still tells two calls apart.
    return bind(caller, Object.fromEntries(secret.map((variable) => [variable, REDACTED]))).catch(() => bind(caller));
  }

  async function waives(caller: Caller, sent: JsonObject, converted: JsonObject): Promise<boolean> {
    const { needed } = compiled();
    if ((await needed.verdict({ ...inputsOf(caller), args: converted }, "all")) !== false) return false;
    return converted === sent || (await needed.verdict({ ...inputsOf(caller), args: sent })) !== true;
  }

  const by: Policy["by"] = {
    reads: (name) => compiled().by.reads(name),
    get readsSentArgs() {
      return compiled().by.argumentsRead.some((read) => read === undefined || !Object.hasOwn(record.bind ?? {}, read));
    },
    admits: (approver, { caller, args }, hasStandIns) =>
      compiled().by.admits(approver, { ...inputsOf(caller), args }, hasStandIns),
  };
  return {
    inspect: () => compiled().findings,
    bind,
    bindMasked,
    secretArguments,
    plainVariables,
    waives,
    by: typeof record.approval === "object" && record.approval.by ? by : undefined,
  };
}
