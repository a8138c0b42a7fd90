// Which jobs are stored encrypted, and what becomes of one whose key is missing.

import type { Call } from "../core/call/call.ts";
import { hasWriteOnlyValues } from "../core/call/private-texts.ts";
import { reach } from "../core/registry/reach.ts";
import { type Cipher, CipherError } from "../store/cipher.ts";
import { ENCRYPTED } from "../store/encryption-key.ts";
import { startsWith } from "../store/expressions.ts";
import { kysely } from "../store/kysely.ts";
import type { JobRow } from "../store/tables.ts";
import type { JobCondition } from "./changes.ts";
import { waitForKey } from "./retries.ts";
import { cancellationOf, type JobHead } from "./row.ts";

/**
 * Steps and handlers may come by a `writeOnly` value for an inner skill at any time, so for them it is enough that they
 * could. An agent's journal says for itself when its model has written one.
 */
export function needsEncryption(call: Call): boolean {
  const { skill, layer } = call;
  if (hasWriteOnlyValues(call)) return true;
  return !skill.code.agent && reach(skill, layer).some((inner) => inner !== skill && inner.writeOnly.size > 0);
}

/** For `catch`. After any other failure to read a job, it is simply queued again. */
export function unlessUnreadable(error: unknown): undefined {
  if (error instanceof CipherError) throw error;
  return undefined;
}

/** For a job that was claimed, and could not be read. That does not count as a try. */
export const awaitingKey = (job: JobHead): Partial<JobRow> =>
  job.cancel_requested && !job.workflow_phase
    ? cancellationOf(job)
    : { state: "queued", attempts: job.attempts - 1, ...waitForKey() };

export const lacksKey =
  (cipher: Cipher): JobCondition =>
  () =>
    kysely()
      .sql<boolean>`(is_encrypted = 1 and ${startsWith("input", ENCRYPTED)} and not ${startsWith("input", ...cipher.prefixes())})`;
