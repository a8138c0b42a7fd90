// SQLite has no roles, and this build of it can read and write files from inside a query.

import type Sqlite from "libsql";
import { asSubquery } from "../sql-text.ts";
import { codedError } from "./channel.ts";

/** SQLITE_DIRECTONLY, the flag on functions that are unsafe in an untrusted schema. */
const DIRECT_ONLY = 0x80000;
const UNSAFE_FUNCTIONS = `select name from pragma_function_list where flags & ${DIRECT_ONLY} or name glob 'sqlite3mc_*'`;

const PARAMETER = "?";

type Instruction = [address: number, opcode: string, p1: number, p2: number, p3: number, operand: string | null];

/** The functions and virtual tables that the compiled statement uses, through views too. */
function partsUsedBy(db: Sqlite.Database, query: string): string[] {
  const explanation = db.prepare(`explain ${query}`).raw(true);
  const program = explanation.all() as Instruction[];
  // The statement keeps the file locked until it is reset, and only `get` resets it.
  explanation.get();
  if (program.some(([, opcode]) => opcode === "Variable")) return [PARAMETER];
  const calls = program.filter(([, opcode]) => /^(Function|PureFunc|VOpen)$/.test(opcode));
  return calls.map(([, , , , , operand]) => `${operand}`.replace(/\(.*/, ""));
}

/** Throws unless the text is one query, which alone can stand in brackets. */
export function requireQuery(db: Sqlite.Database, text: string): void {
  try {
    db.prepare(`select * from ${asSubquery(text, "sqlite")}`);
  } catch {
    // Prepares the bare text for a clearer error message, unless it is a pragma, which preparing would run.
    if (!/\bpragma\b/i.test(text)) db.prepare(text);
    throw codedError("NOT_QUERY");
  }
}

/** Throws if a query, exactly as it will be run, could reach outside its database. */
export function assertSandboxed(db: Sqlite.Database, query: string): void {
  const used = partsUsedBy(db, query);
  if (used.includes(PARAMETER)) throw codedError("HAS_PARAMETERS");
  const functions = db.prepare(UNSAFE_FUNCTIONS).raw(true).all().flat() as string[];
  const unsafe = [...functions, ...partsUsedBy(db, "select * from fsdir where path = ''")];
  if (used.some((part) => unsafe.includes(part)))
    throw codedError("NOT_CONFINED", "A query here cannot reach files or code outside the database");
}
