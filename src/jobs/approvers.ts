import type { Call } from "../core/call/call.ts";
import type { Caller } from "../core/call/origin.ts";
import type { ApprovalFacts } from "../core/registry/policy.ts";
import { approversDigest, innerApprovals } from "../core/registry/reach.ts";
import type { Skill } from "../core/registry/skill.ts";
import { redacted } from "../core/values/secrets.ts";
import type { Store } from "../store/store.ts";
import type { Database, JobRow } from "../store/tables.ts";
import type { JobHead } from "./row.ts";
import { HEAD } from "./row.ts";
import type { JobTargets } from "./targets.ts";

/** As it is stored with a job. */
interface StoredFacts extends ApprovalFacts {
  /** The skill's own `if` had no need of approval, and only the skills that it calls have. */
  isWaived?: boolean;
  /** The digest of the rules that the call was made under. */
  rules: string;
}

type Judged = JobHead & Pick<JobRow, "approval_facts">;

/** The jobs that have a `by`. */
export const selectApprovalFacts = (db: Database) =>
  db.selectFrom("skills_jobs").select(HEAD).select("approval_facts").where("approval_facts", "is not", null);

/** What a job has to keep for its approvers. Null where no `by` applies, and approving is for admins. */
export function approvalFactsOf({ skill, layer, args, converted, origin, isWaived }: Call): string | null {
  const own = isWaived ? undefined : skill.policy?.by;
  if (!own && !innerApprovals(skill, layer).some(({ policy }) => policy?.by)) return null;
  const read = Object.fromEntries(Object.entries({ ...args, ...converted }).filter(([name]) => own?.reads(name)));
  const facts = {
    caller: origin.caller,
    args: redacted(read, skill.writeOnly, (text) => text),
    isWaived,
    rules: approversDigest(skill, layer),
  };
  return JSON.stringify(facts);
}

/** Its arguments are not known yet, so it is judged by those that it binds. */
async function innerAdmits({ policy }: Skill, approver: Caller, { caller }: ApprovalFacts): Promise<boolean> {
  if (!policy?.by) return approver.admin;
  const args = await policy.bind(caller).catch(() => undefined);
  return args !== undefined && !policy.by.readsSentArgs && policy.by.admits(approver, { caller, args });
}

/** Says whom the `by` of a job's skill, and of every skill that it may call, admits. */
export class Approvers {
  constructor(
    private readonly store: Store,
    private readonly targets: JobTargets,
  ) {}

  /** Undefined for a job that has no `by`. */
  async approverCheckFor(id: string): Promise<((approver: Caller) => Promise<boolean>) | undefined> {
    const job = await this.store.run((db) => selectApprovalFacts(db).where("id", "=", id).executeTakeFirst());
    return job && this.judge(job);
  }

  judge(job: Judged): (approver: Caller) => Promise<boolean> {
    const { isWaived, rules, ...facts }: StoredFacts = JSON.parse(job.approval_facts as string);
    const target = this.targets.find(job);
    return async (approver) => {
      if (!target || approversDigest(target.skill, target.layer) !== rules || approver.name === job.owner) return false;
      const { skill, layer } = target;
      const isOwnToo = skill.record.approval && !isWaived;
      if (isOwnToo && !((await skill.policy?.by?.admits(approver, facts)) ?? approver.admin)) return false;
      for (const inner of innerApprovals(skill, layer)) if (!(await innerAdmits(inner, approver, facts))) return false;
      return true;
    };
  }
}
