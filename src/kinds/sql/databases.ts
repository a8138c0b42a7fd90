import { resolve } from "node:path";
import { readMySqlUrl } from "../../net/databases/mysql-url.ts";
import { readPostgresUrl } from "../../net/databases/postgres-url.ts";
import type { Env } from "../../settings/env.ts";
import { SetupError } from "../../util/setup-error.ts";
import type { SqlConnection, SqlDialect } from "./driver.ts";

const SCHEMES: Record<string, SqlDialect> = {
  postgres: "postgres",
  postgresql: "postgres",
  mysql: "mysql",
  mariadb: "mysql",
  sqlite: "sqlite",
};
const SERVER_CONNECTIONS = 10;
const SQLITE_PROCESSES = 4;

export const dialectIn = (url: string): SqlDialect | undefined =>
  SCHEMES[/^(postgres|postgresql|mysql|mariadb|sqlite):/.exec(url)?.[1] ?? ""];

export const UNKNOWN_DIALECT = "A database's URL begins postgres://, mysql:// or sqlite:. Correct it.";

export const sqlitePathIn = (url: string): string => url.replace(/^sqlite:(\/\/)?/, "");

export interface Database {
  maxConnections: number;
  /** Loads the driver, too. */
  connect(): Promise<SqlConnection>;
}

function sqliteAt(url: string, root: string): Database {
  if (/\?\w+=/.test(url)) throw new SetupError("A SQLite URL is a path, and has no options. Remove them.");
  const file = resolve(root, sqlitePathIn(url));
  return {
    maxConnections: SQLITE_PROCESSES,
    connect: async () => new (await import("./sqlite/connection.ts")).SqliteConnection(file),
  };
}

/** Throws a `SetupError` for a URL that is not wholly understood. */
export function databaseAt(url: string, root: string, env: Env): Database {
  const dialect = dialectIn(url);
  if (!dialect) throw new SetupError(UNKNOWN_DIALECT);
  if (dialect === "sqlite") return sqliteAt(url, root);
  if (dialect === "mysql") {
    const target = readMySqlUrl(url);
    const { maxConnections = SERVER_CONNECTIONS } = target;
    return { maxConnections, connect: async () => (await import("./mysql/connection.ts")).connect(target) };
  }
  const target = readPostgresUrl(url, env);
  const { maxConnections = SERVER_CONNECTIONS } = target;
  return { maxConnections, connect: async () => (await import("./postgres/connection.ts")).connect(target) };
}
