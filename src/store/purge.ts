import { hasEnded, JOB_STATES } from "../core/call/job.ts";
import { BATCH_ROWS, bytesOf, inBatches } from "./batches.ts";
import { kysely } from "./kysely.ts";
import type { Store } from "./store.ts";
import { KEPT_MS } from "./stored-results.ts";

/** How long a signal is kept for a job that has yet to wait for it. */
export const SIGNAL_LIFE_MS = 24 * 3_600_000;

/** How long a user has to come back from a provider. */
export const AUTHORIZATION_LIFE_MS = 15 * 60_000;

/** A call that has not become a job by then has ended. */
const LONGEST_CALL_MS = 24 * 3_600_000;

const ENDED_STATES = JOB_STATES.filter((state) => hasEnded({ state }));

/** For each table, the size of a row, what else than its age lets it go, and its age limit if it has its own. */
function rulesFor(oldest: number) {
  const { sql } = kysely();
  const hasNoJob = sql`not exists (select 1 from skills_jobs where skills_jobs.id = call_id)`;
  return [
    // Only the state and the time of creation have an index. With both, it passes over jobs that wait for months.
    [
      "skills_jobs",
      sql<number>`${bytesOf("shown_args", "result")} + (select coalesce(sum(${bytesOf("entry", "shown_call", "result")}), 0) from skills_steps where job_id = skills_jobs.id)`,
      sql`created_at < ${oldest} and state in (${sql.join(ENDED_STATES)})`,
    ],
    ["skills_keys", bytesOf("outcome"), hasNoJob],
    ["skills_file_uses", sql<number>`0`, hasNoJob, Date.now() - LONGEST_CALL_MS],
    [
      "skills_signals",
      bytesOf("body"),
      sql`id not in (select signal_id from skills_jobs where state in ('queued', 'running') and signal_id is not null)`,
      Date.now() - SIGNAL_LIFE_MS,
    ],
    ["skills_deliveries", bytesOf("body"), sql`true`],
    ["skills_threads", sql<number>`0`, sql`true`],
    ["skills_triggers", sql<number>`0`, sql`schedule is null`],
    ["skills_embeddings", bytesOf("vector"), sql`true`],
    ["skills_authorizations", sql<number>`0`, sql`true`, Date.now() - AUTHORIZATION_LIFE_MS],
    ["skills_results", bytesOf("json"), sql`true`, Date.now() - KEPT_MS],
  ] as const;
}

/** Removes what was last changed before `oldest`. */
export async function purge(store: Store, oldest: number): Promise<void> {
  for (const [table, bytes, rule, limit = oldest] of rulesFor(oldest)) {
    const mayGo = kysely().sql<boolean>`updated_at < ${limit} and ${rule}`;
    await inBatches(
      () =>
        store.run((db) =>
          db
            .selectFrom(table)
            .select(["id", bytes.as("bytes")])
            .where(mayGo)
            .limit(BATCH_ROWS)
            .execute(),
        ),
      (ids) => store.run((db) => db.deleteFrom(table).where("id", "in", ids).where(mayGo).execute()),
    );
  }
}
