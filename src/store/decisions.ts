import { randomUUID } from "node:crypto";
import type { Decision } from "../core/call/job.ts";
import { digest } from "../util/text.ts";
import { BATCH_ROWS } from "./batches.ts";
import type { Database, JobRow } from "./tables.ts";

type Decided = Pick<JobRow, "id" | "decision">;

/** A name may hold a NUL, which PostgreSQL refuses. */
export const deciderId = (name: string): string => digest(name);

/** Copies the `decision` of each job, which a workflow's next step overwrites, with what the job had asked. */
export async function keepDecisions(db: Database, jobs: Decided[]): Promise<void> {
  if (jobs.length === 0) return;
  const rows = jobs.map(({ id, decision }) => {
    const { by, at }: Decision = JSON.parse(`${decision}`);
    return {
      id: randomUUID(),
      job_id: id,
      decider: deciderId(by),
      decision: `${decision}`,
      asked: db.selectFrom("skills_jobs").select("waits_at").where("id", "=", id),
      created_at: Date.parse(at),
    };
  });
  await db.insertInto("skills_decisions").values(rows).execute();
}

/** For the migration that adds the table. */
export async function keepEarlierDecisions(db: Database): Promise<void> {
  const decided = db.selectFrom("skills_jobs").select(["id", "decision"]).where("decision", "is not", null);
  for (let after: string | undefined = ""; after !== undefined; ) {
    const jobs: Decided[] = await decided.where("id", ">", after).orderBy("id").limit(BATCH_ROWS).execute();
    await keepDecisions(db, jobs);
    after = jobs.at(-1)?.id;
  }
  // A job's `waits_at` may be that of a later step than the one that was decided.
  await db.updateTable("skills_decisions").set({ asked: null }).execute();
}
