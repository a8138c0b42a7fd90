import type { ExpressionBuilder } from "kysely";
import { OPEN_STATES } from "../core/call/job.ts";
import { isFileId } from "../core/values/file.ts";
import { isOlderThan } from "../store/expressions.ts";
import type { Store } from "../store/store.ts";
import type { Database, FileRow, Tables } from "../store/tables.ts";

type Builder = ExpressionBuilder<Tables, "skills_files">;
type Changes = Partial<FileRow>;

type Usage = Record<"bytes" | "count", number>;

const ROWS_AT_ONCE = 200;

/** A job that has used the file is open, can be resumed, or ended after `endedAfter`. It began by `since`. */
const isHeld = (eb: Builder, endedAfter = Number.MAX_SAFE_INTEGER, since = Number.MAX_SAFE_INTEGER) =>
  eb.exists(
    eb
      .selectFrom("skills_file_uses")
      .innerJoin("skills_jobs", "skills_jobs.id", "skills_file_uses.call_id")
      .select("skills_jobs.id")
      .whereRef("skills_file_uses.file_id", "=", "skills_files.id")
      .where("skills_jobs.created_at", "<=", since)
      .where((job) =>
        job.or([
          job("skills_jobs.state", "in", OPEN_STATES),
          job("skills_jobs.state", "=", "interrupted").and("skills_jobs.workflow_phase", "!=", ""),
          job("skills_jobs.updated_at", ">", endedAfter),
        ]),
      ),
  );

/** What the database knows of one manifest's files. A purge takes those of any. */
export class FileTable {
  constructor(
    private readonly store: Store,
    private readonly manifest: string,
    private readonly lifeMs: number,
  ) {}

