import type { Kysely } from "kysely";
import type { JobState } from "../core/call/job.ts";

// Times are milliseconds since the epoch, and structured values are JSON text, which both databases treat alike.

/** For a job that is made of steps and has begun: whether it is doing or undoing them. Otherwise empty. */
export type WorkflowPhase = "" | "steps" | "undo";

export interface JobRow {
  id: string;
  /** Two manifests may share a database, and a job is for the skill of one. */
  manifest: string;
  skill: string;
  version: string | null;
  /** The id of the layer that the skill was found in. */
  layer: string;
  /** Of the whole records that the skill reached when it was called. */
  fingerprint: string;
  /** The same, less their wording. Null in a job of database format 2. */
  behaviour: string | null;
  /** What let the call in, and what else a process needs to know before it claims the job. */
  admission: string;
  /** The same for a repeat of a call that waits for a person. Erased with `input`. */
  request: string | null;
  /** The job whose handler or agent made this call. */
  parent_id: string | null;
  /** While it is `waiting`: the job that has to end first. If it ends so, this stays until that child is cancelled. */
  waits_for: string | null;
  /** Its parent only started it, so it outlives the parent. */
  is_background: number;
  /** An agent's call that is a job only because it had to wait. Its values are for that agent alone. */
  is_inner: number;
  /** It may have changed something before it waited. */
  has_acted: number;
  /** The agent run that waits for it, if one does. No other run may share it. */
  run_id: string | null;
  /** What its `by` decides on, if it has one. Kept when the job ends, so that its approvers can still see it. */
  approval_facts: string | null;
  /** For a job with `approval_facts`: higher than that of any job which was stored before it. */
  approval_order: number;
  owner: string;
  /** It may hold `writeOnly` values, so its `ENCRYPTED_COLUMNS` and those of its steps are written encrypted. */
  is_encrypted: number;
  /** What the call needs in order to run, with its journal and its `writeOnly` values. Erased when the job ends. */
  input: string | null;
  shown_args: string;
  read_only: number;
  /** A second run does no more than the first did. */
  idempotent: number;
  state: JobState;
  /** The process that claimed it last, or else the one that took it in. */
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
  /** The end of its wait for a person, a time or a signal or, while it is queued, for a process that can run it. */
  expires_at: number | null;
  /** It does not start before this. */
  run_at: number | null;
  /** When it was first turned away because something that it needs was down, or an account was not connected. */
  unavailable_since: number | null;
  workflow_phase: WorkflowPhase;
  /** While its steps are undone: the state and the error that it will end with. */
  ends_as: string | null;
  /** The step at which it waits or was interrupted, and any account that it waits for. */
  waits_at: string | null;
  /** The name of the signal that it waits for, and the id of the one that has woken it. */
  signal: string | null;
  signal_id: string | null;
  /** While it is `awaiting_authorization`: the name of the account that wakes it. */
  account: string | null;
}

/** What a caller has connected for one connection or mounted server. */
export interface AccountRow {
  id: string;
  manifest: string;
  name: string;
  /** Empty for one that serves everyone. */
  owner: string;
  /** Its owner was an admin when it was connected. */
  is_admin: number;
  /** The digest of where its tokens may go. */
  binding: string;
  /** The tokens, encrypted. */
  secret: string;
  revision: string;
  /** The process that is refreshing its token. */
  refresher: string | null;
  connected_at: number;
  /** When its token expires, if that cannot be refreshed. */
  ends_at: number | null;
}

/** One entry in the journal of a job that is made of steps. */
export interface StepRow {
  job_id: string;
  position: number;
  is_listed: number;
  entry: string;
  shown_call: string | null;
  result: string | null;
  /** Erased when the job ends. */
  input: string | null;
}

/** One approval or denial, of a job or of one of its steps. */
export interface DecisionRow {
  id: string;
  job_id: string;
  /** The digest of the name of whoever decided. */
  decider: string;
  decision: string;
  /** The job's `waits_at` at the time. */
  asked: string | null;
  created_at: number;
}

export interface SignalRow {
  id: string;
  manifest: string;
  name: string;
  /** The digest of the caller's name. */
  sender: string;
  recipients: string;
  body: string;
  /** Null while it is kept for a job that has yet to wait for it. */
  claimed_by: string | null;
  updated_at: number;
}

