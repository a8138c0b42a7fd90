import { DispatchError } from "../core/call/errors.ts";
import type { Store } from "./store.ts";

export const threadDeleted = () => new DispatchError("CANCELLED", "The thread has been deleted.");

/** A subagent's thread goes with its parent, even while it is being written to. That is no fault of the database. */
export function ifDeleted(error: Error): never {
  throw /foreign key/i.test(error.message) ? threadDeleted() : error;
}

/** Named values that live and go with a thread. Whoever uses them has checked whose thread it is. */
export class ThreadValues {
  constructor(
    private readonly store: Store,
    readonly threadId: string,
  ) {}

  /** In the order of their names. */
  async all(): Promise<Map<string, unknown>> {
    const rows = await this.store.run((db) =>
      db.selectFrom("skills_thread_values").selectAll().where("thread_id", "=", this.threadId).execute(),
    );
    return new Map(rows.sort((a, b) => (a.name < b.name ? -1 : 1)).map(({ name, json }) => [name, JSON.parse(json)]));
  }

  async get<Value>(name: string): Promise<Value | undefined> {
    const row = await this.store.run((db) =>
      db
        .selectFrom("skills_thread_values")
        .select("json")
        .where((builder) => builder.and({ thread_id: this.threadId, name }))
        .executeTakeFirst(),
    );
    return row && JSON.parse(row.json);
  }

  async set(name: string, value: unknown): Promise<void> {
    const json = JSON.stringify(value);
    await this.store.run((db) =>
      db
        .insertInto("skills_thread_values")
        .values({ thread_id: this.threadId, name, json })
        .onConflict((conflict) => conflict.columns(["thread_id", "name"]).doUpdateSet({ json }))
        .execute()
        .catch(ifDeleted),
    );
  }

  async remove(name: string): Promise<void> {
    await this.store.run((db) =>
      db
        .deleteFrom("skills_thread_values")
        .where((builder) => builder.and({ thread_id: this.threadId, name }))
        .execute(),
    );
  }
}
