import { randomUUID } from "node:crypto";
import { DispatchError } from "../../core/call/errors.ts";
import { requireValidKey } from "../../core/call/idempotency-key.ts";
import { isTriggerName, TRIGGER_PREFIX } from "../../core/registry/trigger.ts";
import { toJson } from "../../core/values/json-value.ts";
import { requireSignalName } from "../../core/workflow/signal-name.ts";
import type { StepEntry } from "../../core/workflow/step-entry.ts";
import { batched } from "../../store/batched.ts";
import { BATCH_ROWS } from "../../store/batches.ts";
import { startsWith } from "../../store/expressions.ts";
import { SIGNAL_LIFE_MS } from "../../store/purge.ts";
import type { Store } from "../../store/store.ts";
import type { Database, SignalRow } from "../../store/tables.ts";
import type { Json } from "../../util/json.ts";
import { digest, messageOf } from "../../util/text.ts";
import type { JobCondition } from "../changes.ts";
import type { JobHead } from "../row.ts";
import type { JobTable } from "../table.ts";

const MAX_SIGNAL_BYTES = 256 * 1024;
const MAX_UNCLAIMED = 10_000;
/** For a signal that woke the jobs which were waiting for it. */
const WAITERS = "waiters";

/** Whose jobs a signal is for. */
export type Recipients = "all" | "triggers" | string[];

export interface Signal {
  name: string;
  body?: unknown;
  sender: string;
  to: Recipients;
  /** A second signal from this sender with this key does nothing. */
  key?: string;
}

export interface SentSignal {
  id: string;
  /** How many jobs it woke. If none, it is kept for the first that comes to wait for it. */
  delivered: number;
  isRepeat: boolean;
}

const isFor = (to: Recipients, owner: string) =>
  to === "all" || (to === "triggers" ? isTriggerName(owner) : to.includes(owner));

function bodyOf(body: unknown): string {
  let text: string;
  try {
    text = JSON.stringify(toJson(body ?? null));
  } catch (error) {
    throw new DispatchError("INVALID_REQUEST", `The signal's body ${messageOf(error)}.`);
  }
  if (Buffer.byteLength(text) <= MAX_SIGNAL_BYTES) return text;
  throw new DispatchError(
    "TOO_LARGE",
    `A signal's body is at most ${MAX_SIGNAL_BYTES} bytes. Send an id in its place.`,
  );
}

const WOKEN = { state: "queued", expires_at: null } as const;

