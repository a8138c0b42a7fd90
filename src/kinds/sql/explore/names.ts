/** The keywords that people most often give to a table or a column. A query that leaves out another's quotes is told so. */
const KEYWORD =
  /^(order|group|index|key|keys|table|column|default|check|desc|from|to|values|references|rank|range|condition|interval|limit|option|usage|transaction|release|case|when|match|function|system|rows|change|read|set|select|update|delete|where)$/i;

/** Gives what writes a name as a query has to. */
export const quoting =
  (mark: string) =>
  (name: string): string =>
    /^[\p{L}_][\p{L}\d_]*$/u.test(name) && !KEYWORD.test(name)
      ? name
      : mark + name.replaceAll(mark, mark + mark) + mark;
