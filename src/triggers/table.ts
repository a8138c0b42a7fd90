import { OPEN_STATES } from "../core/call/job.ts";
import type { Store } from "../store/store.ts";
import type { TriggerRow } from "../store/tables.ts";
import { within } from "../util/async.ts";
import { digest } from "../util/text.ts";
import type { LastFiring } from "./firing.ts";
import type { Trigger } from "./trigger.ts";

/** After this, the release of a lock goes on in the background. */
const RELEASE_WAIT_MS = 3000;

export type RowChanges = Partial<Pick<TriggerRow, "schedule" | "due_at" | "handled_at">>;

/** What the database holds of one manifest's triggers. */
export class TriggerTable {
  /** The rows that this process has locked. */
  readonly #locked = new Set<string>();

  constructor(
    private readonly store: Store,
    private readonly manifest: string,
  ) {}

  async find({ name }: Pick<Trigger, "name">): Promise<TriggerRow | undefined> {
    if (!this.store.exists) return undefined;
    return this.store.run((db) =>
      db.selectFrom("skills_triggers").selectAll().where("id", "=", this.#idOf(name)).executeTakeFirst(),
    );
  }

  async findOrAdd(trigger: Trigger): Promise<TriggerRow> {
    return (await this.find(trigger)) ?? this.#put(trigger, {});
  }

  async noteFiring(trigger: Trigger, firing: LastFiring): Promise<void> {
    await this.#put(trigger, { last_firing: JSON.stringify(firing) });
  }

  /** Does nothing, and gives false, if the trigger has fired since `row` was read. */
  async change(row: TriggerRow, changes: RowChanges): Promise<boolean> {
    return this.#changeIf({ id: row.id, handled_at: row.handled_at }, changes);
  }

  /**
   * Runs `work` while nobody else can fire the trigger, and stores its `changes` with the release. Undefined if a living
   * process has the lock, or the trigger has fired since `row` was read.
   */
  async whileLocked<Result>(
    row: TriggerRow,
    work: (changes: RowChanges) => Promise<Result>,
  ): Promise<Result | undefined> {
    const { store } = this;
    const { id, handled_at, process } = row;
    const isOthers = process !== null && process !== store.process;
    if ((isOthers && (await store.isAlive(process))) || this.#locked.has(id)) return undefined;
    this.#locked.add(id);
    const changes: RowChanges = {};
    try {
      const isMine = await this.#changeIf({ id, handled_at, process }, { process: store.process });
      return isMine ? await work(changes) : undefined;
    } finally {
      const release = () => this.#changeIf({ id, process: store.process }, { ...changes, process: null });
      await within(
        RELEASE_WAIT_MS,
        store.persist(release).then(() => this.#locked.delete(id)),
      );
    }
  }

  /** A trigger that comes back later is then a new one, and does not fire for the time between. */
  async forgetSchedulesExcept(names: string[]): Promise<void> {
    const kept = new Set(names.map((name) => this.#idOf(name)));
    const scheduled = await this.store.run((db) =>
      db
        .selectFrom("skills_triggers")
        .select("id")
        .where("manifest", "=", this.manifest)
        .where("schedule", "is not", null)
        .execute(),
    );
    for (const { id } of scheduled) if (!kept.has(id)) await this.#changeIf({ id }, { schedule: null, due_at: null });
  }

  /** The id of a job of the trigger that has not ended, if there is one. */
  async openJobOf({ caller }: Trigger): Promise<string | undefined> {
    const job = await this.store.run((db) =>
      db
        .selectFrom("skills_jobs")
        .select("id")
        .where("state", "in", OPEN_STATES)
        .where("owner", "=", caller.name)
        .where("manifest", "=", this.manifest)
        .limit(1)
        .executeTakeFirst(),
    );
    return job?.id;
  }

  #idOf(name: string): string {
    return digest(JSON.stringify([this.manifest, name]));
  }

  #put({ name }: Trigger, fields: Partial<TriggerRow>): Promise<TriggerRow> {
    const changes = { ...fields, updated_at: Date.now() };
    return this.store.write((db) =>
      db
        .insertInto("skills_triggers")
        .values({ id: this.#idOf(name), manifest: this.manifest, handled_at: 0, ...changes })
        .onConflict((conflict) => conflict.column("id").doUpdateSet(changes))
        .returningAll()
        .executeTakeFirstOrThrow(),
    );
  }

  async #changeIf(expected: Partial<TriggerRow>, changes: Partial<TriggerRow>): Promise<boolean> {
    const { numUpdatedRows } = await this.store.write((db) =>
      db
        .updateTable("skills_triggers")
        .set({ ...changes, updated_at: Date.now() })
        .where((eb) => eb.and(expected))
        .executeTakeFirstOrThrow(),
    );
    return numUpdatedRows > 0;
  }
}