/** A signal wakes all the jobs that wait for it. If there are none, it is kept for the first that comes. */
export class Signals {
  #lastTime = 0;
  /** Signals that are stored in one tick share SQLite's commit. Each still succeeds or fails by itself. */
  readonly #storeWithOthers = batched(async (rows: SignalRow[]) => rows.map((row) => this.#store(row)));
  readonly #wakeAround = batched(async (ids: string[]) => {
    await this.store.persist(() => this.wakeForKept((eb) => eb("id", "in", ids)));
    return ids;
  });

  constructor(
    private readonly store: Store,
    private readonly table: JobTable,
    private readonly manifest: string,
  ) {
    // A signal may have come between a step's last look and its job's change to `waiting`.
    table.changed.add((job) => job.state === "waiting" && job.workflow_phase && void this.#wakeAround(job.id));
  }

  async send({ name, body, sender, to, key }: Signal): Promise<SentSignal> {
    requireValidKey(key);
    // A trigger makes the name from a request's body, which its repeat need not share.
    const keyedName = isTriggerName(sender) ? null : name;
    const row: SignalRow = {
      id: key === undefined ? randomUUID() : digest(JSON.stringify([this.manifest, sender, keyedName, key])),
      manifest: this.manifest,
      name: requireSignalName(name),
      sender: digest(sender),
      recipients: JSON.stringify(to),
      body: bodyOf(body),
      claimed_by: null,
      updated_at: this.#nextTime(),
    };
    const { stored, woken } = await this.#storeWithOthers(row);
    if (stored instanceof DispatchError) throw stored;
    const waitedThen: JobCondition = (eb) =>
      eb.and([this.#waiters(stored)(eb), eb("updated_at", "<=", stored.updated_at)]);
    // A repeat finishes what the first may have left half done.
    const hasMore = stored.claimed_by === WAITERS && (woken === BATCH_ROWS || stored !== row);
    const others = hasMore ? await this.table.changeAll(waitedThen, { ...WOKEN, signal_id: row.id }) : 0;
    if (stored.claimed_by === null) await this.wakeForKept((eb) => eb("signal", "=", name)).catch(() => {});
    return { id: row.id, delivered: woken + others, isRepeat: stored !== row };
  }

  /** The signal for a step: the one that woke its job, the one that it took before a crash, or the oldest that is kept. */
  async take(job: JobHead, { position, input }: StepEntry, name: string): Promise<{ body: Json } | undefined> {
    const claimant = `${job.id} ${position}`;
    const ofName = (db: Database) =>
      db.selectFrom("skills_signals").where("manifest", "=", this.manifest).where("name", "=", name);
    const take = async (db: Database) => {
      const own = await ofName(db)
        .select("body")
        .where((eb) => (input.signalId ? eb("id", "=", input.signalId) : eb("claimed_by", "=", claimant)))
        .executeTakeFirst();
      if (own) return own;
      const kept = ofName(db)
        .where("claimed_by", "is", null)
        .where("updated_at", ">", Date.now() - SIGNAL_LIFE_MS)
        .where("updated_at", "<=", input.wait?.until ?? Number.MAX_SAFE_INTEGER);
      const groups = await kept.select("recipients").distinct().execute();
      const mine = groups.map(({ recipients }) => recipients).filter((each) => isFor(JSON.parse(each), job.owner));
      if (mine.length === 0) return undefined;
      const oldest = kept.select("id").where("recipients", "in", mine).orderBy("updated_at").limit(1);
      return db
        .updateTable("skills_signals")
        .set({ claimed_by: claimant })
        .where("id", "=", oldest)
        .returning("body")
        .executeTakeFirst();
    };
    let taken: { body: string } | undefined;
    await this.store.persist(async () => {
      taken = await this.store.transact(async (transaction, backend) => {
        await backend.lock(transaction, "skills_signals");
        return take(transaction);
      });
    });
    return taken && { body: JSON.parse(taken.body) };
  }

  /** Has the waiting jobs for which a signal is kept go on, so that one of them takes it. */
  async wakeForKept(among?: JobCondition): Promise<void> {
    const kept = await this.store.run((db) => {
      const signals = db
        .selectFrom("skills_signals")
        .select(["name", "recipients"])
        .distinct()
        .where("manifest", "=", this.manifest)
        .where("claimed_by", "is", null)
        .where("updated_at", ">", Date.now() - SIGNAL_LIFE_MS);
      const awaited = db.selectFrom("skills_jobs").select("signal").$castTo<{ signal: string }>();
      if (among) return signals.where("name", "in", awaited.where(among).limit(BATCH_ROWS)).execute();
      return signals
        .where((eb) =>
          eb.exists(
            eb.selectFrom("skills_jobs").select("id").whereRef("signal", "=", "name").where("state", "=", "waiting"),
          ),
        )
        .execute();
    });
    const now = Date.now();
    for (const signal of kept)
      await this.table.changeAll((eb) => eb.and([this.#waiters(signal)(eb), eb("updated_at", "<=", now)]), WOKEN);
  }

  /** Two signals in one millisecond keep their order. */
  #nextTime(): number {
    this.#lastTime = Math.max(Date.now(), this.#lastTime + 0.001);
    return this.#lastTime;
  }

  #waiters({ name, recipients }: Pick<SignalRow, "name" | "recipients">): JobCondition {
    const to: Recipients = JSON.parse(recipients);
    return (eb) => {
      const isInTime = eb("expires_at", "is", null).or("expires_at", ">", Date.now());
      const waits = eb.and([eb.and({ signal: name, state: "waiting", manifest: this.manifest }), isInTime]);
      if (to === "all") return waits;
      return eb.and([waits, to === "triggers" ? startsWith("owner", TRIGGER_PREFIX) : eb("owner", "in", to)]);
    };
  }

  /** Stores the signal and wakes the first of its jobs together, or neither. */
  #store(row: SignalRow): Promise<{ stored: SignalRow | DispatchError; woken: number }> {
    return this.table.transact(async (transaction, backend, change) => {
      await backend.lock(transaction, "skills_signals");
      const signals = transaction.selectFrom("skills_signals");
      const first = await signals.selectAll().where("id", "=", row.id).executeTakeFirst();
      if (first) return { stored: first, woken: 0 };
      const woken = await change(this.#waiters(row), { ...WOKEN, signal_id: row.id });
      if (woken === 0) {
        const { count } = await signals
          .select(({ fn }) => fn.countAll().as("count"))
          .where("sender", "=", row.sender)
          .where("claimed_by", "is", null)
          .where("updated_at", ">", Date.now() - SIGNAL_LIFE_MS)
          .executeTakeFirstOrThrow();
        const message = `No job waits for this signal, and ${MAX_UNCLAIMED} of yours are kept already. Try again later.`;
        if (Number(count) >= MAX_UNCLAIMED)
          return { stored: new DispatchError("OVERLOADED", message, { retryAfterSeconds: 60 }), woken };
      }
      row.claimed_by = woken > 0 ? WAITERS : null;
      await transaction.insertInto("skills_signals").values(row).execute();
      return { stored: row, woken };
    });
  }
}
