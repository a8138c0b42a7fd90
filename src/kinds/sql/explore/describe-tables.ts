// Describes a schema in pages, each small enough for a model to be shown in full.

import { defined, type JsonObject } from "../../../util/json.ts";
import { clip } from "../../../util/text.ts";
import type { Catalog, Details, RunQuery, Table, TableColumn } from "./catalog.ts";

const PAGE_CHARACTERS = 7000;
const PAGE_TABLES = 50;
const MAX_COMMENT = 600;
const MAX_LINE = 400;
const MAX_KEYS_CHARACTERS = 3000;

export interface TablesRequest {
  search?: string;
  /** Where the previous page ended: a table's index, and a column's index within it. */
  cursor?: string;
}

const sizeOf = (value: unknown) => JSON.stringify(value).length + 1;

const lineOf = ({ name, type, isRequired, comment }: TableColumn) =>
  [name, clip(type, MAX_LINE), isRequired && "not null", comment && `-- ${clip(comment, MAX_LINE)}`]
    .filter(Boolean)
    .join(" ");

/** The first lines that fit. */
function linesThatFit(lines: string[], room: number): string[] {
  let left = room;
  const over = lines.findIndex((line) => {
    left -= sizeOf(line);
    return left < 0;
  });
  return over < 0 ? lines : lines.slice(0, over);
}

function tableHeader({ id, name, isView, comment }: Table, { keys, sizes }: Details): JsonObject {
  const { estimatedRows, minimumRows } = sizes.find((size) => size.id === id) ?? {};
  const all = keys.filter((key) => key.id === id).map(({ key }) => key);
  const shown = linesThatFit(all, MAX_KEYS_CHARACTERS);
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

/** A table is split only if it fills a page by itself. `end` is the table and column at which the next page starts. */
function pageOf(tables: Table[], details: Details, firstColumn: number): { page: JsonObject[]; end: [number, number] } {
  const page: JsonObject[] = [];
  let room = PAGE_CHARACTERS;
  for (const [index, table] of tables.entries()) {
    const head = tableHeader(table, details);
    const skipped = index === 0 ? firstColumn : 0;
    const lines = details.columns
      .filter(({ id }) => id === table.id)
      .slice(skipped)
      .map(lineOf);
    const columns = linesThatFit(lines, room - sizeOf(head));
    const isWhole = columns.length === lines.length;
    if (!isWhole && index > 0) return { page, end: [index, 0] };
    if (!isWhole) {
      const some = lines.slice(0, Math.max(1, columns.length));
      return { page: [{ ...head, columns: some, moreColumns: true }], end: [0, skipped + some.length] };
    }
    page.push({ ...head, columns });
    room -= sizeOf(page.at(-1));
  }
  return { page, end: [tables.length, 0] };
}

export async function describeTables(
  catalog: Catalog,
  query: RunQuery,
  { search, cursor = "0.0" }: TablesRequest,
): Promise<JsonObject> {
  const all = await catalog.tables(query);
  const { matchingTables } = await import("./search-tables.ts");
  const wanted = search?.trim() ? await matchingTables(all, await catalog.words(query), search.trim()) : all;
  const [from = 0, firstColumn = 0] = cursor.split(".").map(Number);
  const tables = wanted.slice(from, from + PAGE_TABLES);
  const details = tables.length > 0 ? await catalog.details(query, tables) : { columns: [], keys: [], sizes: [] };
  const { page, end } = pageOf(tables, details, firstColumn);
  const isLast = from + end[0] >= wanted.length;
  const advice = "No name or comment has these words. Try others, in the schema's own language, or leave out search.";
  return defined({
    database: await catalog.product(query),
    tableCount: wanted.length,
    tables: page,
    nextCursor: isLast ? undefined : `${from + end[0]}.${end[1]}`,
    note: wanted.length === 0 && all.length > 0 ? advice : undefined,
  }) as JsonObject;
}
