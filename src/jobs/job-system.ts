import type { Objection } from "../access/rights.ts";
import type { Log } from "../core/types.ts";
import { concurrencyStage } from "../pipeline/concurrency.ts";
import { Idempotency } from "../pipeline/idempotency.ts";
import type { Dispatch } from "../pipeline/pipeline.ts";
import { RateLimits } from "../pipeline/rate-limits.ts";
import { Store } from "../store/store.ts";
import { Withdrawals } from "../store/withdrawals.ts";
import { within } from "../util/async.ts";
import { cancelRevokedJobs } from "./cancel-revoked-jobs.ts";
import { JobEvents } from "./job-events.ts";
import { JobIntake } from "./job-intake.ts";
import type { JobParts, ServiceParts } from "./job-parts.ts";
import { JobQueue } from "./job-queue.ts";
import { JobReader } from "./job-reader.ts";
import { JobTable } from "./job-table.ts";
import { JobTargets } from "./job-targets.ts";
import { Jobs } from "./jobs.ts";
import { Upkeep } from "./upkeep.ts";

const FIRST_READ_MS = 3000;
const LAST_WRITES_MS = 3000;

/** Joins the features that need the database to dispatch. None of them opens it before it is used. */
export function createState(given: ServiceParts, dispatch: Dispatch, log: Log) {
  const { settings, registry, rights, shares } = given;
  const store = new Store(settings, log);
  const parts: JobParts = {
    ...given,
    store,
    table: new JobTable(store, settings.maxJobs, shares),
    reader: new JobReader(store),
    targets: new JobTargets(registry, rights, settings.manifestName),
  };
  const intake = new JobIntake(parts);
  // A repeat of a keyed call is answered first, so that it costs nothing of a rate limit.
  dispatch.stages.push(new Idempotency(parts), new RateLimits(store), intake, concurrencyStage(shares));
  const withdrawals = new Withdrawals(store, dispatch.canaries);
  let workers: { queue: JobQueue; upkeep: Upkeep } | undefined;

  return {
    store,
    jobs: new Jobs(parts),
    jobEvents: new JobEvents(parts),
    intake,
    cancelRevokedJobs: (before: Objection) => cancelRevokedJobs(parts, before),
    /** A database that is down must not keep the service from starting. Upkeep reads them again. */
    recallWithdrawals: () => within(FIRST_READ_MS, withdrawals.follow()).catch(() => {}),
    /** A process that will soon exit does not call this, and leaves its jobs to others. */
    runJobs(): void {
      const queue = new JobQueue(parts, dispatch);
      workers = { queue, upkeep: new Upkeep(parts, queue, withdrawals) };
      withdrawals.startSaving();
      workers.upkeep.start();
    },
    async close(): Promise<void> {
      await within(LAST_WRITES_MS, Promise.all([workers?.upkeep.stop(), workers?.queue.settled(), withdrawals.saved]));
      await store.close();
    },
  };
}
