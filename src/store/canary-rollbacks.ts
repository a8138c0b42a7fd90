import type { Canaries, CanaryId } from "../core/registry/canaries.ts";
import type { Store } from "./store.ts";

/** Keeps a canary's rollback across restarts, and shares it between processes. */
export class CanaryRollbacks {
  /** Settles once all that were seen here are stored. */
  saved: Promise<void> = Promise.resolve();

  constructor(
    private readonly store: Store,
    private readonly canaries: Canaries,
  ) {}

  /** Only for a process that serves: what fails in somebody's shell says nothing about the service's canary. */
  startSaving(): void {
    this.canaries.rollbacks.add((id) => {
      this.saved = this.saved.then(() => this.#save(id));
    });
  }

  async follow(): Promise<void> {
    if (!this.store.exists) return;
    const rows = await this.store.run((db) => db.selectFrom("skills_withdrawals").selectAll().execute());
    for (const { id, fingerprint } of rows) this.canaries.rollBack({ key: id, fingerprint });
  }

  #save({ key, fingerprint }: CanaryId): Promise<void> {
    const row = { id: key, fingerprint, updated_at: Date.now() };
    return this.store.persist((db) =>
      db
        .insertInto("skills_withdrawals")
        .values(row)
        .onConflict((on) => on.column("id").doUpdateSet(row))
        .execute(),
    );
  }
}
