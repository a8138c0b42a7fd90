// The process of one connection to a user's SQLite file: a line in for each piece of work, and a line out.

import { basename } from "node:path";
import Sqlite from "libsql";
import { binaryValue } from "../../core/content.ts";
import type { Json } from "../../util/json.ts";
import { parseReply } from "../../util/json.ts";
import { readLines } from "../../util/lines.ts";
import { isFile } from "../../util/sources.ts";
import { messageOf } from "../../util/text.ts";
import type { SqlResult } from "./rows.ts";
import { exactInteger, isQuery, Rows } from "./rows.ts";
import type { SqliteReply, SqliteRequest } from "./sqlite-channel.ts";
import { unpackValue } from "./sqlite-channel.ts";

const LOCK_WAIT_MS = 5000;
const file = process.argv[2] as string;

type Raw = string | number | bigint | Uint8Array | ArrayBuffer;

let database: Sqlite.Database | undefined;
/** A query was left in mid-run, and holds its lock for as long as this process lives. */
let isSpent = false;

/** A slip in the path must not make an empty database, but a skill that creates tables may. */
function open(firstText: string): Sqlite.Database {
  if (!database && !isFile(file) && !/^\s*create\b/i.test(firstText))
    throw Object.assign(new Error(`There is no SQLite file ${basename(file)}, so nothing was run.`), {
      code: "NO_FILE",
    });
  if (database) return database;
  database = new Sqlite(file, { timeout: LOCK_WAIT_MS });
  database.exec("pragma foreign_keys = on");
  return database;
}

function readValue(value: Raw, declaredType: string): Json {
  if (typeof value === "bigint") return exactInteger(value);
  if (typeof value === "object") return binaryValue(new Uint8Array(value));
  if (typeof value === "number") return Number.isFinite(value) ? value : `${value}`;
  const parsed = /^jsonb?$/i.test(declaredType) ? parseReply(value) : undefined;
  return parsed === undefined ? value : parsed;
}

function execute(db: Sqlite.Database, text: string, values: unknown[], maxRows: number): SqlResult {
  const statement = db.prepare(text).safeIntegers(true);
  const columns = statement
    .columns()
    .map(({ name, type }) => ({ name, read: (value: Raw) => readValue(value, type ?? "") }));
  const rows = new Rows(columns, maxRows);
  let count = 0;
  if (columns.length === 0) count = Number(statement.run(values).changes);
  else {
    for (const row of statement.raw(true).iterate(values)) {
      rows.add(row as Raw[]);
      count++;
      if (rows.isFull && isQuery(text)) break;
    }
  }
  if (rows.isFull && isQuery(text)) isSpent = true;
  return rows.result(isQuery(text) ? undefined : count);
}

function perform(request: SqliteRequest): SqlResult | undefined {
  if ("prepare" in request) return void open("").prepare(request.prepare);
  const { statements, readOnly, maxRows } = request;
  const db = open(statements[0]?.text ?? "");
  db.exec(
    `pragma query_only = ${readOnly}; begin ${readOnly || statements.every(({ text }) => isQuery(text)) ? "" : "immediate"}`,
  );
  try {
    // Takes up another process's change to a table, before a statement's columns are read.
    db.exec("select 1 from sqlite_master limit 0");
    const results = statements.map(({ text, values }) => execute(db, text, values.map(unpackValue), maxRows));
    db.exec("commit");
    return results.at(-1);
  } finally {
    if (db.inTransaction) db.exec("rollback");
  }
}

readLines(process.stdin, (line) => {
  let reply: SqliteReply;
  try {
    reply = { result: perform(JSON.parse(line)) };
  } catch (error) {
    reply = { error: { code: `${(error as { code?: string }).code}`, message: messageOf(error) } };
  }
  process.stdout.write(`${JSON.stringify({ ...reply, isLast: isSpent })}\n`);
});
