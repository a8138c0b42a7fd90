import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { DispatchError } from "../core/call/errors.ts";
import type { Log } from "../core/values/types.ts";
import type { Settings } from "../settings/settings.ts";
import { within } from "../util/async.ts";
import { Listeners } from "../util/listeners.ts";
import { SetupError } from "../util/setup-error.ts";
import { isFile } from "../util/sources.ts";
import { causeOf, messageOf, plural } from "../util/text.ts";
import type { AccountNotice, Backend, JobNotice, Notice, SavedNotice, ThreadNotice } from "./backend.ts";
import { batched } from "./batched.ts";
import { Cipher } from "./cipher.ts";
import type { IsClient } from "./migrate-rows.ts";
import type { Database } from "./tables.ts";

const RETRY_MS = 500;
/** Under load, notices gather for this long, and share a statement. */
const NOTICE_PAUSE_MS = 10;
const LAST_NOTICES_MS = 1000;
const REFUSAL_WAIT_MS = 500;

/** Ids come from callers, and PostgreSQL fails on some text that is none. */
export const isId = (text: string): boolean => /^[\da-f-]{36}$/.test(text);

/** The database. It is opened when first needed, and again after a failure to open it. */
export class Store {
  /** Names this process in the rows that it holds. */
  readonly process = randomUUID();
  readonly notices = new Listeners<JobNotice>();
  readonly threadNotices = new Listeners<ThreadNotice>();
  readonly accountNotices = new Listeners<AccountNotice>();
  readonly savedNotices = new Listeners<SavedNotice>();
  readonly cipher: Cipher;
  readonly #file: string;
  #opening?: Promise<Backend>;
  #failure?: string;
  #closed = false;
  #published: Promise<unknown> = Promise.resolve();
  readonly #publish = batched(async (notices: Notice[]) => {
    await this.run((_, backend) => backend.publish(notices));
    await sleep(NOTICE_PAUSE_MS);
    return notices;
  });

  constructor(
    private readonly settings: Settings,
    private readonly log: Log,
    private readonly isClient?: IsClient,
  ) {
    this.#file = settings.databaseFile;
    this.cipher = new Cipher(settings);
  }

  /** Whether there may be anything in it, which can be asked without opening it. */
  get exists(): boolean {
    return this.#opening !== undefined || this.isShared || isFile(this.#file);
  }

  get isShared(): boolean {
    return this.settings.databaseUrl !== undefined;
  }

  async warnOfJobsLeftBehind(): Promise<void> {
    if (!this.isShared || !isFile(this.#file)) return;
    const { countOpenJobs } = await import("./sqlite-file.ts");
    let count: number;
    try {
      count = countOpenJobs(this.#file);
    } catch (error) {
      return this.log.warn(`${this.#file} may have unfinished jobs, but cannot be read: ${messageOf(error)}`);
    }
    if (count === 0) return;
    const remedy = 'They do not run while SKILLS_DATABASE_URL is set. Move them with "skill-dispatcher state move".';
    this.log.warn(`${this.#file} has ${plural(count, "unfinished job")}. ${remedy}`);
  }

  /** Why a shared database cannot be reached, if it cannot. Opening it would migrate it, which a check must not do. */
  async whyUnreachable(): Promise<string | undefined> {
    const { databaseUrl } = this.settings;
    if (!databaseUrl) return undefined;
    const { ping } = await import("./postgres.ts");
    return ping(databaseUrl, this.settings.env).then(() => undefined, causeOf);
  }

  /** A shared database answers, but this process may not use it, as when it cannot be migrated yet. An outage is not that. */
  async isRefused(): Promise<boolean> {
    if (!this.isShared || this.#closed) return false;
    const refusal = this.#backend().then(
      () => false,
      (error) => error instanceof SetupError,
    );
    return (await within(REFUSAL_WAIT_MS, refusal)) ?? false;
  }

  /** Any failure of the database comes out as STORE_UNAVAILABLE. */
  async run<T>(work: (db: Database, backend: Backend) => Promise<T>): Promise<T> {
    try {
      if (this.#closed) throw new DispatchError("STORE_UNAVAILABLE", "The service is shutting down. Try again.");
      const backend = await this.#backend();
      return await work(backend.db, backend);
    } catch (error) {
      if (error instanceof DispatchError) throw error;
      const cause = causeOf(error);
      if (cause !== this.#failure) this.log.error(`The database cannot be used: ${cause}`);
      this.#failure = cause;
      if (error instanceof SetupError) throw new DispatchError("STORE_UNAVAILABLE", cause);
      const state = /disk is full|no space/i.test(cause) ? "is out of disk space" : "cannot be used right now";
      throw new DispatchError("STORE_UNAVAILABLE", `The database ${state}. Try again.`, { retryAfterSeconds: 2 });
    }
  }

  /** On SQLite it may share a transaction with other writes, so `work` must not throw to refuse something. */
  write<T>(work: (db: Database, backend: Backend) => Promise<T>): Promise<T> {
    return this.run((_, backend) => backend.write((db) => work(db, backend)));
  }

  /** The same, always in a transaction. */
  transact<T>(work: (transaction: Database, backend: Backend) => Promise<T>): Promise<T> {
    return this.write((db, backend) =>
      db.isTransaction ? work(db, backend) : db.transaction().execute((own) => work(own, backend)),
    );
  }

  /** For what has happened and must be written down: tries until it works, or the store is closed. */
  async persist(work: (db: Database, backend: Backend) => Promise<unknown>): Promise<void> {
    while (!this.#closed) {
      try {
        await this.run(work);
        return;
      } catch {
        await sleep(RETRY_MS);
      }
    }
  }

  isAlive(process: string): Promise<boolean> {
    return this.run((_, backend) => backend.isAlive(process));
  }

  /** A notice only speeds things up: whoever waits for one also looks again by itself. */
  announce(...notices: Notice[]): void {
    for (const notice of notices) {
      this.#deliver(notice);
      this.#published = this.#publish(notice).catch(() => {});
    }
  }

  async close(): Promise<void> {
    await within(LAST_NOTICES_MS, this.#published);
    this.#closed = true;
    await this.#opening?.then(
      (backend) => backend.close(),
      () => {},
    );
  }

  #backend(): Promise<Backend> {
    this.#opening ??= this.#open().catch((error) => {
      this.#opening = undefined;
      throw error;
    });
    return this.#opening;
  }

  #deliver(notice: Notice): void {
    if ("threadsOf" in notice) this.threadNotices.emit(notice);
    else if ("account" in notice) this.accountNotices.emit(notice);
    else if ("savedBy" in notice) this.savedNotices.emit(notice);
    else this.notices.emit(notice);
  }

  async #open(): Promise<Backend> {
    const { databaseUrl } = this.settings;
    const { prepareDatabase } = await import("./prepare-database.ts");
    const backend: Backend = databaseUrl
      ? new (await import("./postgres.ts")).PostgresBackend(databaseUrl, this.settings, this.process, this.log)
      : new (await import("./sqlite.ts")).SqliteBackend(this.#file, this.process);
    try {
      await prepareDatabase(backend, this.settings, this.log, this.isClient);
      await backend.join((notice) => this.#deliver(notice));
      return backend;
    } catch (error) {
      await backend.close().catch(() => {});
      throw error;
    }
  }
}
