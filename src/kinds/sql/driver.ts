import type { Json, JsonObject } from "../../util/json.ts";

export type SqlDialect = "postgres" | "mysql" | "sqlite";

/** A bigint is a whole number, of any size. */
export type SqlValue = Json | bigint | Buffer;

/** What a value is bound as. An integer or a decimal may come as a text of its digits. A "presence" is only tested for null. */
export type SqlType = "text" | "integer" | "decimal" | "boolean" | "json" | "bytes" | "instant" | "presence";

export interface Statement {
  text: string;
  values: SqlValue[];
  types: SqlType[];
  /** A plain read is a query that calls nothing which could write, or leave something on its connection. */
  form: "plain read" | "query" | "other";
}

/** A statement of our own, whose values are all texts. */
export const statementOf = (text: string, values: SqlValue[] = []): Statement => ({
  text,
  values,
  types: values.map(() => "text"),
  form: "query",
});

/** One statement, or several as one transaction. Only the last one's rows are kept. */
export interface Work {
  statements: Statement[];
  /**
   * The database refuses to write in all but "write". A "lookup" is one plain read, and alone needs no cleaning up after
   * it. What a caller wrote runs as "explore": it must be one query, and is always rolled back.
   */
  mode: "lookup" | "read" | "write" | "explore";
  maxRows: number;
}

export interface SqlResult {
  rows: JsonObject[];
  rowCount: number;
  truncated?: true;
}

/** Whether a statement may be stopped once it has given enough rows. One that may write does all of it. */
export const mayStop = ({ form }: Statement, { mode }: Work): boolean =>
  mode === "explore" || form === "plain read" || (form === "query" && mode === "read");

interface Refusal {
  /** "ours" is by a rule of this service. A "standby" is a server that takes no writes. */
  kind: "values" | "ours" | "busy" | "standby" | "query";
  statement?: Statement;
  /** Where in that statement's text the fault is. */
  offset?: number;
  /** The database may have kept some of the work. Otherwise nothing has changed. */
  isPartial?: boolean;
}

/** A refusal, as opposed to a loss of the connection. */
export class SqlError extends Error {
  constructor(
    message: string,
    readonly refusal: Refusal,
  ) {
    super(message);
  }
}

export const notQuery = () => new SqlError("Only one query can run here, such as a select", { kind: "ours" });

export const hasParameters = () =>
  new SqlError("A query here has no parameters. Write its values out", { kind: "ours" });

/** A connection that runs one piece of work at a time. Any error but a `SqlError` leaves it in doubt. */
export interface SqlConnection {
  /** It is open, and holds nothing of the work that it has done. */
  readonly isUsable: boolean;
  run(work: Work): Promise<SqlResult>;
  /** Has the database read a statement, and runs nothing. */
  prepare(statement: Statement): Promise<void>;
  /** Stops what it is running, on the server too, and closes it. */
  abandon(): Promise<void>;
  close(): Promise<void>;
}
