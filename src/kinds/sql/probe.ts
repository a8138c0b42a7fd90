// Probes for `check --connect` and for health checks. They parse statements and run none.

import { DispatchError } from "../../core/call/errors.ts";
import { Lifetime } from "../../core/call/lifetime.ts";
import { errorAt, type Finding } from "../../schema/finding.ts";
import { messageOf } from "../../util/text.ts";
import { type SqlConnection, SqlError, statementOf } from "./driver.ts";
import { sentence } from "./failures.ts";
import type { SqlPool } from "./pool.ts";
import type { QueryTemplate } from "./query-template.ts";

const PROBE_MS = 15_000;

/** Returns the findings of `work`, or one for the error that stopped it. */
export async function probe(
  pool: SqlPool,
  work: (connection: SqlConnection) => Promise<Finding[]>,
): Promise<Finding[]> {
  const lifetime = new Lifetime();
  const timer = setTimeout(
    () => lifetime.abort(new DispatchError("TIMEOUT", "The database does not answer.")),
    PROBE_MS,
  );
  try {
    return await pool.use(lifetime, work);
  } catch (error) {
    return [errorAt("/sql/connection", messageOf(lifetime.abortReason ?? error))];
  } finally {
    clearTimeout(timer);
  }
}

export const ping = (pool: SqlPool): Promise<Finding[]> =>
  probe(pool, (connection) => connection.prepare(statementOf("select 1")).then(() => []));

export const prepareEach = (pool: SqlPool, queries: QueryTemplate[]): Promise<Finding[]> =>
  probe(pool, async (connection) => {
    for (const query of queries) {
      // From here on, what the database would accept depends on statements that have not run.
      if (/^\s*(create|drop|alter)\b/i.test(query.code)) break;
      try {
        await connection.prepare(query.sample());
      } catch (error) {
        if (!(error instanceof SqlError)) throw error;
        return [query.explain(error, `The database refuses this query: ${sentence(error.message)} Correct it.`)];
      }
    }
    return [];
  });
