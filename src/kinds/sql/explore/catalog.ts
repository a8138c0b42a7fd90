import type { SqlValue } from "../driver.ts";

/** Runs a query of ours, and gives all of its rows. */
export type Ask = <Row>(text: string, values?: SqlValue[]) => Promise<Row[]>;

/** What a catalog's rows say which table they are about by. */
export type TableId = string | number;

export interface Table {
  id: TableId;
  /** As a query has to write it. */
  name: string;
  isView: boolean | number;
  comment: string | null;
}

export interface TableColumn {
  id: TableId;
  name: string;
  type: string;
  isRequired: boolean | number;
  comment: string | null;
}

export interface Details {
  /** Each table's are in their order. */
  columns: TableColumn[];
  /** In SQL's words, as in "primary key (id)". */
  keys: { id: TableId; key: string }[];
  sizes: { id: TableId; estimatedRows?: number | null; minimumRows?: number }[];
}

/** How one kind of database tells what it holds. It shows only what the role may read. */
export interface Catalog {
  /** Its name and version, so that a model writes its dialect. */
  product(ask: Ask): Promise<string>;
  /** If the role can reach the server's files or programs: its name, and the statements that make one that cannot. */
  unfitRole(ask: Ask): Promise<{ role: string; remedy: string } | undefined>;
  tables(ask: Ask): Promise<Table[]>;
  /** The names and comments of all columns, to search in. A table may have several rows. */
  words(ask: Ask): Promise<{ id: TableId; words: string | null }[]>;
  details(ask: Ask, tables: Table[]): Promise<Details>;
}
