import { SkillError } from "../core/call/errors.ts";
import { ifUnreadable } from "../store/cipher.ts";
import type { Store } from "../store/store.ts";
import type { Database, SavedRow } from "../store/tables.ts";
import { messageOf } from "../util/text.ts";

const MAX_PER_OWNER = 50;
const MAX_IN_ALL = 100_000;
const LOCK = "skills_saved";
const UNREADABLE = JSON.stringify("[encrypted]");

export type SavedHead = Pick<SavedRow, "name" | "digest">;

async function count(db: Database, column: "owner" | "manifest", value: string): Promise<number> {
  const query = db.selectFrom("skills_saved").select(db.fn.countAll().as("count")).where(column, "=", value);
  return Number((await query.executeTakeFirstOrThrow()).count);
}

/** The saved skills of one manifest, in the database. Reading does not create a database that is not there. */
export class SavedTable {
  constructor(
    private readonly store: Store,
    private readonly manifest: string,
  ) {}

  heads(owner: string): Promise<SavedHead[]> {
    return this.#rows((db) =>
      db.selectFrom("skills_saved").select(["name", "digest"]).where("owner", "=", owner).execute(),
    );
  }

  records(owner: string): Promise<(SavedHead & Pick<SavedRow, "record">)[]> {
    return this.#rows((db) =>
      db.selectFrom("skills_saved").select(["name", "digest", "record"]).where("owner", "=", owner).execute(),
    );
  }

  async codeOf(owner: string, name: string): Promise<string | undefined> {
    const [row] = await this.#rows((db) =>
      db
        .selectFrom("skills_saved")
        .select(["id", "code"])
        .where("owner", "=", owner)
        .where("name", "=", name)
        .execute(),
    );
    return row && JSON.parse((await this.store.cipher.decryptRow("skills_saved", row)).code);
  }

  /** A skill whose key is missing must not keep the others from being listed. */
  async page(caller: string | undefined, after: string, limit: number): Promise<SavedRow[]> {
    const rows = await this.#rows((db) => {
      const all = db.selectFrom("skills_saved").selectAll().where("manifest", "=", this.manifest);
      const chosen = caller === undefined ? all : all.where("caller", "=", caller);
      return chosen.where("id", ">", after).orderBy("id").limit(limit).execute();
    });
    const readable = async (row: SavedRow) =>
      (await this.store.cipher.decryptRow("skills_saved", row).catch(ifUnreadable)) ?? { ...row, code: UNREADABLE };
    return Promise.all(rows.map(readable));
  }

  async put(fields: Omit<SavedRow, "manifest">, isPrivate: boolean): Promise<{ replaced: boolean }> {
    const plain = { ...fields, manifest: this.manifest };
    const row = isPrivate ? await this.#encrypted(plain) : plain;
    const outcome = await this.store.transact(async (db, backend) => {
      await backend.lock(db, LOCK);
      const { numUpdatedRows } = await db
        .updateTable("skills_saved")
        .set(row)
        .where("id", "=", row.id)
        .executeTakeFirstOrThrow();
      if (numUpdatedRows > 0) return { replaced: true };
      if ((await count(db, "owner", row.owner)) >= MAX_PER_OWNER)
        return `You have ${MAX_PER_OWNER} saved skills, which is the limit. Delete one first.`;
      if ((await count(db, "manifest", this.manifest)) >= MAX_IN_ALL)
        return "The service has no room for more saved skills. An admin can delete some.";
      await db.insertInto("skills_saved").values(row).execute();
      return { replaced: false };
    });
    if (typeof outcome === "string") throw new SkillError(outcome);
    return outcome;
  }

  /** Gives the owners of what it deleted. */
  async delete(column: "id" | "caller", value: string, savedUntil = Number.MAX_SAFE_INTEGER): Promise<string[]> {
    const rows = await this.#rows((db) =>
      db
        .deleteFrom("skills_saved")
        .where("manifest", "=", this.manifest)
        .where(column, "=", value)
        .where("updated_at", "<=", savedUntil)
        .returning("owner")
        .execute(),
    );
    return [...new Set(rows.map(({ owner }) => owner))];
  }

  #encrypted(row: SavedRow): Promise<SavedRow> {
    return this.store.cipher.encryptRow("skills_saved", row).catch((error) => {
      throw new SkillError(`Nothing was saved, since its code names a writeOnly parameter. ${messageOf(error)}`);
    });
  }

  async #rows<Row>(query: (db: Database) => Promise<Row[]>): Promise<Row[]> {
    return this.store.exists ? this.store.run(query) : [];
  }
}
