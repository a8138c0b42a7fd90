import { OPEN_STATES, WAITING_STATES } from "../core/job.ts";
import type { JobParts } from "./job-parts.ts";
import { afterInterruption, type JobRunner } from "./job-runner.ts";
import { expiry } from "./jobs.ts";
import type { Backend, Database } from "./tables.ts";
import type { Withdrawals } from "./withdrawals.ts";

const ROUND_MS = 1000;
const ROUNDS_BETWEEN_PURGES = 60;

/** The regular round: recovers the jobs of dead processes, expires what is old, and makes up for lost notices. */
export class Upkeep {
  #timer?: NodeJS.Timeout;
  #round?: Promise<void>;
  #rounds = 0;

  constructor(
    private readonly parts: JobParts,
    private readonly runner: JobRunner,
    private readonly withdrawals: Withdrawals,
  ) {}

  start(): void {
    const { store } = this.parts;
    const round = () => {
      if (this.#round || !store.exists) return;
      this.#round = store
        .run((db, backend) => this.#work(db, backend))
        .catch(() => {})
        .finally(() => (this.#round = undefined));
    };
    this.#timer = setInterval(round, ROUND_MS).unref();
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    await this.#round;
  }

  async #work(db: Database, backend: Backend): Promise<void> {
    const { store, table, settings } = this.parts;
    const jobs = db.selectFrom("skills_jobs").selectAll();
    const heldBefore = new Set(this.runner.held.keys());
    const running = await jobs.where("state", "=", "running").execute();
    for (const process of new Set(running.map((row) => row.process))) {
      if (await backend.isAlive(process)) continue;
      for (const row of running) if (row.process === process) await table.change(row, afterInterruption(row));
    }
    for (const row of running.filter(({ process }) => process === store.process)) {
      if (row.cancel_requested) this.runner.cancel(row.id);
      // The claim was stored but its reply was lost, so the job never began.
      if (!heldBefore.has(row.id) && !this.runner.held.has(row.id)) await table.change(row, { state: "queued" });
    }
    const overdue = jobs.where("state", "in", WAITING_STATES).where("expires_at", "<", Date.now());
    for (const row of await overdue.limit(100).execute()) await table.change(row, expiry(row));
    await this.withdrawals.follow();
    this.runner.pull();
    await backend.tidy?.();
    if (this.#rounds++ % Math.min(ROUNDS_BETWEEN_PURGES, settings.retentionSeconds) === 0) await this.#purge(db);
  }

  async #purge(db: Database): Promise<void> {
    const oldest = Date.now() - this.parts.settings.retentionSeconds * 1000;
    await db.deleteFrom("skills_jobs").where("updated_at", "<", oldest).where("state", "not in", OPEN_STATES).execute();
    const jobIds = db.selectFrom("skills_jobs").select("id");
    await db.deleteFrom("skills_keys").where("updated_at", "<", oldest).where("call_id", "not in", jobIds).execute();
    for (const table of ["skills_threads", "skills_embeddings"] as const) {
      await db.deleteFrom(table).where("updated_at", "<", oldest).execute();
    }
  }
}
