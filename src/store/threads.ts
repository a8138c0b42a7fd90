import { randomUUID } from "node:crypto";
import { DispatchError } from "../core/errors.ts";
import type { Caller } from "../core/origin.ts";
import { within } from "../util/async.ts";
import { clip } from "../util/text.ts";
import { bytesOf, thatFit } from "./batches.ts";
import { isId, type Store } from "./store.ts";
import type { ThreadRow } from "./tables.ts";

/** How much of a long thread is read back. */
const MAX_ENTRIES = 2000;
const MAX_BYTES = 16 * 1024 * 1024;
const RELEASE_WAIT_MS = 3000;

export interface ThreadSummary {
  id: string;
  title: string;
  createdAt: string;
  updatedAt: string;
}

const summaryOf = ({ id, title, created_at, updated_at }: ThreadRow): ThreadSummary => ({
  id,
  title,
  createdAt: new Date(created_at).toISOString(),
  updatedAt: new Date(updated_at).toISOString(),
});

const busy = () => new DispatchError("CONFLICT", "A turn is running on this thread. Wait for it to end, or stop it.");

/** Conversations, as lists of entries. Each is its client's alone: not even an admin reads another's. */
export class Threads<Entry> {
  constructor(private readonly store: Store) {}

  async list({ name }: Caller, limit = 100): Promise<ThreadSummary[]> {
    if (!this.store.exists) return [];
    const rows = await this.store.run((db) =>
      db
        .selectFrom("skills_threads")
        .selectAll()
        .where("owner", "=", name)
        .orderBy("updated_at", "desc")
        .limit(limit)
        .execute(),
    );
    return rows.map(summaryOf);
  }

  async read(caller: Caller, id: string) {
    const row = await this.#row(caller, id);
    const [entries] = await this.#entries(id);
    return { ...summaryOf(row), isRunning: await this.#isHeld(row), entries };
  }

  async delete(caller: Caller, id: string): Promise<void> {
    const release = await this.#hold(await this.#row(caller, id));
    await this.store.run((db) => db.deleteFrom("skills_threads").where("id", "=", id).execute()).finally(release);
  }

  /** Takes a thread for one turn, or starts one. The caller must `release` it. */
  async beginTurn(caller: Caller, id: string | undefined, firstMessage: string) {
    const row = await (id === undefined ? this.#create(caller, firstMessage) : this.#row(caller, id));
    const release = await this.#hold(row);
    try {
      let [entries, position] = await this.#entries(row.id);
      const append = async (entry: Entry) => {
        const values = { thread_id: row.id, position: ++position, entry: JSON.stringify(entry) };
        await this.store.run((db) => db.insertInto("skills_messages").values(values).execute());
      };
      return { id: row.id, entries, append, release };
    } catch (error) {
      await release();
      throw error;
    }
  }

  async #create({ name }: Caller, message: string): Promise<ThreadRow> {
    const title = clip(message.replace(/[\s\0]+/g, " ").trim(), 60).toWellFormed();
    const row = { id: randomUUID(), owner: name, title, process: null, created_at: Date.now(), updated_at: Date.now() };
    await this.store.run((db) => db.insertInto("skills_threads").values(row).execute());
    return row;
  }

  async #row({ name }: Caller, id: string): Promise<ThreadRow> {
    const row =
      isId(id) &&
      this.store.exists &&
      (await this.store.run((db) =>
        db.selectFrom("skills_threads").selectAll().where("id", "=", id).executeTakeFirst(),
      ));
    if (row && row.owner === name) return row;
    throw new DispatchError(
      "NOT_FOUND",
      `There is no thread "${clip(id, 40)}". List your threads, or chat with no threadId to start one.`,
    );
  }

  /** With the last position. */
  async #entries(id: string): Promise<[Entry[], number]> {
    const rows = await this.store.run(async (db) => {
      const latest = db.selectFrom("skills_messages").where("thread_id", "=", id).orderBy("position", "desc");
      const sizes = await latest.select(bytesOf("entry").as("bytes")).limit(MAX_ENTRIES).execute();
      return latest.selectAll().limit(thatFit(sizes, MAX_BYTES).length).execute();
    });
    return [rows.map(({ entry }) => JSON.parse(entry)).reverse(), rows[0]?.position ?? 0];
  }

  /** A holder is written as the process and the turn. */
  async #isHeld({ process: holder }: ThreadRow): Promise<boolean> {
    return holder !== null && this.store.run((_, backend) => backend.isAlive(holder.split(" ")[0] as string));
  }

  async #hold(row: ThreadRow): Promise<() => Promise<void>> {
    if (await this.#isHeld(row)) throw busy();
    const holder = `${this.store.process} ${randomUUID()}`;
    const pass = (from: string | null, to: string | null) =>
      this.store.run((db) =>
        db
          .updateTable("skills_threads")
          .set({ process: to, updated_at: Date.now() })
          .where((builder) => builder.and({ id: row.id, process: from }))
          .returning("id")
          .executeTakeFirst(),
      );
    const release = () =>
      within(
        RELEASE_WAIT_MS,
        this.store.persist(() => pass(holder, null)),
      );
    const taken = await pass(row.process, holder).catch((error) => {
      void release();
      throw error;
    });
    if (!taken) throw busy();
    return release;
  }
}
