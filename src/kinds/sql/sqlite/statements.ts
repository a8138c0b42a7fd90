// The driver truncates a string at its first NUL, so each statement is rewritten to return the whole string or detect
// the loss.

import type Sqlite from "libsql";
import { binaryValue } from "../../../core/values/content.ts";
import { type Json, parseReply } from "../../../util/json.ts";
import { rowsFor } from "../csv.ts";
import type { SqlRequest, SqlResult } from "../driver.ts";
import { type Column, exactInteger, RowCollector, type Rows } from "../rows.ts";
import { asSubquery, maskLiterals, quoteName, returnedItems, withoutTerminator } from "../sql-text.ts";
import { codedError } from "./channel.ts";

type Raw = string | number | bigint | Uint8Array | ArrayBuffer;
type Declared = ReturnType<Sqlite.Statement["columns"]>[number];

const NO_LIMIT = -1;

function columnOf({ name, type }: Declared, readText: (text: string) => string): Column<Raw> {
  const isNested = /^jsonb?$/i.test(type ?? "");
  const read = (value: Raw): Json => {
    if (typeof value === "bigint") return exactInteger(value);
    if (typeof value === "object") return binaryValue(new Uint8Array(value));
    if (typeof value === "number") return Number.isFinite(value) ? value : `${value}`;
    const text = readText(value);
    const parsed = isNested ? parseReply(text) : undefined;
    return parsed === undefined ? text : parsed;
  };
  return { name, read, isNested };
}

/** The query, with each text as JSON. The offset keeps SQLite from merging the two, and working out a value twice. */
function wrapped(text: string, count: number, limit: number): string {
  const names = Array.from({ length: count }, (_, index) => `c${index}`);
  const values = names.map((name) => `iif(typeof(${name}) = 'text', json_quote(${name} || ''), ${name})`);
  const query = `with skills_rows(${names}) as ${asSubquery(text, "sqlite")}`;
  return `${query} select ${values} from (select * from skills_rows limit ${limit} offset 0)`;
}

const rowsOf = (db: Sqlite.Database, text: string, values: unknown[]) =>
  db.prepare(text).safeIntegers(true).raw(true).iterate(values) as Iterable<Raw[]>;

export interface Query {
  text: string;
  rows: Rows<Raw>;
}

export function wrapQuery(db: Sqlite.Database, text: string, output: Pick<SqlRequest, "maxRows" | "csv">): Query {
  const columns = db
    .prepare(text)
    .columns()
    .map((column) => columnOf(column, JSON.parse));
  const limit = output.csv ? NO_LIMIT : output.maxRows + 1;
  return { text: wrapped(text, columns.length, limit), rows: rowsFor(columns, output) };
}

/** It is left in mid-run if its rows are overrun. */
export function runQuery(db: Sqlite.Database, { text, rows }: Query, values: unknown[]): SqlResult {
  for (const row of rowsOf(db, text, values)) {
    rows.add(row);
    if (rows.isOverrun) break;
  }
  return rows.result();
}

/** An expression that is true if an item of `returning` is a text with a NUL. Empty if there are none. */
function nulTest(items: string[], columns: Declared[]): string {
  const stored = columns.flatMap(({ column }) => (column ? quoteName(column) : []));
  const values = items.flatMap((item) => (maskLiterals(item, "sqlite").trim() === "*" ? stored : item));
  // In a query of its own, an item may keep its alias.
  const tests = values.map(
    (value) => `(with item(v) as (select ${value}\n) select typeof(v) = 'text' and instr(v, char(0)) from item)`,
  );
  return tests.length > 0 ? `1 in (${tests})` : "";
}

/** Any statement but a query. It runs to its end. */
export function runCommand(db: Sqlite.Database, text: string, values: unknown[], maxRows: number): SqlResult {
  const statement = db.prepare(text).safeIntegers(true);
  const columns = statement.columns();
  if (columns.length === 0) return { rows: [], rowCount: Number(statement.run(values).changes) };
  const rows = new RowCollector(
    columns.map((column) => columnOf(column, (value) => value)),
    maxRows,
  );
  const whole = withoutTerminator(text, "sqlite");
  const hasNul = nulTest(returnedItems(whole, "sqlite"), columns);
  let isCut = false;
  for (const row of rowsOf(db, hasNul ? `${whole}, ${hasNul}` : text, values)) {
    if (hasNul && row.pop()) isCut = true;
    rows.add(row);
  }
  if (!isCut) return rows.result(rows.count);
  const message = '"returning" cannot give a text that has a NUL. Read it with a select after the write';
  throw codedError("SQLITE_MISMATCH", message);
}
