import { DispatchError } from "../core/call/errors.ts";
import { type JobAction, type JobAuditEvent, type JobFailure, WAITING_STATES } from "../core/call/job.ts";
import type { Backend, JobNotice } from "../store/backend.ts";
import { batched } from "../store/batched.ts";
import { BATCH_ROWS, bytesOf, inBatches } from "../store/batches.ts";
import { CipherError, ifUnreadable } from "../store/cipher.ts";
import { keepDecisions } from "../store/decisions.ts";
import { kysely } from "../store/kysely.ts";
import { isId, type Store } from "../store/store.ts";
import type { Database, JobRow } from "../store/tables.ts";
import { Listeners } from "../util/listeners.ts";
import { assignApprovalOrder } from "./approver-inboxes.ts";
import type { Capacity } from "./capacity.ts";
import {
  type Assignments,
  asExpected,
  assignmentsFor,
  completed,
  type JobChange,
  type JobCondition,
  lengthOf,
} from "./changes.ts";
import { lostKeysAmong, type NewJob } from "./new-job.ts";
import type { Queue } from "./queue.ts";
import { readById } from "./read-by-id.ts";
import { HEAD, type JobHead, type JobInput } from "./row.ts";
import type { Webhooks } from "./webhooks.ts";

/** The database stopped answering just as a job was committed, so the job may or may not exist. */
export class UnconfirmedJob extends DispatchError {}

const noticeOf = ({ id, owner, state, cancel_requested }: JobHead): JobNotice => ({
  id,
  owner,
  state,
  cancel: cancel_requested > 0,
});

/** Most columns of a new job are null, and leaving them out makes the statement much shorter. */
function withoutNulls(row: JobRow): JobRow {
  const present: Partial<Record<keyof JobRow, unknown>> = {};
  for (const column of Object.keys(row) as (keyof JobRow)[]) if (row[column] !== null) present[column] = row[column];
  return present as JobRow;
}

/**
 * Every write to a job. Each change is conditional, so of several that race, one wins. It finds only the jobs of its own
 * manifest: another that shares the database has other clients and webhooks.
 */
export class JobTable {
  /** Reports what was done to a job, in the process that did it. */
  readonly acts = new Listeners<JobAuditEvent>();

  /** Reports each job that this process has added or changed. */
  readonly changed = new Listeners<JobHead>();

