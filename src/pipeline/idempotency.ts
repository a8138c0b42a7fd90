import { setTimeout as sleep } from "node:timers/promises";
import type { Call, CallAttempt, RefusedCall } from "../core/call/call.ts";
import type { CallResult } from "../core/call/call-result.ts";
import { resultOfJob } from "../core/call/call-result.ts";
import { DispatchError } from "../core/call/errors.ts";
import { requireValidKey } from "../core/call/idempotency-key.ts";
import { awaitsPerson, hasEnded, isSuspended, type Job } from "../core/call/job.ts";
import { claimsDigest } from "../core/call/origin.ts";
import { failed } from "../core/call/outcome.ts";
import { hasWriteOnlyValues } from "../core/call/private-texts.ts";
import { type Outcome, toResult } from "../core/call/waiting.ts";
import { innerBindings } from "../core/registry/reach.ts";
import { nameIn } from "../core/registry/skill.ts";
import { toJson } from "../core/values/json-value.ts";
import { replaceReferences } from "../files/arguments.ts";
import { acknowledgement } from "../jobs/intake.ts";
import type { JobParts } from "../jobs/parts.ts";
import { INTERRUPTED } from "../jobs/row.ts";
import type { Database, KeyRow } from "../store/tables.ts";
import { within } from "../util/async.ts";
import { canonicalJson, isObject, without } from "../util/json.ts";
import { digest } from "../util/text.ts";
import type { Stage } from "./stage.ts";

const POLL_MS = 100;
/** How long an answer waits for its outcome to be stored. After that, storing goes on behind it. */
const STORE_WAIT_MS = 3000;
/** A repeat waits for the first call's deadline, and for a dead process to be noticed. */
const EXTRA_WAIT_MS = 15_000;

const stillRunning = () =>
  new DispatchError("CONFLICT", "The first call with this idempotency key is still running. Try again.", {
    retryAfterSeconds: 5,
  });

const usedOtherwise = () =>
  new DispatchError(
    "CONFLICT",
    "This idempotency key was used for another skill or other arguments, and that call may have run. Use a new key only for new work.",
  );

const usedWithOtherClaims = () =>
  new DispatchError(
    "CONFLICT",
    "This idempotency key was used when this caller had other claims, and that call may have run. Use a new key only for new work.",
  );

export const keyIdOf = (manifest: string, caller: string, key?: string): string =>
  digest(JSON.stringify([manifest, caller, key]));

const findKey = (db: Database, id: string) =>
  db.selectFrom("skills_keys").selectAll().where("id", "=", id).executeTakeFirst();

/** Runs a skill once for each client's key, and gives every repeat the first outcome. */
export class Idempotency implements Stage {
  constructor(private readonly parts: JobParts) {}

  applies({ request }: CallAttempt): boolean {
    return request.idempotencyKey !== undefined;
  }