  /** Those that have neither expired nor been removed. */
  async find(ids: string[]): Promise<FileRow[]> {
    const valid = ids.filter(isFileId);
    if (valid.length === 0 || !this.store.exists) return [];
    return this.store.run((db) =>
      db
        .selectFrom("skills_files")
        .selectAll()
        .where("id", "in", valid)
        .where("manifest", "=", this.manifest)
        .where(this.#isKept)
        .execute(),
    );
  }

  /** Newest first. */
  async list(owner: string, limit: number, before?: FileRow): Promise<FileRow[]> {
    if (!this.store.exists) return [];
    return this.store.run((db) =>
      db
        .selectFrom("skills_files")
        .selectAll()
        .where((eb) => eb.and({ owner, manifest: this.manifest, state: "ready" }))
        .where(isOlderThan("created_at", before))
        .where(this.#isKept)
        .orderBy("created_at", "desc")
        .orderBy("id", "desc")
        .limit(limit)
        .execute(),
    );
  }

  async add(row: FileRow): Promise<void> {
    await this.store.write((db) => db.insertInto("skills_files").values(row).execute());
  }

  /** False if the row is no longer as expected. */
  async change(expected: Changes, changes: Changes): Promise<boolean> {
    const { numUpdatedRows } = await this.store.write((db) =>
      db
        .updateTable("skills_files")
        .set(changes)
        .where((eb) => eb.and(expected))
        .executeTakeFirstOrThrow(),
    );
    return numUpdatedRows > 0;
  }

  /** Has a row count as `size` bytes, unless its owner would pass a limit. Gives that limit. */
  reserve({ id, owner, state }: FileRow, size: number, limits: Usage): Promise<keyof Usage | undefined> {
    return this.store.transact(async (transaction, backend) => {
      await backend.lock(transaction, `files of ${owner}`);
      const others = await transaction
        .selectFrom("skills_files")
        .select(({ fn }) => [fn.sum("size").as("bytes"), fn.countAll().as("count")])
        .where((eb) => eb.and({ owner, manifest: this.manifest }).and("state", "!=", "removed").and("id", "!=", id))
        .executeTakeFirstOrThrow();
      const fits = size === 0 || Number(others.bytes) + size <= limits.bytes;
      // One that does not fit gives up what it had at once, so that those beside it are not refused for that.
      await transaction
        .updateTable("skills_files")
        .set({ size: fits ? size : 0 })
        .where((eb) => eb.and({ id, state }))
        .execute();
      return fits ? (Number(others.count) < limits.count ? undefined : "count") : "bytes";
    });
  }

  /** Gives the row, or an earlier one with its digest. Undefined if it is no longer being written. */
  markReady({ id, owner, size, digest }: FileRow): Promise<FileRow | undefined> {
    return this.store.transact(async (transaction, backend) => {
      if (digest) await backend.lock(transaction, `files of ${owner}`);
      const earlier = digest ? await this.#renew(transaction, owner, digest) : undefined;
      if (earlier) return earlier;
      return transaction
        .updateTable("skills_files")
        .set({ state: "ready", size, digest, created_at: Date.now() })
        .where((eb) => eb.and({ id, state: "writing" }))
        .returningAll()
        .executeTakeFirst();
    });
  }

  /** Has an upload link take another try, unless its file has been removed meanwhile. */
  async markRequested(id: string): Promise<void> {
    await this.store.run((db) =>
      db
        .updateTable("skills_files")
        .set({ state: "requested", size: 0 })
        .where("id", "=", id)
        .where("state", "!=", "removed")
        .execute(),
    );
  }

  /** The owner's file with this digest, which is then kept as if it were new. */
  renew(owner: string, digest: string): Promise<FileRow | undefined> {
    return this.store.run((db) => this.#renew(db, owner, digest));
  }

  /** Whether a job that has used the file was there by `since`, and is open or ended after `endedAfter`. */
  async hasWaitedInJob(id: string, since: number, endedAfter: number): Promise<boolean> {
    const row = await this.store.run((db) =>
      db
        .selectFrom("skills_files")
        .select("id")
        .where((eb) => eb("id", "=", id).and(isHeld(eb, endedAfter, since)))
        .executeTakeFirst(),
    );
    return row !== undefined;
  }

  /** Any of these calls may become a job, whose id is the call's. */
  async noteUses(fileIds: string[], callIds: string[]): Promise<void> {
    await this.store.transact(async (transaction) => {
      for (const call_id of callIds) {
        const rows = fileIds.map((file_id) => ({
          id: `${file_id} ${call_id}`,
          file_id,
          call_id,
          updated_at: Date.now(),
        }));
        const inserting = transaction.insertInto("skills_file_uses").values(rows);
        await inserting.onConflict((conflict) => conflict.doNothing()).execute();
      }
    });
  }

  /** The ids of the jobs that have used a file, with those that await approval first. */
  async jobsUsing(id: string, limit: number): Promise<string[]> {
    const jobs = await this.store.run((db) =>
      db
        .selectFrom("skills_file_uses")
        .innerJoin("skills_jobs", "skills_jobs.id", "skills_file_uses.call_id")
        .select("skills_jobs.id")
        .where("file_id", "=", id)
        .orderBy((eb) => eb("skills_jobs.state", "=", "awaiting_approval"), "desc")
        .orderBy("skills_jobs.created_at", "desc")
        .limit(limit)
        .execute(),
    );
    return jobs.map((job) => job.id);
  }

  /** False if a job still needs it. */
  async markRemoved(id: string): Promise<boolean> {
    const { numUpdatedRows } = await this.store.run((db) =>
      db
        .updateTable("skills_files")
        .set({ state: "removed" })
        .where((eb) => eb("id", "=", id).and(eb.not(isHeld(eb))))
        .executeTakeFirstOrThrow(),
    );
    return numUpdatedRows > 0;
  }

  /** All that an owner had at a time, except what a job still needs. */
  async markRemovedOf(owner: string, at: number): Promise<void> {
    if (!this.store.exists) return;
    await this.store.run((db) =>
      db
        .updateTable("skills_files")
        .set({ state: "removed" })
        .where((eb) =>
          eb.and([eb.and({ owner, manifest: this.manifest }), eb("created_at", "<=", at), eb.not(isHeld(eb))]),
        )
        .execute(),
    );
  }

  /** Marks the files that have expired, and those whose writers have died. */
  async markUnwanted(): Promise<void> {
    await this.store.run(async (db, backend) => {
      const removing = db.updateTable("skills_files").set({ state: "removed" });
      await removing
        .where("state", "in", ["requested", "ready"])
        .where("created_at", "<", Date.now() - this.lifeMs)
        .where((eb) => eb.not(this.#isKept(eb)))
        .execute();
      const writers = db.selectFrom("skills_files").select("process").distinct().where("state", "=", "writing");
      for (const { process } of await writers.execute())
        if (!(await backend.isAlive(process)))
          await removing.where((eb) => eb.and({ process, state: "writing" })).execute();
    });
  }

  /** Some of those whose bytes have yet to go. */
  async removedIds(): Promise<string[]> {
    const rows = await this.store.run((db) =>
      db.selectFrom("skills_files").select("id").where("state", "=", "removed").limit(ROWS_AT_ONCE).execute(),
    );
    return rows.map(({ id }) => id);
  }

  async forget(ids: string[]): Promise<void> {
    await this.store.run((db) => db.deleteFrom("skills_files").where("id", "in", ids).execute());
  }

  #renew(db: Database, owner: string, digest: string): Promise<FileRow | undefined> {
    return db
      .updateTable("skills_files")
      .set({ created_at: Date.now() })
      .where((eb) => eb.and({ digest, owner, manifest: this.manifest, state: "ready" }))
      .returningAll()
      .executeTakeFirst();
  }

  readonly #isKept = (eb: Builder) => {
    const oldest = Date.now() - this.lifeMs;
    return eb("state", "!=", "removed").and(eb("created_at", ">", oldest).or(isHeld(eb, oldest)));
  };
}
