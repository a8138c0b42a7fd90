import type { Json } from "../../util/json.ts";
import type { Host } from "../kind.ts";
import { rowsFor } from "./csv.ts";
import type { SqlRequest, SqlResult } from "./driver.ts";

/** What a test's mock gives for a request, if it has one. For an export, its rows are written as a database's are. */
export function mocked({ testDoubles }: Host, work: SqlRequest): SqlResult | undefined {
  const found = testDoubles?.sql(work);
  if (!found || !work.csv) return found;
  const names = Object.keys(found.rows[0] ?? {});
  const columns = names.map((name) => ({ name, read: (value: Json) => value }));
  const rows = rowsFor(columns, work);
  for (const row of found.rows) rows.add(names.map((name) => row[name] ?? null));
  return rows.result();
}
