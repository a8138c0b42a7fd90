import type { SqlRequest, SqlResult, SqlType, SqlValue, Statement } from "../driver.ts";

/** JSON has neither bigints nor bytes. */
export type PackedValue = string | number | null | { integer: string } | { base64: string };

export type PackedStatement = Pick<Statement, "text" | "form"> & { values: PackedValue[] };

export type PackedRequest = Omit<SqlRequest, "statements" | "csv"> & {
  statements: PackedStatement[];
  isExport?: boolean;
};

export type SqliteRequest = { prepare: string } | PackedRequest;

export interface SqliteReply {
  /** A part of an export. More lines follow. */
  csv?: string;
  result?: SqlResult;
  /** The process has to be ended now. */
  isLast?: boolean;
  /** `index` is that of the statement that failed. */
  error?: { code: string; message: string; index: number };
}

/** Thrown in the child process, to become the `error` of its reply. */
export const codedError = (code: string, message = ""): Error => Object.assign(new Error(message), { code });

const fitsInteger = (digits: string) => /^-?\d+$/.test(digits) && BigInt.asIntN(64, BigInt(digits)) === BigInt(digits);

export function packValue(value: SqlValue, type: SqlType | undefined): PackedValue {
  if (typeof value === "bigint" && type === "decimal") return Number(value);
  if (typeof value === "bigint" || typeof value === "boolean") return { integer: `${BigInt(value)}` };
  if (typeof value === "string" && type === "integer" && fitsInteger(value)) return { integer: value };
  if (Buffer.isBuffer(value)) return { base64: value.toString("base64") };
  return typeof value === "object" && value !== null ? JSON.stringify(value) : value;
}

export function unpackValue(value: PackedValue): unknown {
  if (typeof value !== "object" || value === null) return value;
  return "integer" in value ? BigInt(value.integer) : Buffer.from(value.base64, "base64");
}
