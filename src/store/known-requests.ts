import { within } from "../util/async.ts";
import type { Store } from "./store.ts";
import type { Database } from "./tables.ts";

/** Where a known request comes from. None displaces one from a later source. */
export const SOURCES = ["model", "route", "admin"] as const;

/** A request that is known to belong to a skill. */
export interface KnownRequest {
  id: string;
  request: string;
  skill: string;
  /** `route` for one that was learned from a routed call, and `model` for one that the model wrote. */
  source: (typeof SOURCES)[number];
  /** For one that the model wrote: the language that it was asked for, and a digest of what it was told of the skill. */
  language?: string;
  wording?: string;
  createdAt: string;
}

type Lists = Map<string, readonly KnownRequest[]>;

const LOCK = "skills_feedback";
/** Long enough to open the database, which the first search may have to do. After it, a search uses what it has. */
const CATCH_UP_WAIT_MS = 3000;
const NONE: readonly KnownRequest[] = [];

/** Each skill's known requests, oldest first: in the database, with a copy here. A list that changes is a new object. */
export class KnownRequests {
  readonly lists: Lists = new Map();
  /** Of the copy. */
  revision = 0;
  #overdue?: Promise<unknown>;

  constructor(
    private readonly store: Store,
    private readonly manifest: string,
  ) {}

  of(skill: string): readonly KnownRequest[] {
    return this.lists.get(skill) ?? NONE;
  }

  /** Reads what any process has changed. */
  async refresh(): Promise<void> {
    if (this.store.exists) await this.store.run((db) => this.#read(db));
  }

  /** The same, but it neither fails nor waits for long. False if the copy may be behind. */
  async catchUp(): Promise<boolean> {
    if (!this.store.exists) return true;
    if (this.#overdue) return false;
    const reading = this.refresh().then(
      () => true,
      () => false,
    );
    return within(CATCH_UP_WAIT_MS, reading, () => {
      this.#overdue = reading.finally(() => (this.#overdue = undefined));
      return false;
    });
  }

  /** `edit` sees the latest lists, and gives those that it changes. */
  async change(edit: () => Lists): Promise<void> {
    await this.store.run((db, backend) =>
      db.transaction().execute(async (transaction) => {
        await backend.lock(transaction, LOCK);
        await this.#read(transaction);
        const revision = this.revision + 1;
        for (const [skill, list] of edit()) {
          const row = { manifest: this.manifest, skill, revision, examples: JSON.stringify(list) };
          await transaction
            .insertInto("skills_feedback")
            .values(row)
            .onConflict((on) => on.columns(["manifest", "skill"]).doUpdateSet(row))
            .execute();
        }
      }),
    );
    await this.catchUp();
  }

  async #read(db: Database): Promise<void> {
    const rows = await db
      .selectFrom("skills_feedback")
      .selectAll()
      .where("manifest", "=", this.manifest)
      .where("revision", ">", this.revision)
      .execute();
    // Another reading may have ended in the meantime.
    for (const { skill, examples, revision } of rows.filter((row) => row.revision > this.revision)) {
      this.lists.set(skill, JSON.parse(examples));
      this.revision = Math.max(this.revision, revision);
    }
  }
}