  async run(call: Call, next: () => Promise<Outcome>): Promise<Outcome> {
    requireValidKey(call.request.idempotencyKey);
    const mine = await this.#rowFor(call);
    const giveUpAt = performance.now() + call.timeoutMs + EXTRA_WAIT_MS;
    while (performance.now() < giveUpAt) {
      const first = await this.#decrypted(await this.#claim(mine, call));
      if (first?.call_id === call.id) return this.#runOnce(call, mine, next);
      if (first) this.#requireRepeat(first, mine, call);
      const outcome = first && (await this.#outcomeOf(first, call));
      if (outcome) return outcome;
      await sleep(POLL_MS);
      if (call.lifetime.abortReason) throw call.lifetime.abortReason;
    }
    throw stillRunning();
  }

  /** A repeat must not be told that nothing ran because the skill has changed or gone since the first call. */
  async recall(call: RefusedCall): Promise<Outcome | undefined> {
    if (!this.applies(call) || call.error.code === "OVERLOADED" || !this.parts.store.exists) return undefined;
    const mine = await this.#rowFor(call);
    const first = await this.#decrypted(await this.parts.store.run((db) => findKey(db, mine.id)));
    if (first?.request !== mine.request) return undefined;
    this.#requireRepeat(first, mine, call);
    return (await this.#outcomeOf(first, call)) ?? failed(call, stillRunning());
  }

  #requireRepeat(first: KeyRow, mine: KeyRow, call: CallAttempt): void {
    if (first.request !== mine.request || !this.#isSameSkill(first, call)) throw usedOtherwise();
    if (first.claims !== null && first.claims !== mine.claims) throw usedWithOtherClaims();
  }

  /** Two scopes may each have a skill of one name, and one may be hidden from a scope that another sees. */
  #isSameSkill({ layer: id }: KeyRow, { layer, name, request }: CallAttempt): boolean {
    if (layer) return layer.id === id;
    const isCallers = id === "" || id === request.origin.caller.scope;
    const isHidden = !request.view.find(nameIn(name)) && this.parts.registry.layer(id)?.find(nameIn(name));
    return isCallers && !isHidden;
  }

  async #rowFor({
    id,
    name,
    skill,
    layer,
    sentArgs,
    bound,
    request: { origin, idempotencyKey: key },
  }: CallAttempt): Promise<KeyRow> {
    const { store, settings } = this.parts;
    let args = "";
    try {
      const sent = toJson(sentArgs || {});
      // A reference has a link that differs from one time to the next.
      if (skill?.takesFiles && isObject(sent)) replaceReferences({ args: sent, skill });
      const chosen = bound && isObject(sent) ? without(sent, Object.keys(bound)) : sent;
      args = canonicalJson(chosen) + (bound ? canonicalJson(bound) : "");
    } catch {
      // Arguments that are not JSON were never those of a call that ran.
    }
    if (skill && layer) args += await innerBindings(skill, layer, origin.caller);
    return {
      id: keyIdOf(settings.manifestName, origin.caller.name, key),
      request: digest(JSON.stringify([key, name, args])),
      call_id: id,
      layer: layer?.id ?? "",
      claims: claimsDigest(origin.caller),
      process: store.process,
      outcome: null,
      updated_at: Date.now(),
    };
  }

  /** A short value could be guessed from the digest of the request, and the outcome may repeat it. */
  async #stored<Row extends Partial<KeyRow>>(row: Row, call: Call): Promise<Row> {
    return hasWriteOnlyValues(call) ? this.parts.store.cipher.encryptRow("skills_keys", row) : row;
  }

  async #decrypted(row: KeyRow | undefined): Promise<KeyRow | undefined> {
    return row && this.parts.store.cipher.decryptRow("skills_keys", row);
  }

  /** The row of whoever has the key. */
  async #claim(mine: KeyRow, call: Call): Promise<KeyRow | undefined> {
    let wasSent = false;
    const claim = async (db: Database) => {
      const held = await findKey(db, mine.id);
      if (held) return held;
      const insert = db.insertInto("skills_keys").values(await this.#stored(mine, call));
      wasSent = true;
      return insert
        .onConflict((on) => on.doNothing())
        .returningAll()
        .executeTakeFirst();
    };
    return this.parts.store.run(claim).catch((error) => {
      // The insert may have been stored though its reply was lost.
      if (wasSent) void this.#release(mine);
      throw error;
    });
  }

  #release({ id, call_id }: KeyRow): Promise<void> {
    return this.parts.store.persist((db) =>
      db.deleteFrom("skills_keys").where("id", "=", id).where("call_id", "=", call_id).execute(),
    );
  }

  async #runOnce(call: Call, mine: KeyRow, next: () => Promise<Outcome>): Promise<Outcome> {
    const { store } = this.parts;
    call.keyId = mine.id;
    let outcome: Outcome | undefined;
    try {
      outcome = await next();
      return outcome;
    } finally {
      const keep = async (db: Database) => {
        const stored = await this.#stored({ id: mine.id, outcome: JSON.stringify(outcome && toResult(outcome)) }, call);
        await db
          .updateTable("skills_keys")
          .set({ outcome: stored.outcome, updated_at: Date.now() })
          .where("id", "=", mine.id)
          .where("call_id", "=", mine.call_id)
          .execute();
      };
      // A job whose insert seemed to fail may exist all the same, and then the key must go on naming it.
      const releaseUnlessJob = async () => (await this.parts.table.find(call.id)) ?? this.#release(mine);
      // A failure that changed nothing frees the key for another try.
      const isFinal = outcome && (outcome.ok || call.effects.arePossible || call.job);
      await within(STORE_WAIT_MS, store.persist(isFinal ? keep : releaseUnlessJob));
    }
  }

  /** Undefined while the first call is still running. */
  async #outcomeOf(first: KeyRow, call: CallAttempt): Promise<Outcome | undefined> {
    const { store, table, reader } = this.parts;
    const stored: CallResult | undefined = first.outcome ? JSON.parse(first.outcome) : undefined;
    if (stored && !stored.job) return stored;
    const head = await table.find(first.call_id);
    const isAsync = call.request.mode?.kind === "async";
    const isAnswered = (job: Pick<Job, "state">) =>
      isAsync || (head?.workflow_phase ? isSuspended(job) : awaitsPerson(job));
    if (head && !(isAnswered(head) || hasEnded(head))) return undefined;
    const job = head && (await reader.whole(head.id, call.request.origin.caller));
    if (job) {
      if (isAnswered(job)) return acknowledgement({ ...call, id: job.id }, job);
      return hasEnded(job) ? resultOfJob(job) : undefined;
    }
    if (stored || (await store.isAlive(first.process))) return stored;
    // It may have stored its outcome just before it stopped.
    const last = await store.run((db) => findKey(db, first.id));
    if (last?.call_id === first.call_id && last.outcome === null) throw new DispatchError("INTERRUPTED", INTERRUPTED);
    return undefined;
  }
}
