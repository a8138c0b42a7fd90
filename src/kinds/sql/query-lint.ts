import type { SqlDialect } from "./driver.ts";
import { MARKER, statementsIn } from "./sql-text.ts";

const AFTER_NAME_KEYWORD = /(\b(from|join|into|update|table|as|set|collate)\s*|[.\w\0])$/i;
const VALUE_AFTER_FROM = /(\bdistinct|\b(extract|substring|trim|overlay)\s*\([^()]*)\s+from\s*$/i;
const IN_SORT_LIST = /\b(order|group)\s+by\s((?!\b(limit|offset|fetch|having|union|select)\b)[^();])*$/i;
const AFTER_VALUE_WORD = /\b(by|and|or|not|when|then|else|like|ilike|in|is|between|case|escape|zone)\s+$/i;
const ENDS_SORT_ITEM = /^\s*($|[,);\0]|(asc|desc|nulls|limit|offset|fetch|having)\b)/i;
const OWN_PARAMETER = { postgres: /(?<!\w)\$\d/, mysql: /\?/, sqlite: /\?|(?<!\w)[:@$]\w/ };

/** Sorting by a bound value is legal, and silently sorts by nothing. */
function standsForName(before: string, after: string): boolean {
  if (/^[.\w]/.test(after) || (AFTER_NAME_KEYWORD.test(before) && !VALUE_AFTER_FROM.test(before))) return true;
  if (/\b(order|group)\s+by\s*\(\s*$/i.test(before) && /^\s*\)/.test(after)) return true;
  if (!IN_SORT_LIST.test(before)) return false;
  const isWholeItem = /(\bby|,)\s*$/i.test(before) && ENDS_SORT_ITEM.test(after);
  return isWholeItem || (/[\w"\0]\s+$/.test(before) && !AFTER_VALUE_WORD.test(before));
}

/**
 * Each kind of error in a statement, with its first offset. `skeleton` has a marker for each placeholder, and `code` is
 * the same with comments and quotes masked.
 */
export function lintStatement(skeleton: string, code: string, dialect: SqlDialect): [message: string, index: number][] {
  const markers = Array.from(skeleton.matchAll(/\0/g), ({ index }) => index);
  const candidates: [string, number | undefined][] = [
    [
      "A placeholder cannot be inside quotes or a comment. It is a bound value, so drop the quotes, and join texts inside it, as in {{'%' & args.q & '%'}}.",
      markers.find((index) => code[index] !== MARKER),
    ],
    [
      "A placeholder is a value, and cannot stand for a table, a column or a keyword. Choose with CASE, or write a skill for each.",
      markers.find((index) => code[index] === MARKER && standsForName(code.slice(0, index), code.slice(index + 1))),
    ],
    [
      "This is several statements. Write them as a list, which is one transaction.",
      statementsIn(code, dialect)[1]?.[0],
    ],
    [
      "A skill's statements are a transaction already. Remove this one.",
      /^\s*(begin|start|commit|rollback|end|abort|prepare\s+transaction)\b/i.test(code) ? code.search(/\S/) : undefined,
    ],
    [
      "DELIMITER is a command of MySQL's client, and no SQL. Remove it, and give the routine a file of its own.",
      /(?<=^\s*)delimiter\b/i.exec(code)?.index,
    ],
    ["Write each parameter as a placeholder, as in {{args.id}}.", OWN_PARAMETER[dialect].exec(code)?.index],
  ];
  return candidates.filter((candidate): candidate is [string, number] => candidate[1] !== undefined);
}
