import type { Expression, ExpressionBuilder, SqlBool, UpdateObject } from "kysely";
import { hasEnded } from "../core/job.ts";
import { kysely } from "../store/kysely.ts";
import type { JobRow, Tables } from "../store/tables.ts";

export type JobCondition = (builder: ExpressionBuilder<Tables, "skills_jobs">) => Expression<SqlBool>;
export type Assignments = UpdateObject<Tables, "skills_jobs">;

/** A change to one job, which holds only if the job is still as `expected`. */
export interface JobChange {
  expected: Pick<JobRow, "id" | "state"> & Partial<Pick<JobRow, "process" | "attempts">>;
  changes: Partial<JobRow>;
}

export function stamped(changes: Partial<JobRow>): Partial<JobRow> {
  const ends = changes.state !== undefined && hasEnded({ state: changes.state });
  return { ...changes, ...(ends && { input: null, request: null, expires_at: null }), updated_at: Date.now() };
}

export const lengthOf = (row: Partial<JobRow>): number =>
  Object.values(row).reduce<number>((sum, value) => sum + (typeof value === "string" ? value.length : 0), 0);

/** Most jobs of a group are expected to be alike, so each expectation is written once. */
export function asExpected(group: JobChange[]): JobCondition {
  const idsByExpectation = new Map<string, string[]>();
  for (const { id, state, process, attempts } of group.map(({ expected }) => expected)) {
    const expectation = JSON.stringify({ state, process, attempts });
    idsByExpectation.set(expectation, [...(idsByExpectation.get(expectation) ?? []), id]);
  }
  return (eb) =>
    eb.or([...idsByExpectation].map(([expectation, ids]) => eb("id", "in", ids).and(eb.and(JSON.parse(expectation)))));
}

/** One statement's assignments, which give each job of a group its own values. */
export function assignmentsFor(group: JobChange[]): Assignments {
  const { sql } = kysely();
  const columns = new Set(group.flatMap(({ changes }) => Object.keys(changes) as (keyof JobRow)[]));
  const assignment = (column: keyof JobRow) => {
    const first = group[0]?.changes[column];
    if (group.every(({ changes }) => changes[column] === first)) return first;
    const cases = group
      .filter(({ changes }) => changes[column] !== undefined)
      .map(({ expected, changes }) => sql`when ${expected.id} then ${changes[column]}`);
    return sql`case id ${sql.join(cases, sql` `)} else ${sql.ref(column)} end`;
  };
  return Object.fromEntries([...columns].map((column) => [column, assignment(column)]));
}
