import { SetupError } from "../util/setup-error.ts";
import type { Backend } from "./backend.ts";
import { keepEarlierDecisions } from "./decisions.ts";
import { kysely } from "./kysely.ts";
import { type IsClient, migrateRows } from "./migrate-rows.ts";
import type { Database } from "./tables.ts";

const { sql } = kysely();

/** In order, and in SQL that both databases take. A released one is never edited: add the next. */
const MIGRATIONS = [
  `create table skills_jobs (
     id text primary key, manifest text not null, skill text not null, version text, layer text not null, fingerprint text not null,
     owner text not null, input text, shown_args text not null, read_only integer not null, state text not null,
     process text not null, attempts integer not null, cancel_requested integer not null,
     progress text, question text, decision text, result text, error text,
     created_at double precision not null, updated_at double precision not null, expires_at double precision);
   create index skills_jobs_by_state on skills_jobs (state, created_at);
   create index skills_jobs_by_owner on skills_jobs (owner, created_at);
   create index skills_jobs_by_age on skills_jobs (created_at);
   create table skills_keys (
     id text primary key, request text not null, call_id text not null, process text not null, outcome text,
     updated_at double precision not null);
   create index skills_keys_by_age on skills_keys (updated_at);
   create table skills_withdrawals (id text primary key, fingerprint text not null, updated_at double precision not null);
   create table skills_rates (key text primary key, points integer not null default 0, expire bigint);
   create table skills_notices (
     position integer primary key, process text not null, notice text not null, updated_at double precision not null)`,

  `create table skills_threads (
     id text primary key, owner text not null, title text not null, process text,
     created_at double precision not null, updated_at double precision not null);
   create index skills_threads_by_owner on skills_threads (owner, updated_at);
   create table skills_messages (
     thread_id text not null references skills_threads (id) on delete cascade, position integer not null,
     entry text not null, primary key (thread_id, position));
   create table skills_embeddings (id text primary key, vector text not null, updated_at double precision not null)`,

  `alter table skills_jobs add column behaviour text;
   alter table skills_jobs add column admission text not null default '';
   alter table skills_jobs add column request text;
   create index skills_jobs_by_lane on skills_jobs (state, owner, manifest, layer, fingerprint, admission, created_at, id);
   create index skills_jobs_by_request on skills_jobs (request) where request is not null;
   alter table skills_jobs add column approval_facts text;
   alter table skills_keys add column layer text;
   create table skills_deliveries (
     id text primary key, webhook text not null, body text not null, attempts integer not null,
     due_at double precision not null, updated_at double precision not null);
   create index skills_deliveries_by_turn on skills_deliveries (webhook, due_at);
   create table skills_results (
     id text primary key, owner text not null, json text not null, updated_at double precision not null);
   create table skills_feedback (
     manifest text not null, skill text not null, revision double precision not null, examples text not null,
     primary key (manifest, skill));
   create index skills_feedback_by_revision on skills_feedback (manifest, revision);
   alter table skills_threads add column is_subagent integer not null default 0;
   alter table skills_threads add column parent_id text references skills_threads (id) on delete cascade;
   create index skills_threads_by_parent on skills_threads (parent_id) where parent_id is not null;
   create table skills_thread_values (
     thread_id text not null references skills_threads (id) on delete cascade, name text not null, json text not null,
     primary key (thread_id, name))`,

  `alter table skills_keys add column claims text;
   update skills_keys set layer = coalesce((select layer from skills_jobs where skills_jobs.id = call_id), '') where layer is null;
   update skills_jobs set admission = '{}' where admission = '' and input is null;
   alter table skills_jobs add column parent_id text;
   alter table skills_jobs add column waits_for text;
   alter table skills_jobs add column has_acted integer not null default 0;
   alter table skills_jobs add column is_background integer not null default 0;
   alter table skills_jobs add column is_inner integer not null default 0;
   create index skills_jobs_by_parent on skills_jobs (parent_id) where parent_id is not null;
   create index skills_jobs_by_awaited on skills_jobs (waits_for) where waits_for is not null;
   alter table skills_jobs add column run_id text;
   alter table skills_jobs add column idempotent integer not null default 0;
   alter table skills_jobs add column run_at double precision;
   alter table skills_jobs add column unavailable_since double precision;
   alter table skills_jobs add column approval_order double precision not null default 0;
   create index skills_jobs_by_approval_order on skills_jobs (state, approval_order, id) where approval_facts is not null;
   create index skills_jobs_by_last_order on skills_jobs (approval_order) where approval_facts is not null;
   alter table skills_jobs add column workflow_phase text not null default '';
   alter table skills_jobs add column ends_as text;
   alter table skills_jobs add column waits_at text;
   alter table skills_jobs add column signal text;
   alter table skills_jobs add column signal_id text;
   drop index skills_jobs_by_lane;
   create index skills_jobs_by_lane on skills_jobs (
     state, owner, manifest, layer, fingerprint, admission, workflow_phase, created_at, id);
   create index skills_jobs_by_expiry on skills_jobs (expires_at) where expires_at is not null;
   create index skills_jobs_by_signal on skills_jobs (signal, state) where signal is not null;
   create table skills_steps (
     job_id text not null references skills_jobs (id) on delete cascade, position integer not null,
     is_listed integer not null, entry text not null, result text, input text, primary key (job_id, position));
   create table skills_signals (
     id text primary key, manifest text not null, name text not null, sender text not null, recipients text not null,
     body text not null, claimed_by text, updated_at double precision not null);
   create index skills_signals_by_name on skills_signals (name, claimed_by, updated_at);
   create index skills_signals_by_sender on skills_signals (sender, claimed_by, updated_at) where claimed_by is null;
   create index skills_signals_by_age on skills_signals (updated_at);
   alter table skills_jobs add column is_encrypted integer not null default 0;
   alter table skills_threads add column is_encrypted integer not null default 0;
   alter table skills_deliveries add column addressee text;
   create table skills_triggers (
     id text primary key, manifest text not null, schedule text, due_at double precision,
     handled_at double precision not null default 0, process text, last_firing text, updated_at double precision not null);
   alter table skills_jobs add column account text;
   create table skills_accounts (
     id text primary key, manifest text not null, name text not null, owner text not null, is_admin integer not null,
     binding text not null, secret text not null, revision text not null, refresher text,
     connected_at double precision not null, ends_at double precision);
   create index skills_accounts_by_owner on skills_accounts (name, owner);
   create index skills_accounts_of_admins on skills_accounts (name, is_admin);
   create table skills_authorizations (id text primary key, secret text not null, updated_at double precision not null);
   create table skills_identity (id text not null)`,

  `create table skills_files (
     id text primary key, manifest text not null, owner text not null, name text not null, content_type text not null,
     size double precision not null, digest text, secret text not null, state text not null, process text not null,
     created_at double precision not null);
   create index skills_files_by_owner on skills_files (owner, manifest, state, created_at, size);
   create index skills_files_by_digest on skills_files (digest) where digest is not null;
   create index skills_files_by_state on skills_files (state, created_at);
   create table skills_file_uses (
     id text primary key, file_id text not null references skills_files (id) on delete cascade, call_id text not null,
     updated_at double precision not null);
   create index skills_file_uses_by_file on skills_file_uses (file_id);
   create index skills_file_uses_by_age on skills_file_uses (updated_at)`,

  `create table skills_saved (
     id text primary key, manifest text not null, owner text not null, caller text not null, name text not null,
     record text not null, code text not null, digest text not null, updated_at double precision not null);
   create index skills_saved_by_owner on skills_saved (owner, name, digest);
   create index skills_saved_by_caller on skills_saved (manifest, caller)`,

  `create table skills_decisions (
     id text primary key, job_id text not null references skills_jobs (id) on delete cascade, decider text not null,
     decision text not null, asked text, created_at double precision not null);
   create index skills_decisions_by_decider on skills_decisions (decider, created_at, id);
   create index skills_decisions_by_job on skills_decisions (job_id, decider);
   alter table skills_steps add column shown_call text;
   alter table skills_threads add column manifest text`,
];

