import type { Call } from "../core/call/call.ts";
import type { Caller } from "../core/call/origin.ts";
import type { Layer } from "../core/registry/layer.ts";
import type { ApprovalFacts } from "../core/registry/policy.ts";
import { approversDigest, innerApprovals } from "../core/registry/reach.ts";
import type { Skill } from "../core/registry/skill.ts";
import { upFrontApprovals } from "../core/registry/workflows.ts";
import { REDACTED, redacted, stringsUnder } from "../core/values/secrets.ts";
import type { Env } from "../settings/env.ts";
import type { Store } from "../store/store.ts";
import type { Database, JobRow } from "../store/tables.ts";
import { storedRule } from "../templates/approval-rule.ts";
import { envFor } from "../templates/template-compiler.ts";
import type { JsonObject } from "../util/json.ts";
import { readById } from "./read-by-id.ts";
import type { JobHead } from "./row.ts";
import { HEAD } from "./row.ts";
import type { JobTargets } from "./targets.ts";

interface CallFacts extends ApprovalFacts {
  /** The skill's own `if` had no need of approval, and only the skills that it calls have. */
  isWaived?: boolean;
  /** The skills that it calls are not approved with it, but as its steps come to them. */
  isOwnOnly?: boolean;
}

/** As it is stored with a job. */
type StoredFacts =
  | (CallFacts & {
      /** The digest of the rules that the call was made under. */
      rules: string;
      /** The skill that is to be approved, where that is a step's and not the job's own. */
      step?: { skill: string; layer: string };
    })
  /** For an `approval` step: its `by`, the variables that it may read, and the other values that it reads. */
  | { rule: { by: string; env: string[]; inputs: JsonObject; hasStandIns?: boolean } };

type Judged = JobHead & Pick<JobRow, "approval_facts">;
type ApproverCheck = (approver: Caller) => Promise<boolean>;

/** The jobs that have a `by`. */
export const selectApprovalFacts = (db: Database) =>
  db.selectFrom("skills_jobs").select(HEAD).select("approval_facts").where("approval_facts", "is not", null);

export function factsOf({ skill, args, bound, converted, origin, isWaived }: Call): CallFacts {
  const own = isWaived ? undefined : skill.policy?.by;
  const read = Object.fromEntries(Object.entries({ ...args, ...converted }).filter(([name]) => own?.reads(name)));
  const shown = redacted(read, skill.writeOnly, (text) => text) as JsonObject;
  // A bound value may hold a tenant beside its secret, and `bound` has a stand-in for the secret alone.
  for (const name of skill.policy?.secretArguments() ?? []) if (name in shown) shown[name] = bound?.[name] ?? REDACTED;
  return { caller: origin.caller, args: shown, isWaived, isOwnOnly: skill.code.steps && true };
}

/** What a job has to keep for its approvers. Null where no `by` applies, and approving is for admins. */
export function approvalFactsOf(call: Call): string | null {
  const { skill, layer, isWaived } = call;
  if ((isWaived || !skill.policy?.by) && !upFrontApprovals(skill, layer).some(({ policy }) => policy?.by)) return null;
  const step = call.step?.run && { skill: skill.id, layer: layer.id };
  return JSON.stringify({ ...factsOf(call), rules: approversDigest(skill, layer), step });
}

/** Nobody approves their own call under a `by`. */
function byAdmits({ policy, writeOnly }: Skill, approver: Caller, facts: ApprovalFacts) {
  if (!policy?.by) return approver.admin;
  const hasStandIns =
    stringsUnder(facts.args, writeOnly).length > 0 || policy.secretArguments().some((name) => name in facts.args);
  return approver.name !== facts.caller.name && policy.by.admits(approver, facts, hasStandIns);
}

/** Its arguments are not known yet, so it is judged by those that it binds. */
async function innerAdmits(skill: Skill, approver: Caller, { caller }: ApprovalFacts): Promise<boolean> {
  const { policy } = skill;
  if (!policy?.by) return approver.admin;
  const args = await policy.bind(caller).catch(() => undefined);
  return args !== undefined && !policy.by.readsSentArgs && byAdmits(skill, approver, { caller, args });
}

/** Whether the `by` of a skill, and of every skill that is approved with it, admits an approver. */
export async function admits(approver: Caller, skill: Skill, layer: Layer, facts: CallFacts): Promise<boolean> {
  if (skill.record.approval && !facts.isWaived && !(await byAdmits(skill, approver, facts))) return false;
  for (const inner of facts.isOwnOnly ? [] : innerApprovals(skill, layer))
    if (!(await innerAdmits(inner, approver, facts))) return false;
  return true;
}

/** Says who may approve a job. */
export class Approvers {
  readonly #factsOf;

  constructor(
    private readonly store: Store,
    private readonly targets: JobTargets,
    private readonly env: Env,
  ) {
    this.#factsOf = readById(store, selectApprovalFacts);
  }

  /** Undefined for a job that has no `by`. */
  async approverCheckFor(id: string): Promise<ApproverCheck | undefined> {
    const job = await this.#factsOf(id);
    return job && this.judge(job);
  }

  judge(job: Judged): ApproverCheck {
    return async (approver) => this.#judge(await this.store.cipher.decryptRow("skills_jobs", job))(approver);
  }

  #judge(job: Judged): ApproverCheck {
    const facts: StoredFacts = JSON.parse(job.approval_facts as string);
    if ("rule" in facts) {
      const { by, env, inputs, hasStandIns = true } = facts.rule;
      const all = { args: {}, ...inputs, env: envFor({ requires: { env } }, this.env) };
      return async (approver) => approver.name !== job.owner && storedRule(by).admits(approver, all, hasStandIns);
    }
    const target = facts.step ? this.targets.findStep(job, facts.step) : this.targets.find(job);
    return async (approver) => {
      // A step whose rules have changed asks again under the new ones, as soon as an admin tries to approve it.
      if (!target || approversDigest(target.skill, target.layer) !== facts.rules)
        return Boolean(facts.step) && approver.admin;
      return approver.name !== job.owner && admits(approver, target.skill, target.layer, facts);
    };
  }
}
