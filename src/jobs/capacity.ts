import { DispatchError } from "../core/call/errors.ts";
import type { FairShare } from "../core/call/fair-share.ts";
import { WAITING_STATES } from "../core/call/job.ts";
import type { Database } from "../store/tables.ts";

/** Counting takes longer the more jobs wait, so a count is reused until all replicas together could have reached the limit. */
const [MOST_JOBS_PER_MS, MIN_MARGIN] = [20, 2000];

/** Holds the jobs that are queued or waiting to their limit. */
export class Capacity {
  #estimate = { taken: 0, countedAt: -Infinity };

  constructor(
    private readonly shares: FairShare,
    private readonly limit: number,
    private readonly manifest: string,
  ) {}

  /** For each new job's owner in turn, the error if there would be too many. */
  async errorsFor(db: Database, owners: string[]): Promise<(DispatchError | undefined)[]> {
    const { shares, limit } = this;
    this.#estimate.taken += owners.length;
    const margin = Math.max(MIN_MARGIN, (performance.now() - this.#estimate.countedAt) * MOST_JOBS_PER_MS);
    if (this.#estimate.taken + margin < limit && !shares.isTight(this.#estimate.taken + margin, limit)) return [];

    const waiting = db
      .selectFrom("skills_jobs")
      .select(({ fn }) => fn.countAll().as("count"))
      .where("manifest", "=", this.manifest)
      .where("state", "in", ["queued", ...WAITING_STATES]);
    let taken = Number((await waiting.executeTakeFirstOrThrow()).count);
    this.#estimate = { taken: taken + owners.length, countedAt: performance.now() };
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
}
