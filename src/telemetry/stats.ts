// Sums the call log: which skills fail, are misused or are never used. Its memory does not grow with the log.

import type { LoggedCall } from "./call-log.ts";
import { Durations, type Quantiles } from "./durations.ts";
import { endsCall, isActionOutcome, isFailure } from "./outcomes.ts";
import { type Count, Tally } from "./tally.ts";

/** Beside the catalog's own. Callers choose the names of their saved skills. */
const MAX_OTHER_SKILLS = 1000;
const COMMONEST = 5;
const COMMONEST_UNKNOWN = 20;

export interface SkillStats {
  skill: string;
  /** Those that have ended. */
  calls: number;
  failures: number;
  /** The calls whose arguments had to be repaired. */
  repairs: number;
  durationMs?: Quantiles;
  lastAt?: string;
  /** The commonest of each. */
  errors: Count[];
  violations: Count[];
  repaired: Count[];
  /** The log has it, and the manifest does not. */
  isUnlisted?: true;
}

export interface Stats {
  /** The time of the oldest line that was counted. */
  from?: string;
  skills: SkillStats[];
  /** The commonest names that were called, and that no skill has. */
  unknown: Count[];
}

/** The items of a list have the same fault. */
const withoutIndexes = (text: string) => text.replace(/^\S+/, (path) => path.replace(/\/\d+(?=\/|$)/g, "/*"));

class SkillSums {
  calls = 0;
  failures = 0;
  repairs = 0;
  lastAt?: string;
  readonly durations = new Durations();
  readonly errors = new Tally();
  readonly violations = new Tally();
  readonly repaired = new Tally();

  add(call: LoggedCall): void {
    if (call.time > (this.lastAt ?? "")) this.lastAt = call.time;
    // A job's repairs are on its first line, and its outcome on its last.
    if (call.repairs) this.repairs++;
    for (const text of new Set(call.repairs?.map(({ path, message }) => withoutIndexes(`${path} ${message}`.trim()))))
      this.repaired.add(text);
    if (!endsCall(call)) return;
    this.calls++;
    if (!isActionOutcome(call)) this.durations.add(call.durationMs);
    if (!isFailure(call)) return;
    this.failures++;
    this.errors.add(call.outcome);
    if (call.outcome !== "INVALID_ARGS") return;
    // Each violation is a sentence that begins with its path.
    for (const text of new Set(call.error?.split(/(?<=[.?]) (?=\/)/).map(withoutIndexes))) this.violations.add(text);
  }

  describe(skill: string): SkillStats {
    const { calls, failures, repairs, lastAt } = this;
    return {
      skill,
      calls,
      failures,
      repairs,
      durationMs: this.durations.quantiles(),
      lastAt,
      errors: this.errors.commonest(COMMONEST),
      violations: this.violations.commonest(COMMONEST),
      repaired: this.repaired.commonest(COMMONEST),
    };
  }
}

const worstFirst = (a: SkillStats, b: SkillStats) =>
  b.failures - a.failures || b.repairs - a.repairs || b.calls - a.calls || a.skill.localeCompare(b.skill);

/** `names` are the catalog's skills, which are listed even if the log has none of their calls. */
export async function statsOf(
  blocks: AsyncIterable<Iterable<LoggedCall>>,
  names: ReadonlySet<string>,
  since = 0,
): Promise<Stats> {
  const sums = new Map([...names].map((name) => [name, new SkillSums()]));
  const unknown = new Tally();
  const earliest = new Date(since).toISOString();
  let from: string | undefined;
  for await (const block of blocks) {
    for (const call of block) {
      if (typeof call.skill !== "string" || call.time < earliest) continue;
      if (from === undefined || call.time < from) from = call.time;
      if (call.outcome === "UNKNOWN_TOOL" && !names.has(call.skill)) unknown.add(call.skill);
      else {
        const name = sums.has(call.skill) || sums.size < names.size + MAX_OTHER_SKILLS ? call.skill : "(others)";
        if (!sums.has(name)) sums.set(name, new SkillSums());
        sums.get(name)?.add(call);
      }
    }
  }
  const skills = [...sums].map(
    ([name, each]): SkillStats => ({
      ...each.describe(name),
      ...(!names.has(name) && { isUnlisted: true }),
    }),
  );
  return { from, skills: skills.sort(worstFirst), unknown: unknown.commonest(COMMONEST_UNKNOWN) };
}
