import { DispatchError } from "../core/call/errors.ts";
import type { FairShare } from "../core/call/fair-share.ts";
import { WAITING_STATES } from "../core/call/job.ts";
import type { Database } from "../store/tables.ts";

/** For each new job's owner in turn, the refusal if too many jobs would be waiting. */
export async function capacityErrors(db: Database, owners: string[], shares: FairShare, limit: number) {
  const waiting = db
    .selectFrom("skills_jobs")
    .select(({ fn }) => fn.countAll().as("count"))
    .where("state", "in", ["queued", ...WAITING_STATES]);
  let taken = Number((await waiting.executeTakeFirstOrThrow()).count);
  if (!shares.isTight(taken + owners.length - 1, limit)) return [];

  const rows = await waiting.select("owner").where("owner", "in", owners).groupBy("owner").execute();
  const holdings = new Map(rows.map(({ owner, count }) => [owner, Number(count)]));
  return owners.map((owner) => {
    const held = holdings.get(owner) ?? 0;
    if (shares.isTight(taken, limit) && !shares.allows(owner, { held, taken, limit })) {
      const message = `${taken} jobs are waiting already, and ${held} of them are yours. Try again.`;
      return new DispatchError("OVERLOADED", message, { retryAfterSeconds: 5 });
    }
    holdings.set(owner, held + 1);
    taken++;
    return undefined;
  });
}
