import { DispatchError, type ErrorCode } from "../core/errors.ts";
import { hasEnded, type Job, type JobState } from "../core/job.ts";
import type { Caller } from "../core/types.ts";
import { defined, type JsonObject } from "../util/json.ts";
import { isId, type Store } from "./store.ts";
import type { JobRow } from "./tables.ts";

export interface JobInput {
  args: JsonObject;
  caller: Caller;
  threadId?: string;
  routingKey?: string;
  /** The caller's view, where that was narrower than its scope. */
  toolIds?: string[];
  /** A handler that was approved started it. */
  approved?: boolean;
  depth: number;
  answers: string[];
}

const parsed = (text: string | null) => (text === null ? undefined : JSON.parse(text));
const time = (ms: number) => new Date(ms).toISOString();

export const inputOf = (row: JobRow): JobInput => parsed(row.input);

type Internal =
  "manifest" | "layer" | "fingerprint" | "input" | "read_only" | "process" | "attempts" | "cancel_requested";

export const jobOf = (row: Omit<JobRow, Internal>): Job =>
  defined({
    id: row.id,
    skill: row.skill,
    version: row.version ?? undefined,
    caller: row.owner,
    args: parsed(row.shown_args),
    state: row.state,
    progress: parsed(row.progress),
    question: parsed(row.question),
    decision: parsed(row.decision),
    result: parsed(row.result),
    error: parsed(row.error),
    createdAt: time(row.created_at),
    updatedAt: time(row.updated_at),
    expiresAt: row.expires_at === null ? undefined : time(row.expires_at),
  });

export const ending = (state: JobState, code: ErrorCode, message: string): Partial<JobRow> => ({
  state,
  error: JSON.stringify({ code, message }),
});

export const INTERRUPTED =
  "The service stopped while this was running, so its outcome is unknown. Check before you try again.";

/** Every write to a job. Each change is conditional, so of several that race, one wins. */
export class JobTable {
  constructor(
    private readonly store: Store,
    private readonly maxOpenJobs: number,
  ) {}

  async find(id: string): Promise<JobRow | undefined> {
    if (!isId(id) || !this.store.exists) return undefined;
    return this.store.run((db) => db.selectFrom("skills_jobs").selectAll().where("id", "=", id).executeTakeFirst());
  }

  async add(row: JobRow): Promise<void> {
    await this.store.run((db, backend) =>
      db.transaction().execute(async (transaction) => {
        const waiting = transaction
          .selectFrom("skills_jobs")
          .where("state", "in", ["queued", "awaiting_approval", "awaiting_input"]);
        const { count } = await waiting.select(({ fn }) => fn.countAll().as("count")).executeTakeFirstOrThrow();
        if (Number(count) >= this.maxOpenJobs) {
          throw new DispatchError("OVERLOADED", `${this.maxOpenJobs} jobs are waiting already. Try again.`, {
            retryAfterSeconds: 5,
          });
        }
        await transaction.insertInto("skills_jobs").values(row).execute();
        if (row.state === "queued") await backend.enqueue(transaction, row.id);
      }),
    );
    this.store.announce({ id: row.id, owner: row.owner, state: row.state });
  }

  /** Gives the changed row, or undefined if the job was no longer as `expected`. */
  async change(
    expected: Pick<JobRow, "id" | "state"> & Partial<Pick<JobRow, "process" | "attempts">>,
    changes: Partial<JobRow>,
  ) {
    const { id, state, process, attempts } = expected;
    const erased = changes.state && hasEnded({ state: changes.state }) && { input: null, expires_at: null };
    const row = await this.store.run((db, backend) => {
      const update = (target: typeof db) =>
        target
          .updateTable("skills_jobs")
          .set({ ...changes, ...erased, updated_at: Date.now() })
          .where((builder) => builder.and(defined({ id, state, process, attempts })))
          .returningAll()
          .executeTakeFirst();
      if (changes.state !== "queued") return update(db);
      return db.transaction().execute(async (transaction) => {
        const queued = await update(transaction);
        if (queued) await backend.enqueue(transaction, id);
        return queued;
      });
    });
    if (row) this.store.announce({ id, owner: row.owner, state: row.state, cancel: row.cancel_requested > 0 });
    return row;
  }
}
