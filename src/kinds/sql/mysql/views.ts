import { LRUCache } from "lru-cache";
import { offsetsOfWords } from "../sql-text.ts";
import type { MySqlSession } from "./session.ts";

const MAX_KNOWN_TEXTS = 1000;
const VIEWS = "select table_name from information_schema.tables where table_type = 'VIEW'";

/** Gives what tells whether a statement may read a view, which can call a function that the statement does not show. */
export function viewFinder(session: MySqlSession): (text: string) => Promise<boolean> {
  const known = new LRUCache<string, boolean>({ max: MAX_KNOWN_TEXTS });
  return async (text) => {
    // Lists of any length are one statement.
    const key = text.toLowerCase().replace(/\?(, \?)+/g, "?");
    if (!known.has(key)) {
      // Its own limit sets aside the session's.
      const views = await session.command<[name: string][]>(`${VIEWS} limit ${Number.MAX_SAFE_INTEGER}`);
      known.set(
        key,
        views.some(([name]) => offsetsOfWords(key, name).length > 0),
      );
    }
    return known.get(key) as boolean;
  };
}
