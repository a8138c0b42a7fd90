import { isSuspended } from "../core/call/job.ts";
import type { Backend } from "../store/backend.ts";
import type { CanaryRollbacks } from "../store/canary-rollbacks.ts";
import { purge } from "../store/purge.ts";
import type { Database } from "../store/tables.ts";
import { type JobCondition, unindexedState } from "./changes.ts";
import { lacksKey } from "./encryption.ts";
import { firstOfEachLane, inLaneOf } from "./lanes.ts";
import type { JobParts } from "./parts.ts";
import { cancellationOf, ending, expiry, HEAD, INTERRUPTED } from "./row.ts";
import { afterInterruption } from "./run-job.ts";
import type { JobRunner } from "./runner.ts";
import { stopAll } from "./workflows/stop.ts";
import { RESUME_ADVICE } from "./workflows/workflow-job.ts";

const ROUND_MS = 1000;
const ROUNDS_BETWEEN_PURGES = 60;

/** The regular round: recovers the jobs of dead processes, expires what is old, and makes up for lost notices. */
export class Upkeep {
  #timer?: NodeJS.Timeout;
  #round?: Promise<void>;
  #purge?: Promise<void>;
  #filePurge?: Promise<void>;
  #rounds = 0;

  constructor(
    private readonly parts: JobParts,
    private readonly runner: JobRunner,
    private readonly rollbacks: CanaryRollbacks,
    private readonly purgeFiles: () => Promise<void>,
  ) {}

  start(): void {
    const { store, settings } = this.parts;
    const { intervalMs = ROUND_MS, onRound } = settings.upkeep;
    const round = () => {
      if (this.#round || !store.exists) return;
      this.#round = store
        .run((db, backend) => this.#work(db, backend))
        .then(onRound)
        .catch(() => {})
        .finally(() => (this.#round = undefined));
    };
    this.#timer = setInterval(round, intervalMs).unref();
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    await this.#round;
  }

  async #work(db: Database, backend: Backend): Promise<void> {
    const { store, settings } = this.parts;
    await this.#recoverRunning(db, backend);
    await this.#endWaits(db);
    await this.rollbacks.follow();
    await this.runner.poll();
    await this.parts.webhooks.readdress(db);
    this.parts.webhooks.sendDue();
    if (settings.jobConcurrency > 0) await this.#failUnclaimed(db);
    await backend.tidy?.();
    if (this.#rounds++ % Math.min(ROUNDS_BETWEEN_PURGES, settings.retentionSeconds) > 0) return;
    // Long work must not hold up the rounds.
    this.#purge ??= this.parts.dependencies
      .settleAll()
      .then(() => this.parts.signals.wakeForKept())
      .then(() => this.parts.accountWaits.wakeAll())
      .then(() => purge(store, Date.now() - settings.retentionSeconds * 1000))
      .catch(() => {})
      .finally(() => (this.#purge = undefined));
    // Apart from the rest, which a bucket that hangs must not hold up.
    this.#filePurge ??= this.purgeFiles()
      .catch(() => {})
      .finally(() => (this.#filePurge = undefined));
  }

  /** A wait for a person expires. A step's wait for a time or a signal has its job go on. */
  async #endWaits(db: Database): Promise<void> {
    const { table, store, settings } = this.parts;
    const now = Date.now();
    const due = await db
      .selectFrom("skills_jobs")
      .select(unindexedState().as("state"))
      .distinct()
      .where("expires_at", "<=", now)
      .where("manifest", "=", table.manifest)
      .execute();
    for (const { state } of due.filter(isSuspended)) {
      const isDue: JobCondition = (eb) => eb("expires_at", "<=", now).and(unindexedState(), "=", state);
      if (state === "waiting") await table.changeAll(isDue, { state: "queued", expires_at: null });
      else {
        // Nobody could approve or answer these, so their wait begins anew.
        const isStuck: JobCondition = (eb) => eb.and([isDue(eb), lacksKey(store.cipher)(eb)]);
        await table.changeAll(isStuck, { expires_at: now + settings.approvalSeconds * 1000 });
        const [expired, act] = expiry({ state });
        await stopAll(table, isDue, () => expired, act);
      }
    }
  }

  async #recoverRunning(db: Database, backend: Backend): Promise<void> {
    const { store, table } = this.parts;
    const heldBefore = new Set(this.runner.slots.taken.keys());
    const running = await db
      .selectFrom("skills_jobs")
      .select(HEAD)
      .where((eb) => eb.and({ state: "running", manifest: table.manifest }))
      .execute();
    for (const process of new Set(running.map((job) => job.process))) {
      if (await backend.isAlive(process)) continue;
      for (const job of running.filter((each) => each.process === process))
        await table.change(job, afterInterruption(job), { error: { code: "INTERRUPTED", message: INTERRUPTED } });
    }
    for (const job of running.filter(({ process }) => process === store.process)) {
      if (job.cancel_requested) this.runner.cancel(job.id);
      if (heldBefore.has(job.id) || this.runner.slots.taken.has(job.id)) continue;
      // The claim was stored but its reply was lost, so the job never began.
      await table.change(job, job.cancel_requested && !job.workflow_phase ? cancellationOf(job) : { state: "queued" });
    }
  }

  /** A process that cannot run a lane's jobs starts a clock, which any process that can run them stops again. */
  async #failUnclaimed(db: Database): Promise<void> {
    const { table, targets, settings } = this.parts;
    const waitMs = settings.replicaWaitSeconds * 1000;
    for (const first of await firstOfEachLane(db, settings.manifestName)) {
      const obstacle = targets.obstacleTo(first);
      if (!obstacle) {
        if (first.expires_at !== null) await table.setWait(first, null);
      } else if (first.expires_at === null) await table.setWait(first, Date.now() + waitMs);
      else if (first.expires_at < Date.now()) {
        const clockStarted = Math.max(first.expires_at - waitMs, first.updated_at);
        const { workflow_phase } = first;
        const failure = workflow_phase
          ? {
              ...ending(
                "interrupted",
                "INTERRUPTED",
                `${obstacle.message} Its "steps" say what has run. ${RESUME_ADVICE}`,
              ),
              workflow_phase,
              waits_at: null,
            }
          : ending("failed", obstacle.code, obstacle.message);
        const hasWaited: JobCondition = (eb) => eb.and([inLaneOf(first)(eb), eb("updated_at", "<=", clockStarted)]);
        await table.changeAll(hasWaited, failure, { error: obstacle.toJSON() });
      }
    }
  }
}
