// Lexical analysis of SQL. It is not a security boundary: the database decides what a caller may do.

import type { SqlDialect, Statement } from "./driver.ts";

/** Stands for a placeholder while the text around it is read. */
export const MARKER = "\0";

/** Quoted text and comments. One that is never closed runs to the end. */
function opaqueParts(dialect: SqlDialect): RegExp {
  const plain = ["'[^']*'?", '"[^"]*"?'];
  const escaping = (quote: string) => String.raw`${quote}(?:\\.|[^${quote}\\])*${quote}?`;
  const inDollars = String.raw`(?<![\w$\x80-\uffff])\$([\w\x80-\uffff]*)\$.*?(?:\$\1\$|$)`;
  const own = {
    postgres: [String.raw`\b[eE]${escaping("'")}`, ...plain, inDollars, String.raw`--[^\r\n]*`],
    mysql: [escaping("'"), escaping('"'), "`[^`]*`?", String.raw`(?:#|--(?=\s|$))[^\n]*`],
    sqlite: [...plain, "`[^`]*`?", String.raw`\[[^\]]*\]?`, String.raw`--[^\n]*`],
  }[dialect];
  return new RegExp([...own, String.raw`/\*.*?(?:\*/|$)`].join("|"), "gs");
}

/** PostgreSQL's comments nest. */
function endOfNestedComment(text: string, start: number): number {
  let depth = 0;
  for (const { 0: mark, index } of text.slice(start).matchAll(/\/\*|\*\//g)) {
    depth += mark === "/*" ? 1 : -1;
    if (depth === 0) return start + index + mark.length;
  }
  return text.length;
}

/**
 * Masks comments with spaces and quoted text with quote marks, keeping every offset. MySQL runs `/*!` comments, so they
 * count as quoted.
 */
export function maskLiterals(text: string, dialect: SqlDialect): string {
  const opaque = opaqueParts(dialect);
  let code = "";
  for (let part = opaque.exec(text); part; part = opaque.exec(text)) {
    if (dialect === "postgres" && part[0].startsWith("/*")) opaque.lastIndex = endOfNestedComment(text, part.index);
    const isComment = /^(--|#|\/\*)/.test(part[0]) && !(dialect === "mysql" && /^\/\*M?!/.test(part[0]));
    code += text.slice(code.length, part.index) + (isComment ? " " : '"').repeat(opaque.lastIndex - part.index);
  }
  return code + text.slice(code.length);
}

/** The statements that have semicolons of their own, up to their last. Only MySQL itself can tell where its routines end. */
const WITH_BODY: Record<SqlDialect, RegExp> = {
  postgres:
    /^\s*create\s+(or\s+replace\s+)?((function|procedure)\b[^;]*\bbegin\s+atomic\b.*?;\s*end\b|rule\b[^;]*\bdo\s+(\w+\s*)?\(.*?\)(?=\s*(;|$)))/is,
  mysql:
    /^\s*create\s+(or\s+replace\s+)?(definer\s*=\s*\S+\s+)?(aggregate\s+)?(trigger|procedure|function|event)\b.*[^\s;]/is,
  sqlite: /^\s*create\s+(temp\w*\s+)?trigger\b.*?;\s*end\b/is,
};

/** Where each statement starts and ends, with its comments and without its semicolon. */
export function statementsIn(code: string, dialect: SqlDialect): [start: number, end: number][] {
  const ranges: [number, number][] = [];
  for (let start = 0; start < code.length; ) {
    const semicolon = code.indexOf(";", start + (WITH_BODY[dialect].exec(code.slice(start))?.[0].length ?? 0));
    const end = semicolon < 0 ? code.length : semicolon;
    if (code.slice(start, end).trim()) ranges.push([start, end]);
    start = end + 1;
  }
  return ranges;
}

/** All of the text but a last semicolon, with a line break after it, so that more can be added. */
export const withoutTerminator = (text: string, dialect: SqlDialect): string =>
  `${text.slice(0, statementsIn(maskLiterals(text, dialect), dialect).at(-1)?.[1] ?? 0)}\n`;

/** The database can parse this only if the text is one query. */
export const asSubquery = (text: string, dialect: SqlDialect): string => `(${withoutTerminator(text, dialect)})`;

export const quoteName = (name: string, mark = '"'): string => mark + name.replaceAll(mark, mark + mark) + mark;

const words = (text: string) => text.trim().split(/\s+/);

/** Keywords that may precede a bracket, and common functions known to have no side effects. */
const PURE_WORDS = new Set(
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
  const code = maskLiterals(text, dialect);
  const writes = /\b(insert|(?<!\bfor\s+(no\s+key\s+)?)update|delete|merge|replace\s+into)\b/i.test(code);
  if (writes || !/^[\s(]*(select|with|values|table)\b/i.test(code)) return "other";
  // SQLite has only its built-in functions.
  if (dialect === "sqlite") return "plain read";
  const callsMore = [...code.matchAll(BEFORE_BRACKET)].some(([, name = ""]) => !PURE_WORDS.has(name.toLowerCase()));
  return callsMore || KEEPS_STATE.test(code) || /\/\*M?!/.test(text) ? "query" : "plain read";
}

export const changesTables = (code: string): boolean =>
  /^\s*(create|drop|alter|truncate|rename)\s+(?!temp)/i.test(code);

/** Each offset at which `sought` starts a word, ignoring case. */
export function offsetsOfWords(text: string, sought: string): number[] {
  const pattern = new RegExp(`(?<!\\w)${sought.replace(/[^\w\s]/g, "\\$&")}`, "gi");
  return Array.from(text.matchAll(pattern), ({ index }) => index);
}

/** Where a statement has the words that an error quotes from it, outside its comments. */
export function offsetOfToken(text: string, token: string | undefined, dialect: SqlDialect): number | undefined {
  const code = maskLiterals(text, dialect);
  return token ? offsetsOfWords(text, token).find((offset) => code[offset] !== " ") : undefined;
}

/** The items of a statement's `returning`, as they are written. */
export function returnedItems(text: string, dialect: SqlDialect): string[] {
  const code = maskLiterals(text, dialect);
  const keyword = /\breturning\b/i.exec(code);
  if (!keyword) return [];
  const items: string[] = [];
  let [start, depth] = [keyword.index + keyword[0].length, 0];
  for (const { 0: mark, index } of `${code},`.matchAll(/[(),]/g)) {
    if (mark !== ",") depth += mark === "(" ? 1 : -1;
    if (mark !== "," || depth > 0 || index < start) continue;
    items.push(text.slice(start, index));
    start = index + 1;
  }
  return items;
}
