import pg from "pg";
import { hasParametersError, notQueryError, SqlError } from "../driver.ts";
import { asSubquery } from "../sql-text.ts";
import type { PostgresWire } from "./wire.ts";

/**
 * Any role may call these, and no rollback undoes them. Before version 16, set_config() can lift a transaction's read-only
 * mode, after which a sequence can be changed. The next three run a text as SQL, and U&"…" spells a name in escapes.
 */
const BEYOND_ROLLBACK =
  /\b(set_config|query_to_xml\w*|ts_stat|ts_rewrite|dblink\w*|pg_(terminate|cancel)_backend|pg_logical_emit_message)\b|\bU&"/i;

/** Throws unless the text is one query. That leaves out SET, COPY, DO, LOCK and all else that commands the server. */
export async function assertSandboxed(wire: PostgresWire, text: string): Promise<void> {
  if ((await wire.describe(text, [])).length > 0) throw hasParametersError();
  await wire.describe(asSubquery(text, "postgres"), []).catch((error) => {
    throw error instanceof pg.DatabaseError && error.severity !== "FATAL" ? notQueryError() : error;
  });
  const [name] = BEYOND_ROLLBACK.exec(text) ?? [];
  if (name) throw new SqlError(`A query here cannot use ${name}`, { kind: "ours" });
}
