import { type Caller, presentClaims } from "../core/call/origin.ts";
import { NOT_JSON } from "../core/registry/policy.ts";
import type { JsonObject } from "../util/json.ts";
import type { Strictness } from "./absence.ts";
import type { Inputs } from "./placeholder.ts";
import { namesReadBy, TemplateCompiler, type TemplateScope } from "./template-compiler.ts";

type Facts = Inputs & { args: JsonObject };

/** The `if` or the `by` of an approval. An expression that throws is undecided, so it fails closed. */
export function approvalRule(
  templates: TemplateCompiler,
  text: string | undefined,
  pointer: string,
  more?: TemplateScope,
) {
  const [holds, placeholders] = templates.collecting(() =>
    text ? templates.condition(text, pointer, more) : undefined,
  );
  /** An undefined among them means any argument. */
  const argumentsRead = placeholders.flatMap((placeholder) => namesReadBy(placeholder, "args"));
  const reads = (name: string) => argumentsRead.some((read) => read === undefined || read === name);
  /** Undefined if the rule cannot be decided. */
  async function verdict(inputs: Facts, strictness?: Strictness, hasStandIns?: boolean) {
    if (Object.entries(inputs.args).some(([name, value]) => value === NOT_JSON && reads(name))) return undefined;
    return holds?.(inputs, { strictness, hasStandIns }).catch(() => undefined);
  }
  async function admits(approver: Caller, facts: Facts, hasStandIns: boolean): Promise<boolean> {
    const inputs = { ...facts, approver: { ...approver, claims: presentClaims(approver.claims) } };
    return (await verdict(inputs, "all that could make it true", hasStandIns)) === true;
  }
  return { placeholders, argumentsRead, reads, verdict, admits };
}

export type ApprovalRule = ReturnType<typeof approvalRule>;

/** There are only as many as authors have written. */
const stored = new Map<string, ApprovalRule>();

/** A rule that a job has kept. It was checked when its skill was loaded. */
export function storedRule(text: string): ApprovalRule {
  if (!stored.has(text)) stored.set(text, approvalRule(new TemplateCompiler({}), text, ""));
  return stored.get(text) as ApprovalRule;
}
