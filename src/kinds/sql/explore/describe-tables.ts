// A schema in parts that each fit what a model is shown of one result.

import { defined, type JsonObject } from "../../../util/json.ts";
import { clip } from "../../../util/text.ts";
import type { Ask, Catalog, Details, Table, TableColumn } from "./catalog.ts";

const PART_CHARACTERS = 7000;
const PART_TABLES = 50;
const MAX_COMMENT = 600;
const MAX_LINE = 400;
const MAX_KEYS_CHARACTERS = 3000;

export interface TablesRequest {
  search?: string;
  /** Where an earlier part ended: the place of a table, and of a column in it. */
  cursor?: string;
}

const sizeOf = (value: unknown) => JSON.stringify(value).length + 1;

const lineOf = ({ name, type, isRequired, comment }: TableColumn) =>
  [name, clip(type, MAX_LINE), isRequired && "not null", comment && `-- ${clip(comment, MAX_LINE)}`]
    .filter(Boolean)
    .join(" ");

/** The first lines that fit. */
function within(lines: string[], room: number): string[] {
  let left = room;
  const over = lines.findIndex((line) => {
    left -= sizeOf(line);
    return left < 0;
  });
  return over < 0 ? lines : lines.slice(0, over);
}

function headOf({ id, name, isView, comment }: Table, { keys, sizes }: Details): JsonObject {
  const { estimatedRows, minimumRows } = sizes.find((size) => size.id === id) ?? {};
  const all = keys.filter((key) => key.id === id).map(({ key }) => key);
  const shown = within(all, MAX_KEYS_CHARACTERS);
  if (shown.length < all.length) shown.push(`and ${all.length - shown.length} more`);
  return defined({
    name,
    isView: isView ? true : undefined,
    comment: comment ? clip(comment, MAX_COMMENT) : undefined,
    estimatedRows: estimatedRows ?? undefined,
    minimumRows,
    keys: shown.length > 0 ? shown : undefined,
  }) as JsonObject;
}

/** Only a table that fills a part by itself is split. `end` is where the part ends among `tables`. */
function partOf(tables: Table[], details: Details, firstColumn: number): { part: JsonObject[]; end: [number, number] } {
  const part: JsonObject[] = [];
  let room = PART_CHARACTERS;
  for (const [index, table] of tables.entries()) {
    const head = headOf(table, details);
    const skipped = index === 0 ? firstColumn : 0;
    const lines = details.columns
      .filter(({ id }) => id === table.id)
      .slice(skipped)
      .map(lineOf);
    const columns = within(lines, room - sizeOf(head));
    const isWhole = columns.length === lines.length;
    if (!isWhole && index > 0) return { part, end: [index, 0] };
    if (!isWhole) {
      const some = lines.slice(0, Math.max(1, columns.length));
      return { part: [{ ...head, columns: some, moreColumns: true }], end: [0, skipped + some.length] };
    }
    part.push({ ...head, columns });
    room -= sizeOf(part.at(-1));
  }
  return { part, end: [tables.length, 0] };
}

export async function describeTables(
  catalog: Catalog,
  ask: Ask,
  { search, cursor = "0.0" }: TablesRequest,
): Promise<JsonObject> {
  const all = await catalog.tables(ask);
  const { matchingTables } = await import("./search-tables.ts");
  const wanted = search?.trim() ? await matchingTables(all, await catalog.words(ask), search.trim()) : all;
  const [from = 0, firstColumn = 0] = cursor.split(".").map(Number);
  const tables = wanted.slice(from, from + PART_TABLES);
  const details = tables.length > 0 ? await catalog.details(ask, tables) : { columns: [], keys: [], sizes: [] };
  const { part, end } = partOf(tables, details, firstColumn);
  const isLast = from + end[0] >= wanted.length;
  const advice = "No name or comment has these words. Try others, in the schema's own language, or leave out search.";
  return defined({
    database: await catalog.product(ask),
    tableCount: wanted.length,
    tables: part,
    nextCursor: isLast ? undefined : `${from + end[0]}.${end[1]}`,
    note: wanted.length === 0 && all.length > 0 ? advice : undefined,
  }) as JsonObject;
}
