import type { CompiledQuery, SelectQueryBuilder } from "kysely";
import { batched } from "../store/batched.ts";
import type { Store } from "../store/store.ts";
import type { Database, Tables } from "../store/tables.ts";

type Selection<Row> = (db: Database) => SelectQueryBuilder<Tables, "skills_jobs", Row>;

/** Reads one job, in a statement with the others that are asked for at that time. `select` must have no parameters. */
export function readById<Row extends { id: string }>(store: Store, select: Selection<Row>) {
  /** By the number of ids. Building one is a large part of its cost. */
  const statements: CompiledQuery<Row>[] = [];
  return batched(async (ids: string[]) => {
    const parameters = [...new Set(ids)];
    const { rows } = await store.run((db) => {
      const statement = statements[parameters.length] ?? select(db).where("id", "in", parameters).compile();
      statements[parameters.length] = statement;
      return db.executeQuery<Row>({ ...statement, parameters });
    });
    const byId = new Map(rows.map((row) => [row.id, row]));
    return ids.map((id) => byId.get(id));
  });
}
