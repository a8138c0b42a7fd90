import type { CanaryRollbacks } from "../store/canary-rollbacks.ts";
import { Listeners } from "../util/listeners.ts";
import { AccountWaits } from "./account-waits.ts";
import { ApproverInboxes } from "./approver-inboxes.ts";
import { Approvers } from "./approvers.ts";
import { Capacity } from "./capacity.ts";
import { DecisionHistory } from "./decision-history.ts";
import { JobDependencies } from "./dependencies.ts";
import { EmbeddedQueue } from "./embedded-queue.ts";
import { JobEvents } from "./events.ts";
import { JobIntake } from "./intake.ts";
import { Jobs } from "./jobs.ts";
import type { JobParts, JobPipeline } from "./parts.ts";
import { PostgresQueue } from "./postgres-queue.ts";
import type { Queue } from "./queue.ts";
import { JobReader } from "./reader.ts";
import { JobRunner } from "./runner.ts";
import type { ServiceParts } from "./service-parts.ts";
import { JobTable } from "./table.ts";
import { JobTargets } from "./targets.ts";
import { Upkeep } from "./upkeep.ts";
import { Webhooks } from "./webhooks.ts";
import { KeptSkills } from "./workflows/kept-skills.ts";
import { Signals } from "./workflows/signals.ts";
import { StepTable } from "./workflows/step-table.ts";

/** Joins the parts of the job system. None of them opens the database before it is used. */
export class JobSystem {
  readonly parts: JobParts;
  readonly jobs: Jobs;
  readonly events: JobEvents;
  readonly intake: JobIntake;
  readonly webhooks: Webhooks;
  readonly runner: JobRunner;
  #upkeep?: Upkeep;

  constructor(given: ServiceParts, pipeline: JobPipeline) {
    const { store, settings, registry, rights, shares } = given;
    const { manifestName } = settings;
    const targets = new JobTargets(registry, rights, manifestName);
    const approvers = new Approvers(store, targets, settings.env);
    this.webhooks = new Webhooks(given);
    const queue: Queue = store.isShared ? new PostgresQueue(store.notices) : new EmbeddedQueue(manifestName);
    const capacity = new Capacity(shares, settings.maxJobs, manifestName);
    const table = new JobTable(store, queue, this.webhooks, capacity, manifestName);
    const steps = new StepTable(store);
    const reader = new JobReader(store, steps, manifestName);
    this.parts = {
      ...given,
      targets,
      webhooks: this.webhooks,
      table,
      accountWaits: new AccountWaits(store, table, manifestName),
      dependencies: new JobDependencies(store, table),
      steps,
      signals: new Signals(store, table, manifestName),
      keptSkills: new KeptSkills(given.createSkill),
      runEnds: new Listeners(),
      reader,
      history: new DecisionHistory(store, reader),
      approvers,
      inboxes: new ApproverInboxes(store, approvers, registry, manifestName),
    };
    this.jobs = new Jobs(this.parts);
    this.events = new JobEvents(this.parts);
    this.runner = new JobRunner(this.parts, pipeline, queue);
    this.intake = new JobIntake(this.parts, this.runner);
  }

  /** A process that will soon exit does not call this, and leaves its jobs to others. */
  startRunning(rollbacks: CanaryRollbacks, purgeFiles: () => Promise<void>): void {
    this.runner.followQueue();
    this.#upkeep = new Upkeep(this.parts, this.runner, rollbacks, purgeFiles);
    this.#upkeep.start();
  }

  /** Resolves once the outcome of every job that began has been stored. */
  async stopRunning(): Promise<void> {
    await Promise.all([this.#upkeep?.stop(), this.runner.settled(), this.webhooks.stop()]);
  }
}