/** An older process would ignore a job's journal, and repeat what the job had done. */
const FIRST_WITH_JOURNAL = 4;
const FIRST_WITH_DECISIONS = 7;

/** The transaction must hold the lock on migrations. */
export async function migrate(transaction: Database, backend: Backend, isClient: IsClient): Promise<void> {
  await sql`create table if not exists skills_migrations (version integer primary key)`.execute(transaction);
  const done = Math.max(
    0,
    ...(await transaction.selectFrom("skills_migrations").selectAll().execute()).map(({ version }) => version),
  );
  if (done > MIGRATIONS.length) {
    const versions = `its format is ${done}, and this release knows ${MIGRATIONS.length}`;
    throw new SetupError(
      `The database is from a newer release of skill-dispatcher (${versions}). Upgrade, or use another database.`,
    );
  }
  if (done > 0 && done < FIRST_WITH_JOURNAL && (await backend.hasOtherProcesses(transaction)))
    throw new SetupError(
      "A process of an older release is using the database, and cannot run beside this one. Stop every older serve and mcp first.",
    );
  for (let version = done + 1; version <= MIGRATIONS.length; version++) {
    for (const statement of MIGRATIONS[version - 1]?.split(";") ?? []) await sql.raw(statement).execute(transaction);
    if (version === FIRST_WITH_JOURNAL) await migrateRows(transaction, isClient);
    if (version === FIRST_WITH_DECISIONS) await keepEarlierDecisions(transaction);
    await transaction.insertInto("skills_migrations").values({ version }).execute();
  }
}
