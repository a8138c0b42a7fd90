import type { Readable } from "node:stream";
import { SkillError } from "../../core/errors.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import { uniqueName } from "../../util/text.ts";

const MAX_RESULT_BYTES = 10 * 1024 * 1024;
/** A driver holds a whole row before we see it, so the socket is watched too. */
const MAX_READ_BYTES = 64 * 1024 * 1024;

export interface SqlResult {
  rows: JsonObject[];
  rowCount: number;
  truncated?: true;
}

export const tooMuchRead = () => new SkillError("The database sent too much. Ask for fewer or smaller values.");

/** Whether a statement may be stopped once it has given enough rows. */
export const isQuery = (text: string): boolean =>
  /^[\s(]*(select|with|values|table)\b/i.test(text) &&
  !/\b(insert|update|delete|merge|replace\s+into)\b/i.test(text.replace(/'[^']*'|"[^"]*"/g, ""));

/** A number where one holds it exactly, and otherwise its digits. */
export const exactInteger = (digits: string | bigint): Json =>
  Number.isSafeInteger(Number(digits)) ? Number(digits) : `${digits}`;

/** Calls `onFlood` if one piece of work reads too much. Returns what starts the count anew. */
export function watchReads(socket: Readable, onFlood: () => void): () => void {
  let read = 0;
  socket.on("data", ({ length }: Buffer) => {
    read += length;
    if (read > MAX_READ_BYTES) onFlood();
  });
  return () => {
    read = 0;
  };
}

const sizeOf = (value: unknown) => (typeof value === "string" || value instanceof Uint8Array ? value.length : 8);

export interface Column<Raw> {
  name: string;
  read(value: Raw): Json;
}

/** Keeps a statement's rows as they arrive, up to a number and a size, and counts the rest. */
export class Rows<Raw> {
  readonly #rows: JsonObject[] = [];
  readonly #names: string[];
  #bytes = 0;
  isFull = false;

  constructor(
    private readonly columns: Column<Raw>[],
    private readonly maxRows: number,
  ) {
    // A join often has two columns of one name, and an object would lose the first.
    const taken = new Set<string>();
    this.#names = columns.map(({ name }) => uniqueName(name, taken, Infinity));
  }

  add(values: (Raw | null)[]): void {
    for (const value of values) this.#bytes += sizeOf(value);
    this.isFull ||= this.#rows.length >= this.maxRows || this.#bytes > MAX_RESULT_BYTES;
    if (this.isFull) return;
    const row: JsonObject = {};
    for (const [index, value] of values.entries())
      row[this.#names[index] as string] = value === null ? null : (this.columns[index] as Column<Raw>).read(value);
    this.#rows.push(row);
  }

  /** `changed` is how many rows a statement that writes has changed. */
  result(changed?: number): SqlResult {
    const rows = this.#rows;
    const rowCount = changed ?? rows.length;
    return this.isFull ? { rows, rowCount, truncated: true } : { rows, rowCount };
  }
}
