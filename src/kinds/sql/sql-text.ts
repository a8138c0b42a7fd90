// What the text of a statement shows. None of it decides what a caller may do: the database does.

import type { SqlDialect, Statement } from "./driver.ts";

/** Stands for a placeholder while the text around it is read. */
export const HOLE = "\0";

/** Quoted text and comments. One that is never closed runs to the end. */
function opaqueParts(dialect: SqlDialect): RegExp {
  const plain = ["'[^']*'?", '"[^"]*"?'];
  const escaping = (quote: string) => String.raw`${quote}(?:\\.|[^${quote}\\])*${quote}?`;
  const own = {
    postgres: [String.raw`\b[eE]${escaping("'")}`, ...plain, String.raw`\$(\w*)\$.*?(?:\$\1\$|$)`, "--[^\\n]*"],
    mysql: [escaping("'"), escaping('"'), "`[^`]*`?", String.raw`(?:#|--\s)[^\n]*`],
    sqlite: [...plain, "`[^`]*`?", String.raw`\[[^\]]*\]?`, "--[^\\n]*"],
  }[dialect];
  return new RegExp([...own, String.raw`/\*.*?(?:\*/|$)`].join("|"), "gs");
}

/** A text of the same length, with spaces for comments, and quote marks for all that is quoted. MySQL runs `/*!`. */
export const codeIn = (text: string, dialect: SqlDialect): string =>
  text.replace(opaqueParts(dialect), (part) => (/^(--|#|\/\*(?!M?!))/.test(part) ? " " : '"').repeat(part.length));

const ROUTINE = /^\s*create\b[^(;]*?\b(trigger|procedure|function|event|rule)\b/i;
/** `begin` and `case` are closed by `end`, and MySQL's `end if` and its like close what is not counted here. */
const NESTING = /;|[()]|(?<![\w.])(?:end\s+(?:if|loop|while|repeat|for)|end\s+case|end|begin|case)\b/gi;

/** Where the first statement ends, before its semicolon. A routine's body has semicolons of its own. */
function endOfStatement(code: string): number {
  if (!ROUTINE.test(code)) return code.includes(";") ? code.indexOf(";") : code.length;
  let depth = 0;
  for (const { 0: token, index } of code.matchAll(NESTING)) {
    if (token === ";" && depth <= 0) return index;
    if (/^(\(|begin|case)$/i.test(token)) depth++;
    else if (/^(\)|end(\s+case)?)$/i.test(token)) depth--;
  }
  return code.length;
}

/** Where each statement starts and ends, less the comments and spaces around it. */
export function statementsIn(code: string): [start: number, end: number][] {
  const ranges: [number, number][] = [];
  for (let from = 0; from < code.length; ) {
    const text = code.slice(from, from + endOfStatement(code.slice(from)));
    if (text.trim()) ranges.push([from + text.search(/\S/), from + text.trimEnd().length]);
    from += text.length + 1;
  }
  return ranges;
}

/** Without the comments and the semicolon after it. */
export const firstStatement = (text: string, dialect: SqlDialect): string =>
  text.slice(0, statementsIn(codeIn(text, dialect))[0]?.[1]);

/** All of the text, less a last semicolon, as a subquery. The database reads that only if it is one query. */
export function inBrackets(text: string, dialect: SqlDialect): string {
  const end = statementsIn(codeIn(text, dialect)).at(-1)?.[1] ?? 0;
  return `(${text.slice(0, end)}\n)`;
}

const words = (text: string) => text.trim().split(/\s+/);

/** The words before a bracket that call nothing, and the common functions that are known to only work out a value. */
const HARMLESS = new Set(
  words(`
    select from join on using where and or not in exists any all some as by when then else case between like distinct
    having limit offset union intersect except values over filter group lateral array row interval materialized is
    count sum avg min max coalesce nullif ifnull if cast convert greatest least abs round floor ceil ceiling mod
    lower upper length char_length trim ltrim rtrim concat concat_ws substr substring replace left right position
    now date time year month day extract date_trunc date_part date_add date_sub datediff date_format to_char
    row_number rank dense_rank lag lead string_agg array_agg group_concat unnest generate_series
    json_agg jsonb_agg json_build_object jsonb_build_object json_object json_array json_extract to_json to_jsonb
    char varchar decimal numeric`),
);
const BEFORE_BRACKET = /(?<![^\s(),=<>+*/%|:-])([^\s(),=<>+*/%|:-]+)\s*\(/g;
/** Variables, sequences and locks. */
const KEEPS_STATE = /:=|\b(into|update|share|nextval|next\s+value|sql_calc_found_rows)\b/i;

export function formOf(text: string, dialect: SqlDialect): Statement["form"] {
  const code = codeIn(text, dialect);
  const writes = /\b(insert|(?<!\bfor\s+(no\s+key\s+)?)update|delete|merge|replace\s+into)\b/i.test(code);
  if (writes || !/^[\s(]*(select|with|values|table)\b/i.test(code)) return "other";
  // It has no functions but its own.
  if (dialect === "sqlite") return "plain read";
  const callsMore = [...code.matchAll(BEFORE_BRACKET)].some(([, name = ""]) => !HARMLESS.has(name.toLowerCase()));
  return callsMore || KEEPS_STATE.test(code) || /\/\*M?!/.test(text) ? "query" : "plain read";
}

export const changesTables = (code: string): boolean =>
  /^\s*(create|drop|alter|truncate|rename)\s+(?!temp)/i.test(code);

/** Where a statement has the words that an error quotes from it. */
export function offsetOfMention(text: string, mention: string | undefined): number | undefined {
  const whole = mention && new RegExp(`(?<!\\w)${mention.replace(/[^\w\s]/g, "\\$&")}`, "i").exec(text);
  return whole ? whole.index : undefined;
}
