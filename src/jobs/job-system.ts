import type { Withdrawals } from "../store/withdrawals.ts";
import { JobEvents } from "./job-events.ts";
import { JobIntake } from "./job-intake.ts";
import type { CallTaker, JobParts, ServiceParts } from "./job-parts.ts";
import { JobQueue } from "./job-queue.ts";
import { JobReader } from "./job-reader.ts";
import { JobTable } from "./job-table.ts";
import { JobTargets } from "./job-targets.ts";
import { Jobs } from "./jobs.ts";
import { Upkeep } from "./upkeep.ts";

/** Joins the parts of the job system. None of them opens the database before it is used. */
export class JobSystem {
  readonly parts: JobParts;
  readonly jobs: Jobs;
  readonly events: JobEvents;
  readonly intake: JobIntake;
  #queue?: JobQueue;
  #upkeep?: Upkeep;

  constructor(given: ServiceParts) {
    const { store, settings, registry, rights, shares } = given;
    this.parts = {
      ...given,
      table: new JobTable(store, settings.maxJobs, shares),
      reader: new JobReader(store),
      targets: new JobTargets(registry, rights, settings.manifestName),
    };
    this.jobs = new Jobs(this.parts);
    this.events = new JobEvents(this.parts);
    this.intake = new JobIntake(this.parts);
  }

  /** A process that will soon exit does not call this, and leaves its jobs to others. */
  startRunning(pipeline: CallTaker, withdrawals: Withdrawals): void {
    this.#queue = new JobQueue(this.parts, pipeline);
    this.#upkeep = new Upkeep(this.parts, this.#queue, withdrawals);
    this.#upkeep.start();
  }

  /** Resolves once the outcome of every job that began has been stored. */
  async stopRunning(): Promise<void> {
    await Promise.all([this.#upkeep?.stop(), this.#queue?.settled()]);
  }
}
