import type { Readable } from "node:stream";
import type { Truncation } from "../../core/values/truncation.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import { uniqueName } from "../../util/text.ts";
import { SqlError, type SqlResult } from "./driver.ts";

export const DEFAULT_MAX_ROWS = 1000;
const MAX_RESULT_BYTES = 10 * 1024 * 1024;
/** Each row repeats the names of its columns, and a result has to stay below the limit on any value. */
const MAX_NAME_BYTES = 16 * 1024 * 1024;
/** An array or an object is two bytes on the wire, but far larger in memory. */
const MAX_NESTED_VALUES = 500_000;
const MAX_DROPPED_ROWS = 10_000;
/** A driver holds a whole row before we see it, so the socket is watched too. */
const MAX_ROW_BYTES = 64 * 1024 * 1024;

export const MORE_ROWS: Truncation = { of: "rows", parts: [["rows"], ["rowCount"]], flags: [["truncated"]] };

export const rowTooLargeError = () =>
  new SqlError("The database sent too much in one row. Ask for smaller values", { kind: "ours" });

/** A number where one holds it exactly, and otherwise its digits. */
export const exactInteger = (digits: string | bigint): Json =>
  Number.isSafeInteger(Number(digits)) ? Number(digits) : `${digits}`;

/** Calls `onExceeded` if one row's bytes pass the limit. Returns the function that resets the count after each row. */
export function limitRowSize(socket: Readable, onExceeded: () => void): () => void {
  let read = 0;
  socket.on("data", ({ length }: Buffer) => {
    read += length;
    if (read > MAX_ROW_BYTES) onExceeded();
  });
  return () => {
    read = 0;
  };
}

const sizeOf = (value: unknown) => (typeof value === "string" || value instanceof Uint8Array ? value.length : 8);

/** Counts the brackets inside quotes too, which errs on the safe side. */
function countOpeningBrackets(text: string): number {
  let count = 0;
  for (const bracket of "[{") for (let at = text.indexOf(bracket); at >= 0; at = text.indexOf(bracket, at + 1)) count++;
  return count;
}

export interface Column<Raw> {
  name: string;
  read(value: Raw): Json;
  /** It is read as JSON or as an array. */
  isNested?: boolean;
  /** For a CSV cell, where the database's own text suits a spreadsheet better than what `read` gives. */
  text?(value: Raw): string;
}

/** Takes a statement's rows as they arrive. */
export interface Rows<Raw> {
  readonly count: number;
  readonly isOverrun: boolean;
  add(values: (Raw | null)[]): void;
  result(changed?: number): SqlResult;
}

/** Keeps a statement's rows as they arrive, up to a number and a size. */
export class RowCollector<Raw> implements Rows<Raw> {
  readonly #rows: JsonObject[] = [];
  readonly #names: string[];
  readonly #maxRows: number;
  #bytes = 0;
  #nestedValues = 0;
  #dropped = 0;
  #isFull = false;

  constructor(
    private readonly columns: Column<Raw>[],
    maxRows: number,
  ) {
    // A join often has two columns of one name, and an object would lose the first, as it would one named __proto__.
    const taken = new Set(["__proto__"]);
    this.#names = columns.map(({ name }) => uniqueName(name, taken, Infinity));
    const nameBytes = this.#names.reduce((sum, name) => sum + name.length + 2, 0);
    this.#maxRows = Math.min(maxRows, Math.floor(MAX_NAME_BYTES / nameBytes));
  }

  /** Includes the rows that were dropped. */
  get count(): number {
    return this.#rows.length + this.#dropped;
  }

  /** So much has come since it was full that ending the connection is cheaper than waiting for the rest. */
  get isOverrun(): boolean {
    return this.#dropped > MAX_DROPPED_ROWS || this.#bytes > 2 * MAX_RESULT_BYTES;
  }

  add(values: (Raw | null)[]): void {
    for (const value of values) this.#bytes += sizeOf(value);
    this.#isFull ||= !this.#hasCapacityFor(values);
    if (this.#isFull) return void this.#dropped++;
    const row: JsonObject = {};
    for (const [index, value] of values.entries())
      row[this.#names[index] as string] = value === null ? null : (this.columns[index] as Column<Raw>).read(value);
    this.#rows.push(row);
  }

  /** `changed` is how many rows a statement that writes has changed. */
  result(changed?: number): SqlResult {
    const rows = this.#rows;
    const rowCount = changed ?? rows.length;
    return this.#isFull ? { rows, rowCount, truncated: true } : { rows, rowCount };
  }

  #hasCapacityFor(values: (Raw | null)[]): boolean {
    if (this.#rows.length >= this.#maxRows || this.#bytes > MAX_RESULT_BYTES) return false;
    for (const [index, { isNested }] of this.columns.entries())
      if (isNested) this.#nestedValues += countOpeningBrackets(`${values[index]}`);
    return this.#nestedValues <= MAX_NESTED_VALUES;
  }
}
