import { LRUCache } from "lru-cache";
import { offsetsOfWords } from "../sql-text.ts";
import type { MySqlSession } from "./session.ts";

const MAX_CACHED_STATEMENTS = 1000;
const VIEWS = "select table_name from information_schema.tables where table_type = 'VIEW'";

/**
 * Returns a check for whether a statement may read a view, which can call functions that the statement does not show.
 */
export function viewFinder(session: MySqlSession): (text: string) => Promise<boolean> {
  const cache = new LRUCache<string, boolean>({ max: MAX_CACHED_STATEMENTS });
  return async (text) => {
    // Lists of any length are one statement.
    const key = text.toLowerCase().replace(/\?(, \?)+/g, "?");
    if (!cache.has(key)) {
      // An explicit limit overrides the session's sql_select_limit.
      const views = await session.command<[name: string][]>(`${VIEWS} limit ${Number.MAX_SAFE_INTEGER}`);
      cache.set(
        key,
        views.some(([name]) => offsetsOfWords(key, name).length > 0),
      );
    }
    return cache.get(key) as boolean;
  };
}
