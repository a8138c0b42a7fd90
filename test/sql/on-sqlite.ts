import { renameSync } from "node:fs";
import Sqlite from "libsql";

const fileOf = (url) => url.slice("sqlite:".length);

export function run(url, text) {
  const database = new Sqlite(fileOf(url), { timeout: text.startsWith("begin") ? 0 : 5000 });
  try {
    database.exec(text);
  } finally {
    database.close();
  }
}

export const database = {
  dialect: "sqlite",
  explorer: (url) => url,
  create: (place) => `sqlite:${place.path("商店.db")}`,
  run,
  // SQLite has no exact decimals but text.
  decimal: "text",
  slow: "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n",
  running(url) {
    try {
      run(url, "begin immediate; rollback");
      return 0;
    } catch {
      return 1;
    }
  },
  stop: (url) => renameSync(fileOf(url), `${fileOf(url)}.away`),
  start: (url) => renameSync(`${fileOf(url)}.away`, fileOf(url)),
};
