import type { Objection } from "../access/rights.ts";
import { OPEN_STATES, WAITING_STATES } from "../core/call/job.ts";
import type { JobParts } from "./parts.ts";
import { admissionOf, ending } from "./row.ts";

/**
 * Cancels the open jobs that a reload has taken their callers' right to. One that this process had no grounds for
 * `before` either is left alone: it may be for a client that only a newer replica knows.
 */
export async function cancelRevokedJobs({ store, table, rights, settings }: JobParts, before: Objection) {
  if (!store.exists) return;
  await store.persist(async (db) => {
    const groups = await db
      .selectFrom("skills_jobs")
      .select(["owner", "manifest", "layer", "skill", "admission"])
      .distinct()
      .where("state", "in", OPEN_STATES)
      .where("manifest", "=", settings.manifestName)
      .execute();
    for (const group of groups) {
      // Its key may be gone only while .env is being written. Until it is back, its jobs do not start.
      if (rights.isLockedOut(group.owner)) continue;
      // A job of database format 2 does not say what let it in.
      const likely = { isClient: true, called: { layer: group.layer, name: group.skill } };
      const admission = group.admission ? admissionOf(group) : likely;
      const objection = rights.objection(group.owner, admission);
      if (!objection || before(group.owner, admission)) continue;
      const act = { event: "cancelled", reason: objection } as const;
      await table.changeAll(
        (eb) => eb.and(group).and("state", "in", ["queued", ...WAITING_STATES]),
        ending("cancelled", "CANCELLED", `${objection} The job did not go on.`),
        act,
      );
      await table.changeAll(
        (eb) => eb.and({ ...group, state: "running", cancel_requested: 0 }),
        {
          cancel_requested: 1,
        },
        act,
      );
    }
  });
}