  readonly #head;
  readonly #input;
  /** What a job made of steps needs for a later run, beside its input. */
  readonly wakeOf;
  readonly #add = batched((jobs: NewJob[]) => this.#insert(jobs), { lengthOf: ({ row }) => lengthOf(row) });
  readonly #change = batched((group: JobChange[]) => this.#changeEach(group), {
    keyOf: ({ expected }) => expected.id,
    lengthOf: ({ changes }) => lengthOf(changes),
  });

  constructor(
    private readonly store: Store,
    private readonly queue: Queue,
    private readonly webhooks: Webhooks,
    private readonly capacity: Capacity,
    readonly manifest: string,
  ) {
    this.#head = readById(store, (db) => db.selectFrom("skills_jobs").select(HEAD));
    this.#input = readById(store, (db) => db.selectFrom("skills_jobs").select(["id", "input"]));
    this.wakeOf = readById(store, (db) => db.selectFrom("skills_jobs").select(["id", "ends_as", "signal_id"]));
  }

  async find(id: string): Promise<JobHead | undefined> {
    if (!isId(id) || !this.store.exists) return undefined;
    const job = await this.#head(id);
    return job?.manifest === this.manifest ? job : undefined;
  }

  /** Undefined once the job has ended. */
  async inputOf(id: string): Promise<JobInput | undefined> {
    const row = await this.#input(id);
    const { input } = row ? await this.store.cipher.decryptRow("skills_jobs", row) : { input: null };
    return input ? JSON.parse(input) : undefined;
  }

  /** Whether its key is missing, or its input damaged. */
  async isUnreadable({ id, is_encrypted }: JobHead): Promise<boolean> {
    return is_encrypted > 0 && (await this.inputOf(id).catch((error) => error)) instanceof CipherError;
  }

  /** Gives the job's id. With `joinsDuplicate`, that may be the id of a waiting job with the same `request`. */
  async add(job: NewJob, joinsDuplicate: boolean): Promise<string> {
    const { row } = job;
    const deduplicated = joinsDuplicate && row.request ? row : undefined;
    // PostgreSQL refuses a NUL, which must not cost other callers their jobs. Every other text is ASCII or escaped JSON.
    const goesAlone = deduplicated !== undefined || row.owner.includes("\0");
    // Before it joins a batch, which a missing key would fail whole.
    const stored = row.is_encrypted ? { ...job, row: await this.store.cipher.encryptRow("skills_jobs", row) } : job;
    const added = goesAlone ? (await this.#insert([stored], deduplicated))[0] : await this.#add(stored);
    if (added instanceof DispatchError) throw added;
    if (added === row.id) this.#tell([row]);
    return added as string;
  }

  /** Gives the changed row, or undefined if the job was no longer as `expected`. */
  async change(
    expected: JobChange["expected"],
    changes: Partial<JobRow>,
    act?: JobAction | JobFailure,
  ): Promise<JobHead | undefined> {
    const plain = completed(changes);
    const stored = expected.is_encrypted || changes.is_encrypted ? await this.#encrypted(expected.id, plain) : plain;
    const row = await this.#change({ expected, changes: stored });
    if (row) this.#tell([row], act);
    return row;
  }

  /** Changes every job that meets a condition, which the change must make false. Gives how many there were. */
  async changeAll(condition: JobCondition, changes: Partial<JobRow>, act?: JobAction | JobFailure): Promise<number> {
    let count = 0;
    const find = (db: Database) =>
      db
        .selectFrom("skills_jobs")
        .select(["id", bytesOf("input").as("bytes")])
        .where("manifest", "=", this.manifest)
        .where(condition)
        .limit(BATCH_ROWS);
    await inBatches(
      () => this.store.run((db) => find(db).execute()),
      async (ids) => {
        const stillMeetsIt: JobCondition = (eb) => eb.and([eb("id", "in", ids), condition(eb)]);
        const changed = await this.#update(stillMeetsIt, () => completed(changes), [changes]);
        this.#tell(changed, act);
        count += changed.length;
      },
    );
    return count;
  }

  /** For a change that must be stored together with another write. `change` reaches the first `BATCH_ROWS` jobs. */
  async transact<T>(
    work: (
      transaction: Database,
      backend: Backend,
      change: (condition: JobCondition, changes: Partial<JobRow>) => Promise<number>,
    ) => Promise<T>,
  ): Promise<T> {
    const changed: JobHead[] = [];
    const result = await this.store.transact((transaction, backend) =>
      work(transaction, backend, async (condition, changes) => {
        const own = transaction.selectFrom("skills_jobs").where("manifest", "=", this.manifest);
        const first = own.select("id").where(condition).limit(BATCH_ROWS);
        const rows = await this.#set(transaction, (eb) => eb.and([eb("id", "in", first), condition(eb)]), changes);
        await this.#enqueueMessages(rows, transaction, backend);
        changed.push(...rows);
        return rows.length;
      }),
    );
    this.#tell(changed);
    return result;
  }

  /** Starts or stops the clock of a queued job's wait for a process. Nobody is told, since two may take turns at it. */
  async setWait({ id }: JobHead, expires_at: number | null): Promise<void> {
    await this.store.run((db) =>
      db.updateTable("skills_jobs").set({ expires_at }).where("id", "=", id).where("state", "=", "queued").execute(),
    );
  }

  async #encrypted(id: string, changes: Partial<JobRow>): Promise<Partial<JobRow>> {
    const { id: _, ...encrypted } = await this.store.cipher.encryptRow("skills_jobs", { ...changes, id });
    return encrypted;
  }

  /** For each row, the id of its job, or why there is no room for it. */
  async #insert(jobs: NewJob[], deduplicated?: JobRow): Promise<(string | DispatchError)[]> {
    const rows = jobs.map(({ row }) => row);
    let isCommitting = false;
    const adding = this.store.transact(async (transaction, backend) => {
      if (deduplicated) {
        await backend.lock(transaction, `${deduplicated.request}`);
        const duplicate = await this.#joinDuplicate(deduplicated, transaction);
        if (duplicate) return [duplicate];
      }
      const owners = rows.map(({ owner }) => owner);
      const overloads = await this.capacity.errorsFor(transaction, owners);
      const lostKeys = this.store.isShared ? await lostKeysAmong(jobs, transaction) : [];
      const refusals = jobs.map((_, index) => overloads[index] ?? lostKeys[index]);
      const admitted = rows.filter((_, index) => !refusals[index]);
      await assignApprovalOrder(admitted, transaction, backend);
      if (admitted.length > 0) await transaction.insertInto("skills_jobs").values(admitted.map(withoutNulls)).execute();
      await this.#enqueueMessages(admitted, transaction, backend);
      isCommitting = true;
      return rows.map(({ id }, index) => refusals[index] ?? id);
    });
    return adding.catch((error: DispatchError) => {
      throw isCommitting && this.store.isShared ? new UnconfirmedJob(error.code, error.message, error.extra) : error;
    });
  }

  async #changeEach(group: JobChange[]): Promise<(JobHead | undefined)[]> {
    // Jobs that begin to wait differ in most columns, so hardly two groups of them would share a statement. SQLite has no
    // round trip to save, and these still share its commit.
    if (!this.store.isShared && group.length > 1 && group.some(({ changes }) => changes.input))
      return (await Promise.all(group.map((each) => this.#changeEach([each])))).flat();
    const changes = group.map((each) => each.changes);
    const rows = await this.#update(asExpected(group), () => assignmentsFor(group), changes);
    return group.map(({ expected }) => rows.find(({ id }) => id === expected.id));
  }

  #set(db: Database, condition: JobCondition, assignments: Assignments): Promise<JobHead[]> {
    // Replicas lock their rows in one order, or two that claim the same jobs could deadlock.
    const locked = () => db.selectFrom("skills_jobs").select("id").where(condition).orderBy("id").forUpdate();
    const statement = db
      .updateTable("skills_jobs")
      .set({ ...assignments, updated_at: Date.now() })
      .returning(HEAD);
    if (!this.store.isShared) return statement.where(condition).execute();
    // As a join, it may be planned as a scan of the whole table.
    return statement.where(kysely().sql<boolean>`id = any(array${locked()})`).execute();
  }

  #update(condition: JobCondition, assign: () => Assignments, changes: Partial<JobRow>[]): Promise<JobHead[]> {
    const needsMore = changes.some(
      ({ state, approval_facts, decision }) =>
        state === "queued" || approval_facts || decision || this.webhooks.wants(state),
    );
    if (!needsMore) return this.store.write((db) => this.#set(db, condition, assign()));
    return this.store.transact(async (transaction, backend) => {
      await assignApprovalOrder(changes, transaction, backend);
      const changed = await this.#set(transaction, condition, assign());
      const decided = changed.filter(
        (job) => job.decision && changes.some(({ decision }) => decision === job.decision),
      );
      await keepDecisions(transaction, decided);
      await this.#enqueueMessages(changed, transaction, backend);
      return changed;
    });
  }

  /** Gives the queue and the webhooks their messages, in the transaction that gave the jobs their state. */
  async #enqueueMessages(jobs: JobHead[], transaction: Database, backend: Backend): Promise<void> {
    const queued = jobs.filter(({ state }) => state === "queued");
    if (queued.length > 0) await this.queue.enqueue(backend, transaction, queued);
    await this.webhooks.note(transaction, jobs);
  }

  #tell(jobs: JobHead[], act?: JobAction | JobFailure): void {
    this.store.announce(...jobs.map(noticeOf));
    for (const job of jobs) this.changed.emit(job);
    for (const { id, skill, version, owner, state } of jobs)
      if (act) this.acts.emit({ id, skill, version: version ?? undefined, caller: owner, state, ...act });
  }

  /** Two runs that each asked for a payment would both be told of one, so the first run to come keeps the job. */
  async #joinDuplicate(row: JobRow, db: Database): Promise<string | undefined> {
    const { run_id } = row;
    const duplicates = await this.#duplicatesOf(row, db);
    if (run_id === null) return duplicates[0]?.id;
    const duplicate =
      duplicates.find((each) => each.run_id === run_id) ?? duplicates.find((each) => each.run_id === null);
    if (duplicate?.run_id === null)
      await db.updateTable("skills_jobs").set({ run_id }).where("id", "=", duplicate.id).execute();
    return duplicate?.id;
  }

  async #duplicatesOf({ request, state, is_encrypted, owner, skill, shown_args }: JobRow, db: Database) {
    // A workflow starts as running, and its repeat finds it wherever it has come to wait.
    const open = db
      .selectFrom("skills_jobs")
      .select(["id", "run_id", "request"])
      .where("state", "in", state === "running" ? WAITING_STATES : [state])
      .where((eb) => eb("expires_at", ">", Date.now()).or("expires_at", "is", null));
    if (!is_encrypted) return open.where("request", "=", request).execute();
    // A short value could be guessed from a plain digest, so the database only narrows them down. The arguments may
    // come in another order, which leaves their length the same.
    const alike = await open
      .where((eb) => eb.and({ owner, skill }))
      .where(bytesOf("shown_args"), "=", Buffer.byteLength(shown_args))
      .execute();
    const read = await Promise.all(
      alike.map((job) => this.store.cipher.decryptRow("skills_jobs", job).catch(ifUnreadable)),
    );
    return alike.filter((_, index) => read[index]?.request === request);
  }
}
