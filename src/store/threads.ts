import { randomUUID } from "node:crypto";
import { DispatchError } from "../core/call/errors.ts";
import type { Caller } from "../core/call/origin.ts";
import type { ThreadSummary } from "../core/call/thread.ts";
import { within } from "../util/async.ts";
import { clip } from "../util/text.ts";
import { bytesOf, takeWithinBytes } from "./batches.ts";
import { ifUnreadable } from "./cipher.ts";
import { ENCRYPTED, isEncrypted } from "./encryption-key.ts";
import { isOlderThan, startsWith } from "./expressions.ts";
import { kysely } from "./kysely.ts";
import { isId, type Store } from "./store.ts";
import type { Database, Tables, ThreadRow } from "./tables.ts";
import { ThreadChanges } from "./thread-changes.ts";
import { encryptThread, isThreadEncrypted } from "./thread-encryption.ts";
import { ifDeleted, ThreadValues } from "./thread-values.ts";

/** How much of a long thread is read back. */
const MAX_ENTRIES = 2000;
const MAX_BYTES = 16 * 1024 * 1024;
const RELEASE_WAIT_MS = 3000;
const ROWS_AT_ONCE = 200;
const UNREADABLE_TITLE = "[encrypted]";

const summaryOf = ({ id, title, parent_id, created_at, updated_at }: ThreadRow): ThreadSummary => ({
  id,
  title,
  ...(parent_id && { parentId: parent_id }),
  createdAt: new Date(created_at).toISOString(),
  updatedAt: new Date(updated_at).toISOString(),
});

export interface Listing {
  limit?: number;
  /** Only threads that were last used before this one. */
  before?: string;
  /** Subagents in place of chats: those of one thread, or with null those of none. */
  parentId?: string | null;
}

/** A subagent's thread as it begins. */
export interface Opening<Entry> {
  id: string;
  parentId?: string;
  title: string;
  entries: Entry[];
  values: Record<string, unknown>;
  /** What it is told may repeat a `writeOnly` value. */
  holdsWriteOnly: boolean;
}

export class ThreadBusy extends DispatchError {}

const busy = () => new ThreadBusy("CONFLICT", "A turn is running on this thread. Wait for it to end, or stop it.");

/** SQLite knows the case of ASCII letters alone. */
function casesOf(text: string): string[] {
  const cases = [text, text.toUpperCase(), text.replace(/^./u, (first) => first.toUpperCase())];
  return /^[a-z\d]*$/.test(text) ? [text] : [...new Set(cases)];
}

function newRow(manifest: string, owner: string, message: string): ThreadRow {
  const start = clip(message.replace(/[\s\0]+/g, " ").trim(), 60).toWellFormed();
  // What a caller writes must not pass for an encrypted value.
  const title = isEncrypted(start) ? ` ${start}` : start;
  const times = { created_at: Date.now(), updated_at: Date.now() };
  return {
    id: randomUUID(),
    manifest,
    owner,
    title,
    is_subagent: 0,
    is_encrypted: 0,
    parent_id: null,
    process: null,
    ...times,
  };
}

/** Conversations, as lists of entries. Each is its client's alone: not even an admin reads another's. */
export class Threads<Entry> {
  readonly changes: ThreadChanges;

  constructor(
    private readonly store: Store,
    private readonly manifest: string,
  ) {
    this.changes = new ThreadChanges(store);
  }

