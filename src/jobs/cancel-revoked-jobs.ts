import type { AccessCheck } from "../access/rights.ts";
import { OPEN_STATES } from "../core/call/job.ts";
import { cancelAll } from "./cancel.ts";
import type { JobParts } from "./parts.ts";
import { admissionOf } from "./row.ts";

/**
 * Cancels the open jobs that a reload has taken their callers' right to. One that this process had no grounds for
 * `before` either is left alone: it may be for a client that only a newer replica knows.
 */
export async function cancelRevokedJobs({ store, table, rights, settings }: JobParts, before: AccessCheck) {
  if (!store.exists) return;
  await store.persist(async (db) => {
    const groups = await db
      .selectFrom("skills_jobs")
      .select(["owner", "manifest", "admission"])
      .distinct()
      .where("state", "in", OPEN_STATES)
      .where("manifest", "=", settings.manifestName)
      .execute();
    for (const group of groups) {
      // Its key may be gone only while .env is being written. Until it is back, its jobs do not start.
      if (rights.isLockedOut(group.owner)) continue;
      const admission = admissionOf(group);
      const objection = rights.denialReason(group.owner, admission);
      if (!objection || before(group.owner, admission)) continue;
      await cancelAll(table, (eb) => eb.and(group), objection);
    }
  });
}
