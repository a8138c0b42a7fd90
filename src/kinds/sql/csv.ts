// Rows as CSV that a spreadsheet opens rightly.

import { isBinaryValue } from "../../core/values/content.ts";
import type { Json } from "../../util/json.ts";
import type { Pausable, SqlRequest, SqlResult } from "./driver.ts";
import { type Column, RowCollector, type Rows } from "./rows.ts";

/** Without it, Excel reads UTF-8 as the system's own encoding. */
const BOM = "\ufeff";
const BATCH_LENGTH = 64 * 1024;

const FORMULA = /^(?:[\t\r]|\s*[=+\-@＝＋－＠])/;
const NEGATIVE_NUMBER = /^-\d+(?:\.\d+)?(?:e[+-]?\d+)?$/i;
/** Where a comma is the decimal mark, a spreadsheet splits at a semicolon, and a formula could begin there. */
const NEEDS_QUOTES = /[",\r\n\t;]/;

/** csv-stringify would make text of a negative decimal, which databases give as digits, and it slows an export. */
function asCell(text: string): string {
  const safe = FORMULA.test(text) && !NEGATIVE_NUMBER.test(text) ? `'${text}` : text;
  return NEEDS_QUOTES.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/** A row of one empty cell would be an empty line, which readers skip. */
const asLine = (cells: string[]) => `${cells.join() || '""'}\r\n`;

function textOf(value: Json): string {
  if (typeof value !== "object") return `${value}`;
  return isBinaryValue(value) ? value.base64 : JSON.stringify(value);
}

/** Writes a query's rows as they arrive. */
class CsvRows<Raw> implements Rows<Raw> {
  count = 0;
  readonly isOverrun = false;
  readonly #texts: ((value: Raw) => string)[];
  #batch: string;

  constructor(
    columns: Column<Raw>[],
    private readonly write: (text: string) => void,
  ) {
    this.#texts = columns.map(({ text, read }) => text ?? ((value) => textOf(read(value))));
    this.#batch = BOM + asLine(columns.map(({ name }) => asCell(name)));
  }

  add(values: (Raw | null)[]): void {
    this.#batch += asLine(
      this.#texts.map((text, index) => (values[index] === null ? "" : asCell(text(values[index] as Raw)))),
    );
    this.count++;
    if (this.#batch.length > BATCH_LENGTH) this.#flush();
  }

  result(): SqlResult {
    this.#flush();
    return { rows: [], rowCount: this.count };
  }

  #flush(): void {
    this.write(this.#batch);
    this.#batch = "";
  }
}

/** What takes the rows of a request's last statement, which come from `source`. */
export function rowsFor<Raw>(
  columns: Column<Raw>[],
  { maxRows, csv }: Pick<SqlRequest, "maxRows" | "csv">,
  source?: Pausable,
): Rows<Raw> {
  if (!csv) return new RowCollector(columns, maxRows);
  csv.begin?.();
  return new CsvRows(columns, (text) => csv.write(text, source));
}
