import type mysql from "mysql2";
import { asText } from "../../../templates/template.ts";
import type { Json } from "../../../util/json.ts";
import { isDecimal } from "../declared-types.ts";
import { SqlError, type SqlValue, type Statement, type Work } from "../driver.ts";
import { offsetOfMention } from "../sql-text.ts";

/** Refusals of a value whose SQL state is the general one: no default, cut short, wrong for its column, a failed check. */
const VALUE_ERRORS = [1364, 1265, 1366, 1525, 3819];
const BUSY_ERRORS = [1205, 1213];
/** The server's read_only, a transaction's, and an engine's. */
const READ_ONLY_ERRORS = [1290, 1792, 1836];
const MENTION = /near '([^\n]+?)(?:\n|\.\.\.'|' at line)|Unknown column '(.+?)'|Table '.*?\.(.+?)'/;
/** A message quotes only the start of a value. */
const MISREAD = /(?:truncated incorrect|incorrect) (\w+) value: '(.{0,40})/is;

function kindOf({ sqlState = "", errno = 0, message }: mysql.QueryError, mode: Work["mode"]) {
  if (BUSY_ERRORS.includes(errno)) return "busy";
  if (mode === "write" && READ_ONLY_ERRORS.includes(errno) && /read.only/i.test(message)) return "standby";
  return /^(22|23|45)/.test(sqlState) || VALUE_ERRORS.includes(errno) ? "values" : "query";
}

/** A `SqlError` for the database's own refusal, and any other error as it is. */
export function refusalOf(thrown: unknown, mode: Work["mode"], statement?: Statement): unknown {
  const error = thrown as mysql.QueryError;
  const { fatal, sqlState = "", errno, message } = error;
  // MariaDB's limit on a statement's time has the state of a kill.
  if (fatal || !sqlState || (/^(08|70100)/.test(sqlState) && errno !== 1969)) return error;
  const offset = offsetOfMention(statement?.text ?? "", MENTION.exec(message)?.slice(1).find(Boolean), "mysql");
  // Its line is the statement's, and not the file's.
  return new SqlError(message.replace(/ at line \d+$/, ""), { kind: kindOf(error, mode), statement, offset });
}

/** Whether a value is sent as a text that is no number. */
export const isWords = (value: SqlValue): value is Json =>
  typeof value === "string"
    ? !isDecimal(value)
    : typeof value === "object" && value !== null && !Buffer.isBuffer(value);

/** The bound texts that a message says are not of the type that their place needs, and that type. */
export function misreadIn(message: string, { values, types }: Statement): { type: string; indexes: number[] } {
  const [, type = "", quoted] = MISREAD.exec(message) ?? [];
  const isQuoted = (value: SqlValue) =>
    isWords(value) && quoted?.startsWith(`${asText(value)}'`.slice(0, quoted.length));
  return {
    type: type.toLowerCase(),
    indexes: [...values.keys()].filter((index) => types[index] !== "presence" && isQuoted(values[index] ?? null)),
  };
}
