import Sqlite from "libsql";

/** A project's own database, as the suites for both databases take it. */
export const sqliteDatabase = (place) => ({
  query(text) {
    const statement = new Sqlite(place.path(".data/state.db"), { timeout: 5000 }).prepare(text);
    return text.startsWith("select") ? statement.all() : statement.run();
  },
});
