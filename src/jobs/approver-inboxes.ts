// Who may approve a job is an expression, so no index can find an approver's jobs. Each job is judged once for each
// approver instead, and a later look goes on from where the last one ended.

import { setImmediate as nextTurn } from "node:timers/promises";
import type { Caller } from "../core/call/origin.ts";
import type { Registry } from "../core/registry/registry.ts";
import type { Backend } from "../store/backend.ts";
import { ifUnreadable } from "../store/cipher.ts";
import type { Store } from "../store/store.ts";
import type { Database, JobRow } from "../store/tables.ts";
import { once, timeSliced } from "../util/async.ts";
import { require } from "../util/package.ts";
import { digest } from "../util/text.ts";
import { type Approvers, selectApprovalFacts } from "./approvers.ts";
import type { Position, Selection } from "./reader.ts";

const ROWS_AT_ONCE = 200;
const MAX_KEPT_JOBS = 200_000;
/** A `by` may read the time. */
const KEPT_MS = 300_000;

interface Inbox {
  /** The last job that has been judged. */
  last: Pick<JobRow, "approval_order" | "id">;
  /** Newest first. Some may have been decided since. */
  jobs: Position[];
}

type Bounds = Pick<Selection, "before" | "until">;

const olderFirst = (a: Position, b: Position) =>
  a.created_at - b.created_at || Number(a.id > b.id) - Number(a.id < b.id);

/** Numbers the jobs that come to wait in the order in which they are committed, which their times do not give across replicas. */
export async function assignApprovalOrder(
  rows: Partial<JobRow>[],
  transaction: Database,
  backend: Backend,
): Promise<void> {
  const judged = rows.filter(({ approval_facts }) => approval_facts);
  if (judged.length === 0) return;
  await backend.lock(transaction, "approval_order");
  const { last } = await transaction
    .selectFrom("skills_jobs")
    .select(({ fn }) => fn.max("approval_order").as("last"))
    .where("approval_facts", "is not", null)
    .executeTakeFirstOrThrow();
  // With the time, it goes on rising after the last job has been purged.
  for (const row of judged) row.approval_order = Math.max(last + 1, Date.now());
}

/** Finds the jobs that wait for an approver who is no admin. */
export class ApproverInboxes {
  readonly #inboxes = once(() => {
    const { LRUCache } = require("lru-cache") as typeof import("lru-cache");
    const sizeCalculation = ({ jobs }: Inbox) => jobs.length + 10;
    return new LRUCache<string, Inbox>({ maxSize: MAX_KEPT_JOBS, sizeCalculation, ttl: KEPT_MS, noUpdateTTL: true });
  });
  /** Rises with each change to the skills, which may change whom their `by` admits. */
  #revision = 0;

  constructor(
    private readonly store: Store,
    private readonly approvers: Approvers,
    registry: Registry,
    private readonly manifest: string,
  ) {
    registry.root.changes.add(() => this.#revision++);
  }

  /** The ids of the newest. */
  async waitingFor(approver: Caller, limit: number, { before, until = Infinity }: Bounds): Promise<string[]> {
    const key = digest(JSON.stringify([this.#revision, approver]));
    const known = this.#inboxes().get(key) ?? { last: { approval_order: -1, id: "" }, jobs: [] };
    const { last, jobs } = await this.#withNewJobs(known, approver);
    const candidates = jobs
      .filter((job) => job.created_at < until && (!before || olderFirst(job, before) < 0))
      .map(({ id }) => id);
    const waiting: string[] = [];
    const gone = new Set<string>();
    while (waiting.length < limit && candidates.length > 0) {
      const ids = candidates.splice(0, Math.min(limit, ROWS_AT_ONCE));
      const still = await this.#stillWaiting(ids, approver);
      for (const id of ids) {
        if (!still.has(id)) gone.add(id);
        else if (still.get(id)) waiting.push(id);
      }
    }
    this.#inboxes().set(key, { last, jobs: jobs.filter(({ id }) => !gone.has(id)) });
    return waiting.slice(0, limit);
  }

  async #withNewJobs(inbox: Inbox, approver: Caller): Promise<Inbox> {
    // A job that is made of steps may come to wait again.
    const jobs = new Map(inbox.jobs.map((job) => [job.id, job]));
    for (let { last } = inbox; ; ) {
      const rows = await this.store.run((db) =>
        selectApprovalFacts(db)
          .select("approval_order")
          .where("state", "=", "awaiting_approval")
          .where("manifest", "=", this.manifest)
          .where(({ eb, refTuple, tuple }) =>
            eb(refTuple("approval_order", "id"), ">", tuple(last.approval_order, last.id)),
          )
          .orderBy("approval_order")
          .orderBy("id")
          .limit(ROWS_AT_ONCE)
          .execute(),
      );
      for await (const row of timeSliced(rows)) {
        const { id, created_at, approval_order } = row;
        // One that cannot be read now is kept, to be judged again at each look.
        if ((await this.approvers.judge(row)(approver).catch(ifUnreadable)) ?? true) jobs.set(id, { id, created_at });
        last = { approval_order, id };
      }
      if (rows.length < ROWS_AT_ONCE) return { last, jobs: [...jobs.values()].sort((a, b) => olderFirst(b, a)) };
      await nextTurn();
    }
  }

  /** They are judged again, so that nothing is shown on an old verdict. One that cannot be read has no verdict. */
  async #stillWaiting(ids: string[], approver: Caller): Promise<Map<string, true | undefined>> {
    const rows = await this.store.run((db) => selectApprovalFacts(db).where("id", "in", ids).execute());
    const still = new Map<string, true | undefined>();
    for await (const row of timeSliced(rows)) {
      const admits =
        row.state === "awaiting_approval" && (await this.approvers.judge(row)(approver).catch(ifUnreadable));
      if (admits !== false) still.set(row.id, admits);
    }
    return still;
  }
}
