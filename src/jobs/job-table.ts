import type { Expression, ExpressionBuilder, SqlBool } from "kysely";
import { DispatchError } from "../core/errors.ts";
import type { FairShare } from "../core/fair-share.ts";
import type { ActOnJob, JobAct } from "../core/job.ts";
import { hasEnded, WAITING_STATES } from "../core/job.ts";
import { BATCH_ROWS, bytesOf, inBatches } from "../store/batches.ts";
import { isId, type Store } from "../store/store.ts";
import type { Database, JobRow, Notice, Tables } from "../store/tables.ts";
import { defined } from "../util/json.ts";
import { Listeners } from "../util/listeners.ts";
import { HEAD, type JobHead, type JobInput } from "./job-row.ts";
import type { Webhooks } from "./webhooks.ts";

export type JobCondition = (builder: ExpressionBuilder<Tables, "skills_jobs">) => Expression<SqlBool>;

/** The database stopped answering just as a job was committed, so the job may or may not exist. */
export class UnconfirmedJob extends DispatchError {}

const noticeOf = ({ id, owner, state, cancel_requested }: JobHead): Notice => ({
  id,
  owner,
  state,
  cancel: cancel_requested > 0,
});

function stamped(changes: Partial<JobRow>): Partial<JobRow> {
  const ends = changes.state !== undefined && hasEnded({ state: changes.state });
  return { ...changes, ...(ends && { input: null, request: null, expires_at: null }), updated_at: Date.now() };
}

/** Every write to a job. Each change is conditional, so of several that race, one wins. */
export class JobTable {
  /** Tells of what was done to a job, in the process that did it. */
  readonly acts = new Listeners<ActOnJob>();

  constructor(
    private readonly store: Store,
    private readonly webhooks: Webhooks,
    private readonly maxOpenJobs: number,
    private readonly shares: FairShare,
  ) {}

  async find(id: string): Promise<JobHead | undefined> {
    if (!isId(id) || !this.store.exists) return undefined;
    return this.store.run((db) => db.selectFrom("skills_jobs").select(HEAD).where("id", "=", id).executeTakeFirst());
  }

  /** Undefined once the job has ended. */
  async inputOf(id: string): Promise<JobInput | undefined> {
    const row = await this.store.run((db) =>
      db.selectFrom("skills_jobs").select("input").where("id", "=", id).executeTakeFirst(),
    );
    return row?.input ? JSON.parse(row.input) : undefined;
  }

  /** Gives the job's id. With `joinsTwin`, that may be the id of a waiting job with the same `request`. */
  async add(row: JobRow, joinsTwin: boolean): Promise<string> {
    let isCommitting = false;
    const adding = this.store.run((db, backend) =>
      db.transaction().execute(async (transaction) => {
        if (joinsTwin && row.request) {
          await backend.lock(transaction, row.request);
          const twin = await this.#twinOf(row, transaction);
          if (twin) return twin.id;
        }
        await this.#requireRoom(row.owner, transaction);
        await transaction.insertInto("skills_jobs").values(row).execute();
        if (row.state === "queued") await backend.enqueue(transaction, row.id);
        await this.webhooks.note(transaction, [row]);
        isCommitting = true;
        return row.id;
      }),
    );
    const id = await adding.catch((error: DispatchError) => {
      throw isCommitting && this.store.isShared ? new UnconfirmedJob(error.code, error.message, error.extra) : error;
    });
    if (id === row.id) this.store.announce(noticeOf(row));
    return id;
  }

  /** Gives the changed row, or undefined if the job was no longer as `expected`. */
  async change(
    expected: Pick<JobRow, "id" | "state"> & Partial<Pick<JobRow, "process" | "attempts">>,
    changes: Partial<JobRow>,
    act?: JobAct,
  ): Promise<JobHead | undefined> {
    const { id, state, process, attempts } = expected;
    const [row] = await this.#update((builder) => builder.and(defined({ id, state, process, attempts })), changes, act);
    return row;
  }

  /** Changes every job that meets a condition, which the change must make false. Gives how many there were. */
  async changeAll(condition: JobCondition, changes: Partial<JobRow>, act?: JobAct): Promise<number> {
    let count = 0;
    const find = (db: Database) =>
      db
        .selectFrom("skills_jobs")
        .select(["id", bytesOf("input").as("bytes")])
        .where(condition)
        .limit(BATCH_ROWS);
    await inBatches(
      () => this.store.run((db) => find(db).execute()),
      async (ids) => {
        const changed = await this.#update((eb) => eb.and([eb("id", "in", ids), condition(eb)]), changes, act);
        count += changed.length;
      },
    );
    return count;
  }

  /** Starts or stops the clock of a queued job's wait for a process. Nobody is told, since two may take turns at it. */
  async setWait({ id }: JobHead, expires_at: number | null): Promise<void> {
    await this.store.run((db) =>
      db.updateTable("skills_jobs").set({ expires_at }).where("id", "=", id).where("state", "=", "queued").execute(),
    );
  }

  async #update(condition: JobCondition, changes: Partial<JobRow>, act?: JobAct): Promise<JobHead[]> {
    const update = (db: Database) =>
      db.updateTable("skills_jobs").set(stamped(changes)).where(condition).returning(HEAD).execute();
    const rows = await this.store.run((db, backend) => {
      if (changes.state !== "queued" && !this.webhooks.wants(changes.state)) return update(db);
      return db.transaction().execute(async (transaction) => {
        const changed = await update(transaction);
        for (const { id, state } of changed) if (state === "queued") await backend.enqueue(transaction, id);
        await this.webhooks.note(transaction, changed);
        return changed;
      });
    });
    this.store.announce(...rows.map(noticeOf));
    for (const { id, skill, version, owner } of rows)
      if (act) this.acts.emit({ id, skill, version: version ?? undefined, caller: owner, ...act });
    return rows;
  }

  #twinOf({ request, state }: JobRow, db: Database) {
    const twins = db.selectFrom("skills_jobs").select("id").where("request", "=", request);
    return twins.where("state", "=", state).where("expires_at", ">", Date.now()).executeTakeFirst();
  }

  async #requireRoom(owner: string, db: Database): Promise<void> {
    const waiting = db
      .selectFrom("skills_jobs")
      .select(({ fn }) => fn.countAll().as("count"))
      .where("state", "in", ["queued", ...WAITING_STATES]);
    const count = async (query: typeof waiting) => Number((await query.executeTakeFirstOrThrow()).count);
    const taken = await count(waiting);
    const limit = this.maxOpenJobs;
    if (!this.shares.isTight(taken, limit)) return;
    const held = await count(waiting.where("owner", "=", owner));
    if (this.shares.allows(owner, { held, taken, limit })) return;
    const message = `${taken} jobs are waiting already, and ${held} of them are yours. Try again.`;
    throw new DispatchError("OVERLOADED", message, { retryAfterSeconds: 5 });
  }
}
