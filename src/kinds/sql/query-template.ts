import { bytesIn } from "../../core/content.ts";
import { SkillError } from "../../core/errors.ts";
import type { Inputs, Placeholder } from "../../templates/placeholder.ts";
import { placeholdersIn, valuesOf } from "../../templates/template.ts";
import type { TemplateCompiler } from "../../templates/template-compiler.ts";
import { andThen } from "../../util/async.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import type { SqlDialect, SqlValue, Statement } from "./driver.ts";

const MAX_LIST_LENGTH = 10_000;
/** Stands for a placeholder while the text around it is read. */
const HOLE = "\0";

/** Quoted text and comments. One that is never closed runs to the end. */
function opaqueParts(dialect: SqlDialect): RegExp {
  const plain = ["'[^']*'?", '"[^"]*"?'];
  const escaping = (quote: string) => String.raw`${quote}(?:\\.|[^${quote}\\])*${quote}?`;
  const own = {
    postgres: [String.raw`\b[eE]${escaping("'")}`, ...plain, String.raw`\$(\w*)\$.*?(?:\$\1\$|$)`, "--[^\\n]*"],
    mysql: [escaping("'"), escaping('"'), "`[^`]*`?", String.raw`(?:#|--\s)[^\n]*`],
    sqlite: [...plain, "`[^`]*`?", String.raw`\[[^\]]*\]`, "--[^\\n]*"],
  }[dialect];
  return new RegExp([...own, String.raw`/\*.*?(?:\*/|$)`].join("|"), "gs");
}

const AFTER_NAME_KEYWORD = /(\b(from|join|into|update|table|as|set|collate)\s*|[.\w\0])$/i;
const VALUE_AFTER_FROM = /(\bdistinct|\b(extract|substring|trim|overlay)\s*\([^()]*)\s+from\s*$/i;
const IN_SORT_LIST = /\b(order|group)\s+by\s((?!\b(limit|offset|fetch|having|union|select)\b)[^();])*$/i;
const AFTER_VALUE_WORD = /\b(by|and|or|not|when|then|else|like|ilike|in|is|between|case|escape|zone)\s+$/i;
const ENDS_SORT_ITEM = /^\s*($|[,);\0]|(asc|desc|nulls|limit|offset|fetch|having)\b)/i;

