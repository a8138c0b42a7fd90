import type mysql from "mysql2";
import { asText } from "../../../templates/template.ts";
import type { Json } from "../../../util/json.ts";
import { isDecimal } from "../declared-types.ts";
import { SqlError, type SqlRequest, type SqlValue, type Statement } from "../driver.ts";
import { offsetOfToken } from "../sql-text.ts";

/** Value errors with the generic SQLSTATE: no default, truncated, wrong for its column, or a failed check. */
const VALUE_ERRORS = [1364, 1265, 1366, 1525, 3819];
const BUSY_ERRORS = [1205, 1213];
/** The server's read_only, a transaction's, and an engine's. */
const READ_ONLY_ERRORS = [1290, 1792, 1836];
const QUOTED_TOKEN = /near '([^\n]+?)(?:\n|\.\.\.'|' at line)|Unknown column '(.+?)'|Table '.*?\.(.+?)'/;
/** A message quotes only the start of a value. */
const INCORRECT_VALUE = /(?:truncated incorrect|incorrect) (\w+) value: '(.{0,40})/is;

function kindOf({ sqlState = "", errno = 0, message }: mysql.QueryError, mode: SqlRequest["mode"]) {
  if (BUSY_ERRORS.includes(errno)) return "busy";
  if (mode === "write" && READ_ONLY_ERRORS.includes(errno) && /read.only/i.test(message)) return "standby";
  return /^(22|23|45)/.test(sqlState) || VALUE_ERRORS.includes(errno) ? "values" : "query";
}

/** Converts the database's rejection of a statement to a `SqlError`. Any other error is returned unchanged. */
export function toSqlError(thrown: unknown, mode: SqlRequest["mode"], statement?: Statement): unknown {
  const error = thrown as mysql.QueryError;
  const { fatal, sqlState = "", errno, message } = error;
  // MariaDB's statement timeout (1969) has the same SQLSTATE as a kill.
  if (fatal || !sqlState || (/^(08|70100)/.test(sqlState) && errno !== 1969)) return error;
  const offset = offsetOfToken(statement?.text ?? "", QUOTED_TOKEN.exec(message)?.slice(1).find(Boolean), "mysql");
  // Its line is the statement's, and not the file's.
  return new SqlError(message.replace(/ at line \d+$/, ""), { kind: kindOf(error, mode), statement, offset });
}

/** Whether a value is sent as a text that is no number. */
export const isNonNumericText = (value: SqlValue): value is Json =>
  typeof value === "string"
    ? !isDecimal(value)
    : typeof value === "object" && value !== null && !Buffer.isBuffer(value);

/** The indexes of the bound strings that an "incorrect value" message quotes, and the type that it expected. */
export function incorrectValuesIn(message: string, { values, types }: Statement): { type: string; indexes: number[] } {
  const [, type = "", quoted] = INCORRECT_VALUE.exec(message) ?? [];
  const isQuoted = (value: SqlValue) =>
    isNonNumericText(value) && quoted?.startsWith(`${asText(value)}'`.slice(0, quoted.length));
  return {
    type: type.toLowerCase(),
    indexes: [...values.keys()].filter((index) => types[index] !== "presence" && isQuoted(values[index] ?? null)),
  };
}
