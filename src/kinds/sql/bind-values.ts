// How the value of one placeholder becomes parameters, and what is written in its place.

import { SkillError } from "../../core/call/errors.ts";
import { decodeBase64 } from "../../core/values/content.ts";
import type { Placeholder } from "../../templates/placeholder.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import { clip } from "../../util/text.ts";
import { type Declared, isDecimal, typeOf } from "./declared-types.ts";
import type { SqlDialect, SqlType, SqlValue, Statement } from "./driver.ts";

const MAX_LIST_LENGTH = 10_000;
const NO_LIMIT = 2n ** 63n - 1n;

/** Where a placeholder is in the statement. All but "value" need special handling. */
export type Position = "list" | "among items" | "null test" | "limit" | "offset" | "quotient" | "operand" | "value";

/** `before` and `after` are the statement's code on each side. */
export function positionBetween(before: string, after: string): Position {
  if (/\bin\s*\(\s*$/i.test(before) && /^\s*\)/.test(after)) return "list";
  if (/^\s+is\s+(not\s+)?null\b/i.test(after) && /(\(|\b(where|and|or|when|not|on|select))\s*$/i.test(before))
    return "null test";
  if (/\/\s*$/.test(before) || /^\s*\//.test(after)) return "quotient";
  if (/[-+*]\s*$/.test(before) || /^\s*(-(?!>)|[+*])/.test(after)) return "operand";
  if (/\boffset\s*$/i.test(before) || (/\blimit\s*$/i.test(before) && /^\s*,/.test(after))) return "offset";
  if (/\b(limit(\s*[\d\0]+\s*,)?|fetch\s+(first|next))\s*$/i.test(before)) return "limit";
  return /\bin\s*\((?!\s*(select|with|values)\b)[^()]*$/i.test(before) ? "among items" : "value";
}

export interface Binding extends Declared {
  placeholder: Placeholder;
  position: Position;
}

function asParameter(value: Json | undefined, { source }: Placeholder): SqlValue {
  if (Number.isSafeInteger(value)) return BigInt(value as number);
  // Only where the author wrote the object, so that a caller's JSON stays JSON.
  if (/^\s*\{\s*["']base64["']\s*:[^,]*\}\s*$/.test(source)) {
    const { base64 = null } = (value ?? {}) as JsonObject;
    return base64 === null ? null : decodeBase64(base64);
  }
  return value ?? null;
}

/** Validates a LIMIT or OFFSET, since each database treats an absent or negative one differently. */
function countOf(value: Json | undefined, { position, placeholder }: Binding, { form }: Statement): bigint {
  const isAbsent = value === undefined || value === null;
  if (isAbsent && form !== "other") return position === "limit" ? NO_LIMIT : 0n;
  if (typeof value !== "object" && /^\d{1,18}$/.test(`${value}`)) return BigInt(value as number);
  const problem = isAbsent ? "absent" : "no whole number of 0 or more";
  throw new SkillError(
    `This query takes ${clip(placeholder.source.trim(), 100)} as its ${position}, and that is ${problem}. Send one.`,
  );
}

/** Adds a parameter, and returns its marker, such as `$1` or `?`. */
function add(statement: Statement, value: SqlValue, type: SqlType, dialect: SqlDialect): string {
  statement.types.push(type);
  const count = statement.values.push(value);
  if (dialect === "postgres") return `$${count}`;
  // MySQL would take a fraction for a double, and a parameter that is typed as a decimal for one with 30 places.
  const isCast = dialect === "mysql" && type === "decimal" && isDecimal(value);
  return isCast ? `cast(? as decimal(65, ${`${value}`.split(".")[1]?.length ?? 0}))` : "?";
}

function typeFor(value: SqlValue, { type: declared, position, isClaim }: Binding, dialect: SqlDialect): SqlType {
  if (position === "null test") return "presence";
  const type = typeOf(value, declared);
  // A number that happens to be whole must not make it a division of integers.
  if (position === "quotient" && declared === "decimal" && type === "integer") return "decimal";
  if (dialect !== "mysql" || !isDecimal(value)) return type;
  // MySQL does arithmetic with a text in floating point.
  if (position === "operand" || position === "quotient") return typeof value === "bigint" ? "integer" : "decimal";
  // It compares a text column with a number as numbers, so that 7 would match "007" and "7f3a".
  return isClaim ? "text" : type;
}

/** Adds a placeholder's value to the statement's parameters, and gives what to write in its place. */
export function bindValue(
  statement: Statement,
  binding: Binding,
  value: Json | undefined,
  dialect: SqlDialect,
): string {
  const { position, placeholder } = binding;
  const addOne = (item: Json | undefined) => {
    const parameter = asParameter(item, placeholder);
    return add(statement, parameter, typeFor(parameter, binding, dialect), dialect);
  };
  if (position === "limit" || position === "offset")
    return add(statement, countOf(value, binding, statement), "integer", dialect);
  // Without the cast, PostgreSQL cannot infer this parameter's type, and logs an error for each such filter.
  if (position === "null test" && dialect === "postgres")
    return `${add(statement, value === undefined || value === null ? null : "", "presence", dialect)}::text`;
  if (position === "among items" && Array.isArray(value))
    throw new Error('a list must stand alone in "in (…)". Join the items in the placeholder.');
  if (position !== "list") return addOne(value);
  const items = Array.isArray(value) ? value : [value ?? null];
  if (items.length > MAX_LIST_LENGTH) throw new SkillError(`A list may have ${MAX_LIST_LENGTH} items. Send fewer.`);
  if (dialect === "postgres") return add(statement, items, "json", dialect);
  return items.length === 0 ? "select null where 1 = 0" : items.map(addOne).join(", ");
}