/** Sorting by a bound value is legal, and silently sorts by nothing. */
function standsForName(before: string, after: string): boolean {
  if (/^[.\w]/.test(after) || (AFTER_NAME_KEYWORD.test(before) && !VALUE_AFTER_FROM.test(before))) return true;
  if (/\b(order|group)\s+by\s*\(\s*$/i.test(before) && /^\s*\)/.test(after)) return true;
  if (!IN_SORT_LIST.test(before)) return false;
  const isWholeItem = /(\bby|,)\s*$/i.test(before) && ENDS_SORT_ITEM.test(after);
  return isWholeItem || (/[\w"\0]\s+$/.test(before) && !AFTER_VALUE_WORD.test(before));
}

function mistakesIn(skeleton: string, dialect: SqlDialect): string[] {
  const mistakes = new Set<string>();
  const bare = skeleton.replace(opaqueParts(dialect), (opaque) => {
    if (opaque.includes(HOLE))
      mistakes.add(
        "A placeholder cannot be inside quotes or a comment. It is a bound value, so drop the quotes, and join texts inside it, as in {{'%' & args.q & '%'}}.",
      );
    return /^[-#/]/.test(opaque) ? " " : '""';
  });
  for (const { index } of bare.matchAll(/\0/g)) {
    if (standsForName(bare.slice(0, index), bare.slice(index + 1)))
      mistakes.add(
        "A placeholder is a value, and cannot stand for a table, a column or a keyword. Choose with CASE, or write a skill for each.",
      );
  }
  if (/;\s*[^\s;]/.test(bare) && !/^\s*create\b/i.test(bare))
    mistakes.add("This is several statements. Write them as a list, which is one transaction.");
  if (/^\s*(begin|start|commit|rollback|end)\b/i.test(bare))
    mistakes.add("A list of statements is a transaction already. Remove this one.");
  if ({ postgres: /(?<!\w)\$\d/, mysql: /\?/, sqlite: /\?|(?<!\w)[:@$]\w/ }[dialect].test(bare))
    mistakes.add("Write each parameter as a placeholder, as in {{args.id}}.");
  return [...mistakes];
}

/** One placeholder, with the text before it. */
interface Hole {
  before: string;
  placeholder: Placeholder;
  /** It stands alone in `in (…)` or `not in (…)`. */
  list?: "in" | "not in";
  isNullTest: boolean;
  /** It is one of several items in `in (…)`. */
  isAmongItems: boolean;
  isOperand: boolean;
}

const DECIMAL = /^-?\d{1,35}(?:\.(\d{1,30}))?$/;
const LIST_OPENING = /(\bnot\s+)?\bin\s*\(\s*$/i;

function asParameter(value: Json | undefined, { source }: Placeholder): SqlValue {
  if (Number.isSafeInteger(value)) return BigInt(value as number);
  // Only where the author wrote the object, so that a caller's JSON stays JSON.
  if (/^\s*\{\s*["']base64["']\s*:[^,]*\}\s*$/.test(source)) {
    const { base64 = null } = value as JsonObject;
    return base64 === null ? null : bytesIn(base64);
  }
  return value ?? null;
}

function bindHole(
  { before, placeholder, list, isNullTest, isAmongItems, isOperand }: Hole,
  value: Json | undefined,
  values: SqlValue[],
  dialect: SqlDialect,
): string {
  const mark = (bound: SqlValue) => (dialect === "postgres" ? `$${values.push(bound)}` : values.push(bound) && "?");
  // PostgreSQL could not tell this one's type.
  if (isNullTest && dialect === "postgres")
    return `${before}${mark(value === undefined || value === null ? null : "")}::text`;
  if (isAmongItems && !list && Array.isArray(value))
    throw new Error('a list must stand alone in "in (…)". Join the items in the placeholder.');
  // MySQL would do arithmetic with a text or a fraction in floating point.
  const decimals = dialect === "mysql" && isOperand && !Number.isSafeInteger(value) && DECIMAL.exec(`${value}`);
  if (decimals) return `${before}cast(${mark(`${value}`)} as decimal(65, ${decimals[1]?.length ?? 0}))`;
  if (!list) return `${before}${mark(asParameter(value, placeholder))}`;
  const items = Array.isArray(value) ? value : [value ?? null];
  if (items.length > MAX_LIST_LENGTH) throw new SkillError(`A list may have ${MAX_LIST_LENGTH} items. Send fewer.`);
  if (dialect === "postgres")
    return `${before.replace(LIST_OPENING, list === "in" ? "= any(" : "<> all(")}${mark(items)}`;
  if (items.length === 0) return `${before}select null where 1 = 0`;
  return before + items.map((item) => mark(asParameter(item, placeholder))).join(", ");
}

/** Gives what makes a statement, in which every placeholder is a bound parameter. */
export function queryTemplate(text: string, pointer: string, dialect: SqlDialect, templates: TemplateCompiler) {
  const parts = templates.text(text, pointer);
  const skeleton = parts.map((part) => (typeof part === "string" ? part : HOLE)).join("");
  for (const mistake of mistakesIn(skeleton, dialect)) templates.error(pointer, mistake);
  const texts = skeleton.split(HOLE);
  const placeholders = placeholdersIn(parts);
  const holes = placeholders.map((placeholder, index): Hole => {
    const [before = "", after = ""] = texts.slice(index);
    const opening = /^\s*\)/.test(after) ? LIST_OPENING.exec(before) : null;
    const list = opening?.[1] ? "not in" : "in";
    const isNullTest =
      /^\s+is\s+(not\s+)?null\b/i.test(after) && /(\(|\b(where|and|or|when|not|on|select))\s*$/i.test(before);
    const isAmongItems = /\bin\s*\((?!\s*(select|with|values)\b)[^()]*$/i.test(texts.slice(0, index + 1).join(" "));
    const isOperand = /[-+*/]\s*$/.test(before) || /^\s*(?!--|\/\*)[-+*/]/.test(after);
    return { before, placeholder, list: opening ? list : undefined, isNullTest, isAmongItems, isOperand };
  });

  function statementWith(rendered: (Json | undefined)[]): Statement {
    const values: SqlValue[] = [];
    const start = holes.map((hole, index) => bindHole(hole, rendered[index], values, dialect)).join("");
    return { text: start + texts.at(-1), values };
  }
  return {
    pointer,
    render: (inputs: Inputs) => andThen(valuesOf(placeholders, inputs), statementWith),
    /** With no values, for the database to check. */
    sampleText: () => statementWith([]).text,
  };
}
