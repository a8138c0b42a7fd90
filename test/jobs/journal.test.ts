import Sqlite from "libsql";
import { journalSuite } from "./journal-suite.ts";

journalSuite(
  async () => ({}),
  (text, _, path) => {
    const database = new Sqlite(path(".data/state.db"));
    database.exec(text);
    database.close();
  },
  ["inline"],
);
