import type { Job, JobStep } from "../../core/call/job.ts";
import { holdsWriteOnly } from "../../core/call/journal.ts";
import type { Truncation } from "../../core/values/truncation.ts";
import type { StepEntry } from "../../core/workflow/step-entry.ts";
import type { StepStorage } from "../../core/workflow/step-journal.ts";
import { batched } from "../../store/batched.ts";
import { isClipped, valueWithin } from "../../store/expressions.ts";
import { kysely } from "../../store/kysely.ts";
import type { Store } from "../../store/store.ts";
import type { Database, StepRow } from "../../store/tables.ts";
import type { JobHead } from "../row.ts";
import { entriesOf, type ListedRow, lengthOf, rowOf, stepsOf } from "./step-rows.ts";

const ROWS_AT_ONCE = 500;
const MAX_SHOWN_RESULT_BYTES = 64 * 1024;
const COLUMNS = ["job_id", "position", "is_listed", "entry", "shown_call", "result", "input"] as const;

/** Building a statement this wide with the query builder costs more than running it. */
function upsert(db: Database, rows: StepRow[], isPostgres: boolean) {
  const values = rows.map(
    (_, row) => `(${COLUMNS.map((_, at) => (isPostgres ? `$${row * COLUMNS.length + at + 1}` : "?"))})`,
  );
  const statement = `insert into skills_steps (${COLUMNS}) values ${values} on conflict (job_id, position)
    do update set ${COLUMNS.slice(2).map((column) => `${column} = excluded.${column}`)}`;
  const parameters = rows.flatMap((row) => COLUMNS.map((column) => row[column]));
  return db.executeQuery(kysely().CompiledQuery.raw(statement, parameters));
}

/** The journals of the jobs that are made of steps. */
export class StepTable {
  readonly #write = batched((groups: StepRow[][]) => this.#writeEach(groups), {
    lengthOf: (rows) =>
      rows.reduce(
        (sum, row) => sum + (row.shown_call?.length ?? 0) + (row.result?.length ?? 0) + (row.input?.length ?? 0),
        0,
      ),
  });

  readonly #erase = batched(async (ids: string[]) => {
    const erase = (db: Database) =>
      db
        .updateTable("skills_steps")
        .set({ input: null })
        .where("job_id", "in", ids)
        .where("input", "is not", null)
        .execute();
    await this.store.persist((_, backend) => backend.write(erase));
    return ids;
  });

  constructor(private readonly store: Store) {}

  async load(jobId: string): Promise<ReturnType<typeof entriesOf>> {
    const rows: StepRow[] = [];
    for (let page: StepRow[] | undefined; !page || page.length === ROWS_AT_ONCE; rows.push(...page)) {
      page = await this.store.run((db) =>
        db
          .selectFrom("skills_steps")
          .selectAll()
          .where("job_id", "=", jobId)
          .where("position", ">", rows.at(-1)?.position ?? -1)
          .orderBy("position")
          .limit(ROWS_AT_ONCE)
          .execute(),
      );
    }
    return entriesOf(await Promise.all(rows.map((row) => this.store.cipher.decryptRow("skills_steps", row))));
  }

  /** The parts of a job's result that come of cut rows or unfinished pages. */
  async cutsOf(jobId: string): Promise<Truncation[]> {
    const root = await this.store.run((db) =>
      db
        .selectFrom("skills_steps")
        .select("entry")
        .where("job_id", "=", jobId)
        .where("position", "=", 0)
        .executeTakeFirst(),
    );
    return (root && JSON.parse(root.entry).cuts) ?? [];
  }

  /** For one run. While the database is down a flush waits, since nothing may start unrecorded. */
  storageFor({ id: jobId, is_encrypted }: JobHead, hidesResults: () => boolean): StepStorage {
    const changed = new Map<StepEntry, StepRow>();
    let encrypts = is_encrypted > 0;
    let last = Promise.resolve(true);
    const flush = async (isHeld: boolean) => {
      if (!isHeld || changed.size === 0) return isHeld;
      const rows = [...changed.values()];
      changed.clear();
      let isStored = false;
      await this.store.persist(async () => {
        isStored = await this.#write(encrypts ? await this.#encrypted(rows) : rows);
      });
      return isStored;
    };
    return {
      put(entry) {
        encrypts ||= holdsWriteOnly(entry.input.journal);
        const row = rowOf(jobId, entry, hidesResults());
        changed.set(entry, row);
        return lengthOf(row, entry);
      },
      flush() {
        last = last.then(flush);
        return last;
      },
    };
  }

  /** For a job that has ended. */
  async eraseInputs(jobId: string): Promise<void> {
    await this.#erase(jobId);
  }

  async list(job: Pick<Job, "id" | "state">, withResults: boolean): Promise<JobStep[]> {
    const { sql } = kysely();
    const rows = await this.store.run((db) =>
      db
        .selectFrom("skills_steps")
        .select("entry")
        .select((withResults ? sql`shown_call` : sql`null`).as("shown_call"))
        .select((withResults ? valueWithin(MAX_SHOWN_RESULT_BYTES, "result") : sql`null`).as("result"))
        .select((withResults ? isClipped(MAX_SHOWN_RESULT_BYTES, "result") : sql`0`).as("is_clipped"))
        .where("job_id", "=", job.id)
        .where("is_listed", "=", 1)
        .orderBy("position")
        .$castTo<ListedRow>()
        .execute(),
    );
    return stepsOf(job, rows);
  }

  #encrypted(rows: StepRow[]): Promise<StepRow[]> {
    return Promise.all(rows.map((row) => this.store.cipher.encryptRow("skills_steps", row)));
  }

  /** A process that was taken for dead has lost its jobs, and must not go on with their steps. */
  #writeEach(groups: StepRow[][]): Promise<boolean[]> {
    const { store } = this;
    const ids = groups.map(([first]) => `${first?.job_id}`);
    const write = async (transaction: Database) => {
      const jobs = transaction.selectFrom("skills_jobs").select(["id", "state", "process"]).where("id", "in", ids);
      const found = await (store.isShared ? jobs.orderBy("id").forShare() : jobs).execute();
      const held = new Set(
        found.filter((job) => job.state === "running" && job.process === store.process).map(({ id }) => id),
      );
      const rows = groups.flat().filter(({ job_id }) => held.has(job_id));
      for (let from = 0; from < rows.length; from += ROWS_AT_ONCE)
        await upsert(transaction, rows.slice(from, from + ROWS_AT_ONCE), store.isShared);
      return ids.map((id) => held.has(id));
    };
    return store.transact(write);
  }
}
