import { setImmediate as nextTurn } from "node:timers/promises";
import type { SelectQueryBuilder } from "kysely";
import type { Job, JobState } from "../core/call/job.ts";
import { takeWithinBytes } from "../store/batches.ts";
import { ifUnreadable } from "../store/cipher.ts";
import { isClipped, isOlderThan, valueWithin } from "../store/expressions.ts";
import { kysely } from "../store/kysely.ts";
import type { Store } from "../store/store.ts";
import type { Database, Tables } from "../store/tables.ts";
import { readById } from "./read-by-id.ts";
import { HEAD, type JobHead, type JobValues, jobOf, overseesJob, type Viewer } from "./row.ts";
import type { StepTable } from "./workflows/step-table.ts";

export const MAX_SHOWN_BYTES = 256 * 1024;
const ROWS_AT_ONCE = 10;
const ROWS_SEARCHED_AT_ONCE = 2000;

type Column = keyof JobValues;
const LISTED: Column[] = ["shown_args", "progress", "question", "waits_at", "error"];
const ALL: Column[] = [...LISTED, "result"];

export interface Selection {
  viewer: Viewer;
  owner?: string;
  state?: JobState;
  q?: string;
  /** Only jobs older than this one. */
  before?: Position;
  since?: number;
  until?: number;
  /** Jobs that count whoever their owner is. */
  alsoIds?: string[];
}

export type Position = Pick<JobHead, "id" | "created_at">;

function hasName(q: string) {
  const { sql } = kysely();
  const pattern = `%${q.replace(/[!%_]/g, "!$&")}%`;
  return sql<boolean>`(id = ${q} or lower(skill || ' ' || owner) like lower(${pattern}) escape '!')`;
}

function selected<Row>(
  all: SelectQueryBuilder<Tables, "skills_jobs", Row>,
  { owner, state, q, before, since = 0, until, alsoIds = [] }: Selection,
) {
  let query = all.where(isOlderThan("created_at", before)).orderBy("created_at", "desc").orderBy("id", "desc");
  // With no bound on the time, SQLite would sort all of a manifest's jobs, and not read them in the order of the index.
  query = query.where("created_at", ">=", since);
  if (until !== undefined) query = query.where("created_at", "<", until);
  if (owner !== undefined)
    query = query.where((eb) =>
      alsoIds.length > 0 ? eb("owner", "=", owner).or("id", "in", alsoIds) : eb("owner", "=", owner),
    );
  if (q) query = query.where(hasName(q));
  return state ? query.where("state", "=", state) : query;
}

type ClippedRow = JobHead & JobValues & { is_clipped: number };
type SizedRow = ClippedRow & { bytes: number };

/** Reads the values in `columns` where they are small. */
function selectClipped(db: Database, columns: Column[]) {
  const { sql } = kysely();
  const value = (column: Column) => (columns.includes(column) ? valueWithin(MAX_SHOWN_BYTES, column) : sql`null`);
  return db
    .selectFrom("skills_jobs")
    .select(HEAD)
    .select(ALL.map((column) => value(column).as(column)))
    .select(isClipped(MAX_SHOWN_BYTES, ...columns).as("is_clipped"))
    .$castTo<ClippedRow>();
}

const clippedJobOf = (row: ClippedRow, viewer?: Viewer): Job =>
  row.is_clipped ? { ...jobOf(row, viewer), clipped: true } : jobOf(row, viewer);

/** The jobs of one manifest, as callers see them. */
export class JobReader {
  #largeReads: Promise<unknown> = Promise.resolve();
  readonly #anyClippedRow;

  constructor(
    private readonly store: Store,
    private readonly steps: StepTable,
    private readonly manifest: string,
  ) {
    this.#anyClippedRow = readById(store, (db) => selectClipped(db, ALL));
  }

  /** Gives the job as each viewer sees it. Those who see it alike get the same object. */
  async clipped(id: string): Promise<((viewer: Viewer) => Job) | undefined> {
    const stored = await this.#clippedRow(id);
    if (!stored) return undefined;
    const row = stored.is_encrypted ? await this.#decryptedOrClipped(stored) : stored;
    const views = new Map<boolean, Job>();
    return (viewer) => {
      const seesMore = row.waits_at !== null && overseesJob(viewer, row);
      if (!views.has(seesMore)) views.set(seesMore, clippedJobOf(row, viewer));
      return views.get(seesMore) as Job;
    };
  }

