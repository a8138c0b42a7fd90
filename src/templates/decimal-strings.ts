// Decimals are kept as strings to preserve their digits. JSONata would silently sort "5.99" above "20.99".

import type { Analysis } from "./analysis.ts";
import type { Node, Observer } from "./expression.ts";

/** A string with a leading zero is an identifier, not a number. */
const NUMERAL = /^-?(0|[1-9]\d*)(\.\d+)?$/;
/** JSONata's codes for an operand or an argument of the wrong type. */
const TYPE_ERRORS = /^T(041[02]|200[129]|2007)$/;

const isNumeral = (value: unknown): value is string => typeof value === "string" && NUMERAL.test(value);

const ADVICE =
  "A decimal comes as a text, to keep its digits. Write $number(total), as in rows^(>$number(total)) or $sum(rows.$number(total)), or for exact sums do it in SQL.";

/** What to add to one of JSONata's own errors. */
export function decimalAdvice(error: unknown): string {
  const { code, value } = error as { code?: string; value?: unknown };
  return TYPE_ERRORS.test(`${code}`) && [value].flat().some(isNumeral) ? `. ${ADVICE}` : "";
}

function assertSameOrder(a: unknown, b: unknown): void {
  if (!isNumeral(a) || !isNumeral(b) || Number(a) === Number(b) || a < b === Number(a) < Number(b)) return;
  throw new Error(
    `it orders numbers that are texts by their characters. ${ADVICE} To order as text, write $string(…).`,
  );
}

function assertSameType(a: unknown, b: unknown): void {
  const [text, number] = typeof a === "string" ? [a, b] : [b, a];
  if (isNumeral(text) && text.includes(".") && Number(text) === number)
    throw new Error(`it compares a number with a text that spells it, and those are never equal. ${ADVICE}`);
}

/** The author converted the value on purpose, as with `$string` or `$lowercase`. */
const isComputed = (node?: Node) => node?.type === "function" || node?.type === "binary";

function assertSafeComparison({ value: operator, lhs, rhs }: Node, left: unknown, right: unknown): void {
  if (isComputed(lhs) || isComputed(rhs)) return;
  if (!/[<>]/.test(`${operator}`))
    for (const item of operator === "in" ? [right].flat() : [right]) assertSameType(left, item);
  // Digits in quotes, such as a year, are meant as a text unless a fraction is involved.
  else if (![lhs?.type, rhs?.type].includes("string") || `${left}${right}`.includes(".")) assertSameOrder(left, right);
}

/** Creates the observer for one evaluation. It throws if the result would differ were the numeric strings numbers. */
export function decimalObserver({ compared, sortKeys, sorts }: Analysis, source: string): Observer | undefined {
  if (compared.size + sortKeys.size + sorts.size === 0) return undefined;
  const earlier = new Map<Node | undefined, unknown>();
  return (node, _, value) => {
    if (sorts.has(node) && Array.isArray(value) && !/\$(string|keys)\b/.test(source))
      for (const [index, item] of value.entries()) assertSameOrder(value[index - 1], item);
    // A sort works out its key for the two items of each pair in turn.
    if (sortKeys.has(node) && !isComputed(node)) assertSameOrder(earlier.get(node), value);
    const comparison = compared.get(node);
    if (comparison?.rhs === node) assertSafeComparison(comparison, earlier.get(comparison.lhs), value);
    if (comparison || sortKeys.has(node)) earlier.set(node, value);
  };
}
