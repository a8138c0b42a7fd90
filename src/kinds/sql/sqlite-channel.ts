import type { SqlValue, Work } from "./driver.ts";
import type { SqlResult } from "./rows.ts";

/** JSON has neither bigints nor bytes. */
export type PackedValue = string | number | null | { integer: string } | { base64: string };

export type SqliteRequest =
  { prepare: string } | (Omit<Work, "statements"> & { statements: { text: string; values: PackedValue[] }[] });

export interface SqliteReply {
  result?: SqlResult;
  /** The process has to be ended now. */
  isLast?: boolean;
  error?: { code: string; message: string };
}

export function packValue(value: SqlValue): PackedValue {
  if (typeof value === "bigint" || typeof value === "boolean") return { integer: `${BigInt(value)}` };
  if (Buffer.isBuffer(value)) return { base64: value.toString("base64") };
  return typeof value === "object" && value !== null ? JSON.stringify(value) : value;
}

export function unpackValue(value: PackedValue): unknown {
  if (typeof value !== "object" || value === null) return value;
  return "integer" in value ? BigInt(value.integer) : Buffer.from(value.base64, "base64");
}
