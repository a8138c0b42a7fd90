import { OPEN_STATES } from "../core/call/job.ts";
import { fingerprintsOf } from "../core/registry/reach.ts";
import { paced } from "../util/async.ts";
import type { JobParts } from "./parts.ts";
import { HEAD, requestDigest } from "./row.ts";

/**
 * Gives the open jobs of database format 2 the digests that they lack, while their records are still as they were.
 * A migration cannot, since it has no manifest and older replicas go on writing such jobs.
 */
export async function completeOlderJobs({ store, table, targets }: JobParts): Promise<void> {
  const jobs = await store.run((db) =>
    db
      .selectFrom("skills_jobs")
      .select(HEAD)
      .where("behaviour", "is", null)
      .where("state", "in", OPEN_STATES)
      .execute(),
  );
  for await (const job of paced(jobs)) {
    const target = targets.find(job);
    const input = target?.isUnchanged && (await table.inputOf(job.id));
    if (!input) continue;
    const { behaviour } = fingerprintsOf(target.skill, target.layer);
    const request = job.state === "awaiting_approval" ? requestDigest({ ...job, behaviour }, input) : null;
    await store.run((db) =>
      db
        .updateTable("skills_jobs")
        .set({ behaviour, request })
        .where("id", "=", job.id)
        .where("state", "=", job.state)
        .execute(),
    );
  }
}
