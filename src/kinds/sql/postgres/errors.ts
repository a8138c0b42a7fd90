import pg from "pg";
import { SqlError, type SqlRequest, type Statement } from "../driver.ts";

const READ_ONLY = "25006";
/** The detail of these errors quotes only the key that was written. Others may quote a whole row, or someone else's. */
const QUOTES_OWN_KEY = ["23503", "23505"];

function kindOf(code: string, mode: SqlRequest["mode"]): SqlError["info"]["kind"] {
  if (code === READ_ONLY && mode === "write") return "standby";
  if (/^(40|55P03)/.test(code)) return "busy";
  return /^(22|23|P0)/.test(code) ? "values" : "query";
}

/** Converts the database's rejection of a statement to a `SqlError`. Any other error is returned unchanged. */
export function toSqlError(error: unknown, mode: SqlRequest["mode"], statement?: Statement): unknown {
  if (!(error instanceof pg.DatabaseError) || error.severity === "FATAL" || /^(57P|08)/.test(`${error.code}`))
    return error;
  const { code = "", detail, hint, position } = error;
  const kind = kindOf(code, mode);
  const more = QUOTES_OWN_KEY.includes(code) && detail?.startsWith("Key ") ? detail : code.startsWith("42") && hint;
  // The server counts characters, from 1.
  const offset = position && statement ? [...statement.text].slice(0, Number(position) - 1).join("").length : undefined;
  return new SqlError(more ? `${error.message}. ${more}` : error.message, { kind, statement, offset });
}

/** A table has changed since the statement was prepared. */
export const isStalePlan = (error: unknown): boolean =>
  error instanceof pg.DatabaseError && error.routine === "RevalidateCachedQuery";
