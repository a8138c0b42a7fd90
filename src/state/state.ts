import { concurrencyStage } from "../core/concurrency.ts";
import type { Dispatch } from "../core/dispatch.ts";
import type { Log } from "../core/types.ts";
import { within } from "../util/async.ts";
import { Idempotency } from "./idempotency.ts";
import { JobIntake } from "./job-intake.ts";
import type { JobParts } from "./job-parts.ts";
import { JobRunner } from "./job-runner.ts";
import { JobTable } from "./job-table.ts";
import { Jobs } from "./jobs.ts";
import { RateLimits } from "./rate-limits.ts";
import { Store } from "./store.ts";
import { Upkeep } from "./upkeep.ts";
import { Withdrawals } from "./withdrawals.ts";

const FIRST_READ_MS = 3000;
const LAST_WRITES_MS = 3000;

/** Joins the features that need the database to dispatch. None of them opens it before it is used. */
export function createState(given: Pick<JobParts, "registry" | "settings" | "secrets">, dispatch: Dispatch, log: Log) {
  const store = new Store(given.settings, log);
  const parts = { ...given, store, table: new JobTable(store, given.settings.maxJobs) };
  const intake = new JobIntake(parts);
  const jobs = new Jobs(parts, intake);
  // A repeat of a keyed call is answered first, so that it costs nothing of a rate limit.
  dispatch.stages.push(new Idempotency(parts), new RateLimits(store), intake, concurrencyStage());
  const withdrawals = new Withdrawals(store, dispatch.canaries);
  let workers: { runner: JobRunner; upkeep: Upkeep } | undefined;

  return {
    store,
    jobs,
    intake,
    /** A database that is down must not keep the service from starting. Upkeep reads them again. */
    recallWithdrawals: () => within(FIRST_READ_MS, withdrawals.follow()).catch(() => {}),
    /** A process that will soon exit does not call this, and leaves its jobs to others. */
    runJobs(): void {
      const runner = new JobRunner(parts, intake, dispatch);
      workers = { runner, upkeep: new Upkeep(parts, runner, withdrawals) };
      withdrawals.startSaving();
      workers.upkeep.start();
    },
    async close(): Promise<void> {
      await within(LAST_WRITES_MS, Promise.all([workers?.upkeep.stop(), workers?.runner.settled(), withdrawals.saved]));
      await store.close();
    },
  };
}