export interface KeyRow {
  id: string;
  request: string;
  call_id: string;
  /** The id of the layer that the skill was found in. */
  layer: string;
  /** The digest of its caller's lasting claims. Null where they are not known: no format before 4 stored them. */
  claims: string | null;
  process: string;
  outcome: string | null;
  updated_at: number;
}

export interface ThreadRow {
  id: string;
  /** Null for a thread from before format 7. Every manifest has it, until one of them goes on with it. */
  manifest: string | null;
  owner: string;
  title: string;
  is_subagent: number;
  /** A model has written a `writeOnly` value in it, so its title, messages and values are encrypted. */
  is_encrypted: number;
  /** The thread that a subagent was started from, if it was from one. */
  parent_id: string | null;
  /** While a turn is running: its process and the turn's own id, with a space between them. */
  process: string | null;
  created_at: number;
  updated_at: number;
}

/** A webhook's message that has not been delivered yet. */
export interface DeliveryRow {
  id: string;
  /** The digest of the webhook's URL, as the manifest writes it. */
  webhook: string;
  /** What finds the webhook again once its URL has been changed. Null before database format 4. */
  addressee: string | null;
  body: string;
  attempts: number;
  due_at: number;
  updated_at: number;
}

export interface TriggerRow {
  /** The digest of the manifest's name and the trigger's. */
  id: string;
  manifest: string;
  /** The cron line and time zone that `due_at` comes from. Null for a webhook, and once the trigger is removed. */
  schedule: string | null;
  /** The first time that has not fired yet. Null if the line has no more. */
  due_at: number | null;
  /** Every time up to this one has been dealt with. */
  handled_at: number;
  /** The process that is firing it. */
  process: string | null;
  last_firing: string | null;
  updated_at: number;
}

export interface FileRow {
  id: string;
  manifest: string;
  owner: string;
  name: string;
  content_type: string;
  /** While it is written: the bytes that count against its owner's total. */
  size: number;
  /** For one that came as a `data:` URI: the digest of that. */
  digest: string | null;
  /** Signs its links. */
  secret: string;
  /** `requested`: a link waits for its upload. `removed`: its bytes have yet to go. */
  state: "requested" | "writing" | "ready" | "removed";
  /** The process that writes it. */
  process: string;
  created_at: number;
}

export interface SavedRow {
  id: string;
  manifest: string;
  /** A digest of the manifest, and of the caller's name and claims. */
  owner: string;
  caller: string;
  name: string;
  /** Its description and parameters, and the digest of its code. */
  record: string;
  /** As JSON, since PostgreSQL's text cannot hold every character. */
  code: string;
  /** Of `record`. */
  digest: string;
  updated_at: number;
}

export interface Tables {
  skills_migrations: { version: number };
  /** On PostgreSQL: what tells this database from one that was restored from its dump. */
  skills_identity: { id: string };
  skills_jobs: JobRow;
  skills_steps: StepRow;
  skills_decisions: DecisionRow;
  skills_signals: SignalRow;
  skills_keys: KeyRow;
  skills_accounts: AccountRow;
  skills_authorizations: { id: string; secret: string; updated_at: number };
  skills_files: FileRow;
  /** A call that took or made a file. If that call is a job, the file is kept for it. */
  skills_file_uses: { id: string; file_id: string; call_id: string; updated_at: number };
  skills_saved: SavedRow;
  skills_deliveries: DeliveryRow;
  skills_withdrawals: { id: string; fingerprint: string; updated_at: number };
  skills_threads: ThreadRow;
  skills_triggers: TriggerRow;
  skills_messages: { thread_id: string; position: number; entry: string };
  skills_thread_values: { thread_id: string; name: string; json: string };
  skills_embeddings: { id: string; vector: string; updated_at: number };
  skills_results: { id: string; owner: string; json: string; updated_at: number };
  /** `revision` rises across all rows, so that a process reads only what has changed. A row is never deleted. */
  skills_feedback: { manifest: string; skill: string; revision: number; examples: string };
  skills_notices: { position: number; process: string; notice: string; updated_at: number };
}

export type Database = Kysely<Tables>;
