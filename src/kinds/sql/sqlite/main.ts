// The child process of one connection to a user's SQLite file: one line in for each request, and one line out.
// An export's text comes before that, in lines of its own.

import { writeFileSync } from "node:fs";
import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import Sqlite from "libsql";
import { readLines } from "../../../util/lines.ts";
import { isFile } from "../../../util/sources.ts";
import { messageOf } from "../../../util/text.ts";
import type { SqlResult } from "../driver.ts";
import { maskLiterals } from "../sql-text.ts";
import type { PackedRequest, PackedStatement, SqliteReply, SqliteRequest } from "./channel.ts";
import { codedError, unpackValue } from "./channel.ts";
import { assertSandboxed, requireQuery } from "./sandbox.ts";
import { runCommand, runQuery, wrapQuery } from "./statements.ts";

const LOCK_WAIT_MS = 5000;
const EXPLORING_HEAP_BYTES = 512 * 1024 * 1024;
const CLOSES_PER_COLLECTION = 50;
const file = process.argv[2] as string;

/** For lookups. All other work gets a connection that is closed after it. */
let lookupDb: Sqlite.Database | undefined;
let closes = 0;
let statementIndex = 0;
/** Set when a statement leaves state behind that only exiting the process clears. */
let mustExit = false;

/** It blocks, so that an export waits for its reader. */
const send = (reply: SqliteReply) => writeFileSync(1, `${JSON.stringify(reply)}\n`);
const csv = { write: (text: string) => send({ csv: text }) };

const begins = ({ text }: { text: string }, keyword: RegExp) => keyword.test(maskLiterals(text, "sqlite"));

/** A typo in the path must not create an empty database, but a skill that creates tables may. */
function open({ mode, statements: [first] }: Pick<PackedRequest, "mode" | "statements">): Sqlite.Database {
  if (!isFile(file) && !(mode === "write" && first && begins(first, /^\s*create\b/i)))
    throw codedError("NO_FILE", `There is no SQLite file ${basename(file)}, so nothing was run.`);
  const db = new Sqlite(mode === "explore" ? `${pathToFileURL(file)}?mode=ro` : file, { timeout: LOCK_WAIT_MS });
  db.exec(`pragma foreign_keys = on; pragma query_only = ${mode !== "write"}`);
  if (mode === "explore") db.exec(`pragma hard_heap_limit = ${EXPLORING_HEAP_BYTES}`);
  return db;
}

/** The driver frees a connection's file only when its statements are collected. */
function close(db: Sqlite.Database): void {
  db.close();
  if (++closes % CLOSES_PER_COLLECTION === 0) globalThis.gc?.();
}

function execute(db: Sqlite.Database, statement: PackedStatement, work: PackedRequest): SqlResult {
  const { mode, maxRows, isExport, statements } = work;
  const { text, form } = statement;
  const values = statement.values.map(unpackValue);
  if (mode === "explore") requireQuery(db, text);
  // Some pragmas are the whole process's, and others keep a lock until the file is freed.
  mustExit ||= begins(statement, /^\s*(pragma|attach)\b/i);
  if (form === "other") return runCommand(db, text, values, maxRows);
  const query = wrapQuery(db, text, isExport && statement === statements.at(-1) ? { maxRows, csv } : { maxRows });
  if (mode === "explore") assertSandboxed(db, query.text);
  const result = runQuery(db, query, values);
  // A query that is left in mid-run keeps its lock.
  mustExit ||= query.rows.isOverrun;
  return result;
}

function transact(db: Sqlite.Database, work: PackedRequest): SqlResult | undefined {
  const writes = work.mode === "write" && work.statements.some(({ form }) => form === "other");
  db.exec(writes ? "begin immediate" : "begin");
  try {
    // Reloads the schema if another process changed it, before a statement's columns are read.
    db.exec("select 1 from sqlite_master limit 0");
    const results = work.statements.map((statement, index) => {
      statementIndex = index;
      return execute(db, statement, work);
    });
    db.exec("commit");
    return results.at(-1);
  } finally {
    if (db.inTransaction) db.exec("rollback");
  }
}

function perform(request: SqliteRequest): SqlResult | undefined {
  if ("mode" in request && request.mode === "lookup") {
    lookupDb ??= open(request);
    return transact(lookupDb, request);
  }
  const db = open("mode" in request ? request : { mode: "read", statements: [] });
  try {
    return "mode" in request ? transact(db, request) : void db.prepare(request.prepare);
  } finally {
    close(db);
  }
}

readLines(process.stdin, (line) => {
  let reply: SqliteReply;
  statementIndex = 0;
  try {
    reply = { result: perform(JSON.parse(line)) };
  } catch (error) {
    reply = {
      error: { code: `${(error as { code?: string }).code}`, message: messageOf(error), index: statementIndex },
    };
  }
  send({ ...reply, isLast: mustExit });
});
