import { setTimeout as sleep } from "node:timers/promises";
import { DispatchError } from "../core/call/errors.ts";
import type { JobParts } from "../jobs/parts.ts";
import { keyIdOf } from "../pipeline/idempotency.ts";
import { isEncrypted } from "../store/encryption-key.ts";
import type { KeyRow } from "../store/tables.ts";
import type { Firing } from "./firing.ts";
import type { Trigger } from "./trigger.ts";

const POLL_MS = 50;
/** Long enough for a dead process to be noticed. */
const MAX_WAIT_MS = 10_000;

/**
 * A firing's key is an idempotency key of its trigger's caller, with two differences. A repeat need not have the same
 * arguments. And a key whose process died before it stored the job is free again, since nothing can have run.
 */
export class FiringKeys {
  constructor(private readonly parts: Pick<JobParts, "store" | "table" | "settings">) {}

  /** The firing that had this key, if one did. Waits for one that is under way. */
  async earlier(trigger: Trigger, key: string): Promise<Firing | undefined> {
    const { store, table } = this.parts;
    const giveUpAt = performance.now() + MAX_WAIT_MS;
    for (let held = await this.find(trigger, key); held; held = await this.find(trigger, key)) {
      const { process, call_id: jobId, outcome, updated_at } = held;
      // Only a job's outcome is ever encrypted.
      const signalId: string | undefined = outcome && !isEncrypted(outcome) ? JSON.parse(outcome).signalId : undefined;
      if (signalId) return { at: updated_at, signalId, isRepeat: true };
      // Asked first, since a process may store the job just before it dies.
      const isAbandoned = outcome === null && !(await store.isAlive(process));
      const job = await table.find(jobId);
      if (job || outcome !== null) return { at: job?.created_at ?? updated_at, jobId, isRepeat: true };
      if (isAbandoned) await this.#free(held);
      else if (performance.now() < giveUpAt) await sleep(POLL_MS);
      else throw new DispatchError("OVERLOADED", "Its job is still being stored. Try again.", { retryAfterSeconds: 5 });
    }
    return undefined;
  }

  find(trigger: Trigger, key: string): Promise<KeyRow | undefined> {
    const id = this.#idOf(trigger, key);
    return this.parts.store.run((db) =>
      db.selectFrom("skills_keys").selectAll().where("id", "=", id).executeTakeFirst(),
    );
  }

  /** A signal knows its own key only for the short time that it is kept. */
  async rememberSignal(trigger: Trigger, key: string, signalId: string): Promise<void> {
    const { store } = this.parts;
    const row: KeyRow = {
      id: this.#idOf(trigger, key),
      request: "",
      call_id: signalId,
      layer: "",
      claims: null,
      process: store.process,
      outcome: JSON.stringify({ signalId }),
      updated_at: Date.now(),
    };
    await store.write((db) =>
      db
        .insertInto("skills_keys")
        .values(row)
        .onConflict((conflict) => conflict.doNothing())
        .execute(),
    );
  }

  #idOf({ caller }: Trigger, key: string): string {
    return keyIdOf(this.parts.settings.manifestName, caller.name, key);
  }

  async #free({ id, call_id, updated_at }: KeyRow): Promise<void> {
    await this.parts.store.run((db) =>
      db
        .deleteFrom("skills_keys")
        .where((eb) => eb.and({ id, call_id, updated_at }))
        .execute(),
    );
  }
}
