import type { JobState } from "../core/call/job.ts";
import type { PostgresBroker } from "./postgres-broker.ts";
import type { Database } from "./tables.ts";

/** Tells every process that a job has changed. */
export interface JobNotice {
  id: string;
  owner: string;
  state: JobState;
  cancel?: boolean;
}

/** The same, for the threads of the caller that it names. */
export interface ThreadNotice {
  threadsOf: string;
}

/** The same, for an account that has been connected or disconnected. */
export interface AccountNotice {
  account: string;
  owner: string;
}

/** The same, for the saved skills of the owner that it names. */
export interface SavedNotice {
  savedBy: string;
}

export type Notice = JobNotice | ThreadNotice | AccountNotice | SavedNotice;

export const MIGRATION_LOCK = "skills_migrations";

/** What SQLite and PostgreSQL each do in a way of their own. */
export interface Backend {
  readonly db: Database;
  /** False while other processes could take this one for dead. */
  readonly holdsLivenessLock: boolean;
  /** Makes other transactions that ask for this name wait until this one ends. */
  lock(transaction: Database, name: string): Promise<void>;
  /** For a batch's write. It may be given a transaction that it shares with other batches, and they then fail together. */
  write<T>(work: (db: Database) => Promise<T>): Promise<T>;
  /** True once for a database that has been restored from a backup: in the first transaction that asks and commits. */
  wasRestored(transaction: Database): Promise<boolean>;
  /** Shows this process as alive, and begins to pass on other processes' notices. */
  join(onNotice: (notice: Notice) => void): Promise<void>;
  isAlive(process: string): Promise<boolean>;
  /** Whether a process of any release has joined, and is alive. Is asked before this one joins. */
  hasOtherProcesses(transaction: Database): Promise<boolean>;
  publish(notices: Notice[]): Promise<void>;
  /** Only a shared database has one. */
  readonly broker?: PostgresBroker;
  /** For the rate limiter, where counts are shared. */
  readonly pool?: unknown;
  tidy?(): Promise<void>;
  close(): Promise<void>;
}
