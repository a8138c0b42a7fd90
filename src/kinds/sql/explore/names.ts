import { quoteName } from "../sql-text.ts";

/**
 * The keywords most often used as table or column names. For any other, the database's error points out the missing
 * quotes.
 */
const KEYWORD =
  /^(order|group|index|key|keys|table|column|default|check|desc|from|to|values|references|rank|range|condition|interval|limit|option|usage|transaction|release|case|when|match|function|system|rows|change|read|set|select|update|delete|where)$/i;

/** Returns a function that quotes an identifier if it needs quoting. */
export const identifierQuoter =
  (mark: string) =>
  (name: string): string =>
    /^[\p{L}_][\p{L}\d_]*$/u.test(name) && !KEYWORD.test(name) ? name : quoteName(name, mark);
