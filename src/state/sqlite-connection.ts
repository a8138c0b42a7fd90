import type { SqliteDatabase, SqliteStatement } from "kysely";
import type Sqlite from "libsql";

/** Kysely's view of a connection. Statements are kept, since each holds native memory until it is collected. */
export function forKysely(connection: Sqlite.Database): SqliteDatabase {
  const statements = new Map<string, SqliteStatement>();
  const prepare = (text: string): SqliteStatement => {
    // Taking the write lock at once lets a transaction wait for another process, where it would otherwise fail.
    const statement = connection.prepare(text === "begin" ? "begin immediate" : text);
    // One that has failed is left in mid-run, so it is not used again.
    const dropIfFails =
      <T>(run: (parameters: readonly unknown[]) => T) =>
      (parameters: readonly unknown[]) => {
        statements.delete(text);
        const outcome = run(parameters);
        statements.set(text, wrapped);
        return outcome;
      };
    const wrapped: SqliteStatement = {
      reader: /^\s*(select|pragma)\b|\breturning\b/i.test(text),
      all: dropIfFails((parameters) => statement.all(parameters)),
      run: dropIfFails((parameters) => statement.run(parameters)),
      iterate: (parameters) => statement.iterate(parameters),
    };
    return wrapped;
  };
  return {
    close: () => void connection.close(),
    prepare(asked) {
      // A full disk ends a transaction by itself, and a failing rollback would hide that cause.
      const text = asked === "rollback" && !connection.inTransaction ? "select 1" : asked;
      return statements.get(text) ?? prepare(text);
    },
  };
}
