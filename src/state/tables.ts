import type { Kysely } from "kysely";
import type { JobState } from "../core/job.ts";

// Times are milliseconds since the epoch, and structured values are JSON text, which both databases treat alike.

export interface JobRow {
  id: string;
  /** Two manifests may share a database, and a job is for the skill of one. */
  manifest: string;
  skill: string;
  version: string | null;
  /** The id of the layer that the skill was found in. */
  layer: string;
  fingerprint: string;
  owner: string;
  /** What the call needs in order to run, `writeOnly` values included. Erased when the job ends. */
  input: string | null;
  shown_args: string;
  read_only: number;
  state: JobState;
  /** The process that runs it, or else the one that took it in. */
  process: string;
  attempts: number;
  cancel_requested: number;
  progress: string | null;
  question: string | null;
  decision: string | null;
  result: string | null;
  error: string | null;
  created_at: number;
  updated_at: number;
  expires_at: number | null;
}

export interface KeyRow {
  id: string;
  request: string;
  call_id: string;
  process: string;
  outcome: string | null;
  updated_at: number;
}

export interface ThreadRow {
  id: string;
  owner: string;
  title: string;
  /** The process in which a turn is running. */
  process: string | null;
  created_at: number;
  updated_at: number;
}

export interface Tables {
  skills_migrations: { version: number };
  skills_jobs: JobRow;
  skills_keys: KeyRow;
  skills_withdrawals: { id: string; fingerprint: string; updated_at: number };
  skills_threads: ThreadRow;
  skills_messages: { thread_id: string; position: number; entry: string };
  skills_embeddings: { id: string; vector: string; updated_at: number };
  skills_notices: { position: number; process: string; notice: string; updated_at: number };
}

export type Database = Kysely<Tables>;

/** Tells every process that a job has changed. */
export interface Notice {
  id: string;
  owner: string;
  state: JobState;
  cancel?: boolean;
}

/** Which jobs a process could take now. A backend may offer others too. */
export interface QueueHint {
  manifest: string;
  busySkills: string[];
}

/** What SQLite and PostgreSQL each do in a way of their own. */
export interface Backend {
  readonly db: Database;
  /** Keeps other processes from migrating until this transaction ends. */
  lockForMigration(transaction: Database): Promise<void>;
  /** Shows this process as alive, and begins to pass on other processes' notices. */
  join(onNotice: (notice: Notice) => void): Promise<void>;
  isAlive(process: string): Promise<boolean>;
  publish(notice: Notice): Promise<void>;
  /** Called in the transaction that makes a job `queued`. */
  enqueue(transaction: Database, id: string): Promise<void>;
  /** Offers queued jobs until `count` are taken. One that is not taken comes again later. */
  handOut(count: number, take: (id: string) => Promise<boolean>, hint: QueueHint): Promise<void>;
  /** For the rate limiter, where counts are shared. */
  readonly pool?: unknown;
  tidy?(): Promise<void>;
  close(): Promise<void>;
}