  async whole(id: string, viewer?: Viewer, listsSteps = (_state: JobState) => true): Promise<Job | undefined> {
    const row = await this.wholeRow(id);
    if (!row?.workflow_phase || !listsSteps(row.state)) return row && jobOf(row, viewer);
    const isMasked = row.is_inner && !viewer?.seesInner;
    const steps = await this.steps.list(row, viewer?.admin === true && !isMasked);
    return { ...jobOf(row, viewer), steps: isMasked ? steps.map(({ error: _, ...step }) => step) : steps };
  }

  async wholeRow(id: string): Promise<(JobHead & JobValues) | undefined> {
    const row = await this.#storedRow(id);
    if (!row?.is_encrypted) return row;
    // A job whose key is missing can be cancelled, and the question that it had then no longer matters.
    return row.state === "cancelled" ? this.#decryptedOrClipped(row) : this.store.cipher.decryptRow("skills_jobs", row);
  }

  async #clippedRow(id: string): Promise<ClippedRow | undefined> {
    const row = await this.#anyClippedRow(id);
    return row?.manifest === this.manifest ? row : undefined;
  }

  /** A job whose key is missing must not keep others from being listed. */
  async #decryptedOrClipped<Row extends JobHead & JobValues>(row: Row): Promise<Row> {
    const plain = await this.store.cipher.decryptRow("skills_jobs", row).catch(ifUnreadable);
    return plain ?? { ...row, question: null, result: null, is_clipped: 1 };
  }

  /** Large jobs are read one at a time, since hundreds of callers may be waiting for the same one. */
  async #storedRow(id: string): Promise<(JobHead & JobValues) | undefined> {
    const row = await this.#clippedRow(id);
    if (!row?.is_clipped) return row;
    const read = (db: Database) => db.selectFrom("skills_jobs").select(HEAD).select(ALL).where("id", "=", id);
    const reading = this.#largeReads.then(() => this.store.run((db) => read(db).executeTakeFirst()));
    const pause = () => nextTurn();
    this.#largeReads = reading.then(pause, pause);
    return reading;
  }

  /** Newest first, clipped, and without results. It stops at `limit` jobs or at about `maxBytes`. */
  async page(selection: Selection, limit: number, maxBytes: number): Promise<{ jobs: Job[]; hasMore: boolean }> {
    const jobs: Job[] = [];
    let room = maxBytes;
    let { before } = selection;
    for (;;) {
      const wanted = limit - jobs.length;
      const [rest, count] = [{ ...selection, before }, Math.min(wanted + 1, ROWS_AT_ONCE)];
      const rows = await (selection.q ? this.#search(rest, count) : this.#slice(rest, count));
      const taken = room > 0 ? takeWithinBytes(rows.slice(0, wanted), room) : [];
      for (const row of taken) {
        jobs.push(clippedJobOf(row.is_encrypted ? await this.#decryptedOrClipped(row) : row, selection.viewer));
        room -= row.bytes;
      }
      if (taken.length < ROWS_AT_ONCE) return { jobs, hasMore: taken.length < rows.length };
      before = taken.at(-1);
      await nextTurn();
    }
  }

  /** No index finds a part of a name, so it reads a stretch of time at once, and lets other work run in between. */
  async #search(selection: Selection, count: number): Promise<SizedRow[]> {
    const found: SizedRow[] = [];
    for (let { until } = selection; ; await nextTurn()) {
      const oldest = await this.store.run((db) =>
        selected(db.selectFrom("skills_jobs").select("created_at"), { ...selection, q: undefined, until })
          .limit(1)
          .offset(ROWS_SEARCHED_AT_ONCE)
          .executeTakeFirst(),
      );
      const since = oldest?.created_at ?? selection.since;
      found.push(...(await this.#slice({ ...selection, since, until }, count - found.length)));
      if (!oldest || found.length === count) return found;
      until = since;
    }
  }

  async #slice(selection: Selection, count: number): Promise<SizedRow[]> {
    const rows = await this.store.run((db) =>
      selected(selectClipped(db, LISTED), selection).where("manifest", "=", this.manifest).limit(count).execute(),
    );
    return rows.map((row) => ({ ...row, bytes: Buffer.byteLength(LISTED.map((column) => row[column]).join("")) }));
  }
}
