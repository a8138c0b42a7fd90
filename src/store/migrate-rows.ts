// The part of the migration to format 4 that SQL alone cannot do for both databases: it rewrites JSON.

import type { Admission } from "../core/call/admission.ts";
import { ANY_ANSWER } from "../core/call/journal.ts";
import type { Origin } from "../core/call/origin.ts";
import type { Database } from "./tables.ts";

/** Whether a caller's name is that of a client with a key. */
export type IsClient = (name: string) => boolean;

type OlderInput = Origin & { answers?: string[] };

/** Format 2 did not store what let a call in. A nested call may be of a skill that its caller never saw. */
function likelyAdmission({ caller, depth, approved }: OlderInput, layer: string, name: string, isClient: IsClient) {
  const called = depth ? undefined : { layer, name };
  const admission: Admission = isClient(caller.name) ? { isClient: true, called } : {};
  return { ...admission, isPinned: approved || undefined };
}

/** Gives every open job an admission and a journal. */
export async function migrateRows(transaction: Database, isClient: IsClient): Promise<void> {
  const open = transaction.selectFrom("skills_jobs").where("input", "is not", null);
  // One input may hold megabytes, so each is read alone.
  for (const { id, layer, skill, admission } of await open.select(["id", "layer", "skill", "admission"]).execute()) {
    const row = await open.select("input").where("id", "=", id).executeTakeFirstOrThrow();
    const { answers = [], ...input }: OlderInput = JSON.parse(`${row.input}`);
    const journal = answers.map((result) => ({ key: ANY_ANSWER, result }));
    // In format 2, `depth` counted agents.
    const agents = admission ? input.agents : input.depth;
    await transaction
      .updateTable("skills_jobs")
      .set({
        input: JSON.stringify({ ...input, agents, journal }),
        admission: admission || JSON.stringify(likelyAdmission(input, layer, skill, isClient)),
      })
      .where("id", "=", id)
      .execute();
  }
}
