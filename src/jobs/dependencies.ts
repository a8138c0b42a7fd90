import { hasEnded, OPEN_STATES } from "../core/call/job.ts";
import { batched } from "../store/batched.ts";
import type { Store } from "../store/store.ts";
import { cancelAll } from "./cancel.ts";
import { type JobCondition, unindexedState } from "./changes.ts";
import type { JobHead } from "./row.ts";
import type { JobTable } from "./table.ts";

/** Only an agent's or a job's calls are waited for, so other jobs end without a look for waiters. */
const mayEndWait = (job: JobHead) =>
  job.waits_for !== null || (hasEnded(job) && (job.parent_id !== null || job.run_id !== null));

const awaitedHasEnded: JobCondition = (eb) =>
  eb.not(
    eb.exists(
      eb
        .selectFrom("skills_jobs as awaited")
        .select("awaited.id")
        .whereRef("awaited.id", "=", "skills_jobs.waits_for")
        .where("awaited.state", "in", OPEN_STATES),
    ),
  );

/** Wakes a `waiting` job when the job that it waits for has ended, and cancels its children if the parent ends first. */
export class JobDependencies {
  readonly #settleAround = batched(async (ids: string[]) => {
    await this.store.persist(() => this.#settle((eb) => eb("id", "in", ids).or("waits_for", "in", ids)));
    return ids;
  });

  constructor(
    private readonly store: Store,
    private readonly table: JobTable,
  ) {
    // A job that has just begun to wait is looked at too, since its child may have ended first.
    table.changed.add((job) => mayEndWait(job) && void this.#settleAround(job.id));
  }

  /** Makes up for a process that died between a change and what follows from it. */
  settleAll(): Promise<void> {
    return this.#settle((eb) => eb.and([]));
  }

  /** A job that it only joined is another call's child, and stays. */
  cancelChildren(parentId: string): Promise<void> {
    const isChild: JobCondition = (eb) => eb.and({ parent_id: parentId, is_background: 0 });
    return cancelAll(this.table, isChild, `Job ${parentId}, which made this call, has ended.`);
  }

  /** For a call that a workflow's step has stopped at. */
  withdraw(id: string): Promise<void> {
    return cancelAll(this.table, (eb) => eb("id", "=", id), "The step that made this call has failed.");
  }

  async #settle(among: JobCondition): Promise<void> {
    const waiters: JobCondition = (eb) =>
      eb.and([eb("waits_for", "is not", null), eb("manifest", "=", this.table.manifest), among(eb)]);
    const mayGoOn: JobCondition = (eb) =>
      eb.and([waiters(eb), eb(unindexedState(), "=", "waiting"), awaitedHasEnded(eb)]);
    await this.table.changeAll(mayGoOn, { state: "queued", waits_for: null });
    const ended = await this.store.run((db) =>
      db.selectFrom("skills_jobs").select("id").where(waiters).where("state", "not in", OPEN_STATES).execute(),
    );
    for (const { id } of ended) {
      await this.cancelChildren(id);
      await this.store.run((db) =>
        db.updateTable("skills_jobs").set({ waits_for: null }).where("id", "=", id).execute(),
      );
    }
  }
}
