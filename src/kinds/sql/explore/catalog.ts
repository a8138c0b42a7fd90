import type { SqlValue } from "../driver.ts";

/** Runs a query of ours, and gives all of its rows. */
export type RunQuery = <Row>(text: string, values?: SqlValue[]) => Promise<Row[]>;

/** Identifies a table in the catalog's rows. */
export type TableId = string | number;

export interface Table {
  id: TableId;
  /** Quoted and qualified as a query must write it. */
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
  /** In column order within each table. */
  columns: TableColumn[];
  /** In SQL's words, as in "primary key (id)". */
  keys: { id: TableId; key: string }[];
  sizes: { id: TableId; estimatedRows?: number | null; minimumRows?: number }[];
}

/** Schema introspection for one dialect. It shows only what the role may read. */
export interface Catalog {
  /** Its name and version, so that a model writes its dialect. */
  product(query: RunQuery): Promise<string>;
  /** If the role can reach the server's files or programs: its name, and the statements that make one that cannot. */
  privilegedRole(query: RunQuery): Promise<{ role: string; remedy: string } | undefined>;
  tables(query: RunQuery): Promise<Table[]>;
  /** The names and comments of all columns, to search in. A table may have several rows. */
  words(query: RunQuery): Promise<{ id: TableId; words: string | null }[]>;
  details(query: RunQuery, tables: Table[]): Promise<Details>;
}