  async list(caller: Caller, { limit = 100, before, parentId }: Listing = {}): Promise<ThreadSummary[]> {
    if (!this.store.exists) return [];
    const last = before === undefined ? undefined : await this.#row(caller, before);
    const kind = parentId === undefined ? { is_subagent: 0 } : { is_subagent: 1, parent_id: parentId };
    const rows = await this.store.run((db) => {
      const own = this.#threadsIn(db).where((builder) => builder.and({ owner: caller.name, ...kind }));
      const older = own.where(isOlderThan("updated_at", last));
      return older.selectAll().orderBy("updated_at", "desc").orderBy("id", "desc").limit(limit).execute();
    });
    return Promise.all(rows.map((row) => this.#summary(row)));
  }

  /** Throws unless the thread is the caller's. */
  async find(caller: Caller, id: string) {
    const row = await this.#row(caller, id);
    const facts = { isSubagent: row.is_subagent > 0, isRunning: await this.#isHeld(row) };
    return { ...(await this.#summary(row)), ...facts, values: new ThreadValues(this.store, id) };
  }

  /** Does nothing if there is a thread with that id. */
  async open(
    { name }: Caller,
    { id, parentId, title, entries, values, holdsWriteOnly }: Opening<Entry>,
  ): Promise<void> {
    // What a subagent is told comes from its parent's conversation.
    const encrypts = holdsWriteOnly || (parentId !== undefined && (await isThreadEncrypted(this.store, parentId)));
    const stored = <Row extends object>(table: keyof Tables, rows: Row[]) =>
      encrypts ? Promise.all(rows.map((row) => this.store.cipher.encryptRow(table, row))) : rows;
    const row = await stored("skills_threads", [
      {
        ...newRow(this.manifest, name, title),
        id,
        is_subagent: 1,
        is_encrypted: Number(encrypts),
        parent_id: parentId ?? null,
      },
    ]);
    const messages = await stored(
      "skills_messages",
      entries.map((entry, index) => ({ thread_id: id, position: index + 1, entry: JSON.stringify(entry) })),
    );
    const named = await stored(
      "skills_thread_values",
      Object.entries(values).map(([key, value]) => ({ thread_id: id, name: key, json: JSON.stringify(value) })),
    );
    await this.store.run((db) =>
      db.transaction().execute(async (transaction) => {
        const adding = transaction.insertInto("skills_threads").values(row).returning("id");
        if (!(await adding.onConflict((conflict) => conflict.column("id").doNothing()).executeTakeFirst())) return;
        await transaction.insertInto("skills_thread_values").values(named).execute();
        for (let from = 0; from < messages.length; from += ROWS_AT_ONCE)
          await transaction
            .insertInto("skills_messages")
            .values(messages.slice(from, from + ROWS_AT_ONCE))
            .execute();
      }),
    );
  }

  /** Comes before a `writeOnly` value is stored in it. Whoever calls this has checked whose thread it is. */
  async encrypt(caller: Caller, id: string): Promise<void> {
    if (await isThreadEncrypted(this.store, id)) return;
    await encryptThread(this.store, id);
    // A notice also has SQLite clear the plain text out of its write-ahead log.
    this.changes.announce(caller);
  }

  /** The entries of these threads that may hold the most of some texts. Anything in an entry's JSON counts, and an encrypted one may hold any. */
  async entriesWith(ids: string[], texts: string[], { limit, offset }: { limit: number; offset: number }) {
    const { sql } = kysely();
    const holds = (text: string) =>
      sql.join(
        casesOf(text).map((each) => sql`lower(entry) like lower(${`%${each}%`})`),
        sql` or `,
      );
    const each = texts.map((text) => sql`case when ${holds(text)} then 1 else 0 end`);
    const count = sql<number>`(${sql.join(each, sql` + `)})`;
    const rows = await this.store.run((db) =>
      db
        .selectFrom("skills_messages")
        .selectAll()
        .where("thread_id", "in", ids)
        .where((eb) => eb(count, ">", 0).or(startsWith("entry", ENCRYPTED)))
        .orderBy(count, "desc")
        .orderBy("position", "desc")
        .orderBy("thread_id")
        .limit(limit)
        .offset(offset)
        .execute(),
    );
    return Promise.all(
      rows.map(async (row) => ({ id: row.thread_id, entry: await this.#entryOf(row).catch(ifUnreadable) })),
    );
  }

  async read(caller: Caller, id: string) {
    const row = await this.#row(caller, id);
    const [entries] = await this.#entries(id);
    return {
      ...(await this.#summary(row)),
      isRunning: await this.#isHeld(row),
      entries,
      values: new ThreadValues(this.store, id),
    };
  }

  async delete(caller: Caller, id: string): Promise<void> {
    const release = await this.#hold(await this.#row(caller, id));
    await this.store.run((db) => db.deleteFrom("skills_threads").where("id", "=", id).execute()).finally(release);
    this.changes.announce(caller);
  }

  /** Takes a thread for one turn, or starts one. The caller must `release` it. */
  async beginTurn(caller: Caller, id: string | undefined, firstMessage: string) {
    const row = await (id === undefined ? this.#create(caller, firstMessage) : this.#row(caller, id));
    const release = await this.#hold(row);
    try {
      let [entries, position] = await this.#entries(row.id);
      let encrypts = row.is_encrypted > 0;
      const append = async (entry: Entry, holdsWriteOnly = false) => {
        if (holdsWriteOnly) await this.encrypt(caller, row.id);
        // Another call may encrypt a subagent's thread during its turn, by a message to it.
        encrypts ||= holdsWriteOnly || (row.is_subagent > 0 && (await isThreadEncrypted(this.store, row.id)));
        const plain = { thread_id: row.id, position: ++position, entry: JSON.stringify(entry) };
        const values = encrypts ? await this.store.cipher.encryptRow("skills_messages", plain) : plain;
        await this.store.run((db) => db.insertInto("skills_messages").values(values).execute().catch(ifDeleted));
      };
      const values = new ThreadValues(this.store, row.id);
      return { id: row.id, isSubagent: row.is_subagent > 0, entries, append, release, values };
    } catch (error) {
      await release();
      throw error;
    }
  }

  /** A caller of the same name in another manifest is another caller. */
  #threadsIn(db: Database) {
    return db.selectFrom("skills_threads").where((eb) => eb("manifest", "=", this.manifest).or("manifest", "is", null));
  }

  async #create({ name }: Caller, message: string): Promise<ThreadRow> {
    const row = newRow(this.manifest, name, message);
    await this.store.run((db) => db.insertInto("skills_threads").values(row).execute());
    return row;
  }

  async #row({ name }: Caller, id: string): Promise<ThreadRow> {
    const row =
      isId(id) &&
      this.store.exists &&
      (await this.store.run((db) => this.#threadsIn(db).selectAll().where("id", "=", id).executeTakeFirst()));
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
      return latest.selectAll().limit(takeWithinBytes(sizes, MAX_BYTES).length).execute();
    });
    return [await Promise.all(rows.toReversed().map((row) => this.#entryOf(row))), rows[0]?.position ?? 0];
  }

  async #entryOf(row: Tables["skills_messages"]): Promise<Entry> {
    return JSON.parse((await this.store.cipher.decryptRow("skills_messages", row)).entry);
  }

  /** A thread whose key is missing can still be listed and deleted. */
  async #summary(row: ThreadRow): Promise<ThreadSummary> {
    const plain = await this.store.cipher.decryptRow("skills_threads", row).catch(ifUnreadable);
    return summaryOf(plain ?? { ...row, title: UNREADABLE_TITLE });
  }

  /** A holder is written as the process and the turn. */
  async #isHeld({ process: holder }: ThreadRow): Promise<boolean> {
    return holder !== null && this.store.isAlive(holder.split(" ")[0] as string);
  }

  async #hold(row: ThreadRow): Promise<() => Promise<void>> {
    if (await this.#isHeld(row)) throw busy();
    const holder = `${this.store.process} ${randomUUID()}`;
    const pass = (from: string | null, to: string | null) =>
      this.store.run((db) =>
        db
          .updateTable("skills_threads")
          .set({ process: to, manifest: this.manifest, updated_at: Date.now() })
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
