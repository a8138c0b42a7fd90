import type { Json } from "../../util/json.ts";
import type { SqlResult } from "./rows.ts";

export type SqlDialect = "postgres" | "mysql" | "sqlite";

const SCHEMES: Record<string, SqlDialect> = {
  postgres: "postgres",
  postgresql: "postgres",
  mysql: "mysql",
  mariadb: "mysql",
  sqlite: "sqlite",
};

export const dialectIn = (url: string): SqlDialect | undefined =>
  SCHEMES[/^(postgres|postgresql|mysql|mariadb|sqlite):/.exec(url)?.[1] ?? ""];

export const UNKNOWN_DIALECT = "A database's URL begins postgres://, mysql:// or sqlite:. Correct it.";

export const CONNECT_TIMEOUT_MS = 5000;

/** A bigint is a whole number, of any size. */
export type SqlValue = Json | bigint | Buffer;

export const changesTables = (text: string): boolean =>
  /^\s*(create|drop|alter|truncate|rename)\s+(?!temp)/i.test(text);

export interface Statement {
  text: string;
  values: SqlValue[];
}

/** One statement, or several as one transaction. Only the last one's rows are kept. */
export interface Work {
  statements: Statement[];
  readOnly: boolean;
  maxRows: number;
}

/** The database's own refusal. The connection is sound after it, and nothing has changed. */
export class SqlError extends Error {
  constructor(
    message: string,
    /** A caller can act on all but the last. */
    readonly kind: "values" | "busy" | "query",
  ) {
    super(message);
  }
}

/** A connection that runs one piece of work at a time. Any error but a `SqlError` leaves it in doubt. */
export interface SqlConnection {
  readonly isAlive: boolean;
  run(work: Work): Promise<SqlResult>;
  /** Has the database read a statement, and runs nothing. */
  prepare(text: string): Promise<unknown>;
  /** Stops what it is running, on the server too, and closes it. */
  abandon(): Promise<void>;
  close(): Promise<void>;
}

export interface SqlDriver {
  connect(url: string, root: string): Promise<SqlConnection>;
}
