// JSONata, with the limits and the functions that templates have.

import type jsonata from "jsonata";
import { once } from "../util/async.ts";
import { isLargeInteger, losesPrecision } from "../util/large-integers.ts";
import { require } from "../util/package.ts";
import { clip, messageOf } from "../util/text.ts";

/** JSONata never yields the thread, so a call's deadline alone would not stop it. */
const LIMITS = { timeout: 1000, stack: 500, sequence: 1_000_000 };

const builtInNumber = once(() => (require("jsonata") as typeof jsonata)("$number($value)"));

/** JSONata's own `$number` would round. */
function exactNumber(value: unknown): Promise<unknown> {
  if (isLargeInteger(value) && losesPrecision(value)) throw new Error("$number() would change an integer past 2^53.");
  return builtInNumber().evaluate({}, { value });
}

/** JSONata's `$base64encode` corrupts characters outside Latin-1. */
const base64Of = (text?: string) =>
  text && Buffer.from(text, /[^\0-\xff]/.test(text) ? "utf8" : "latin1").toString("base64");

/** Turns each array into an object keyed by index, which a form or query string then encodes as tags[0]=a. */
const indexed = (value: unknown): unknown =>
  typeof value === "object" && value !== null
    ? Object.fromEntries(
        Object.entries(Array.isArray(value) ? [...value] : value).map(([key, item]) => [key, indexed(item)]),
      )
    : value;

/** Throws a SyntaxError for a bad expression. */
export function compileExpression(source: string): jsonata.Expression {
  let expression: jsonata.Expression;
  try {
    expression = (require("jsonata") as typeof jsonata)(source, LIMITS);
  } catch (error) {
    throw new SyntaxError(`{{${clip(source, 80)}}} is not JSONata: ${messageOf(error)}`);
  }
  if (source.includes("$number")) expression.registerFunction("number", exactNumber, "<(nsb)-:n>");
  if (source.includes("$base64encode")) expression.registerFunction("base64encode", base64Of, "<s-:s>");
  if (source.includes("$indexed")) expression.registerFunction("indexed", indexed);
  return expression;
}

/** A node of an expression's syntax tree. JSONata's own type lacks most of these fields. */
export interface Node {
  type: string;
  value?: unknown;
  position?: number;
  steps?: Node[];
  stages?: { expr?: Node }[];
  group?: object;
  lhs?: Node;
  rhs?: Node;
  condition?: Node;
  then?: Node;
  procedure?: Node;
  arguments?: Node[];
  expressions?: Node[];
  terms?: { expression: Node }[];
  parts?: (string | { expression: Node })[];
}

/** Called with each node's value, and may throw to end the evaluation. `input` is what the node was applied to. */
export type Observer = (node: Node, input: unknown, value: unknown) => void;

/** The observer's binding. The space keeps it apart from the names that expressions use. */
const OBSERVER = "the observer";

type Sequence = unknown[] & { sequence?: true; keepSingleton?: true };

/** JSONata may represent no value, or a single value, as a sequence. */
function unwrapped(value: unknown): unknown {
  const list = value as Sequence | undefined;
  if (!list?.sequence || list.length > 1) return value;
  return list.length === 1 && list.keepSingleton ? list : list[0];
}

function afterNode(node: Node, input: unknown, environment: jsonata.Environment, value: unknown): void {
  (environment.lookup(OBSERVER) as Observer | undefined)?.(node, input, unwrapped(value));
}

export const combineObservers = (first?: Observer, second?: Observer): Observer | undefined =>
  first && second
    ? (...args) => {
        first(...args);
        second(...args);
      }
    : (first ?? second);

export function evaluate(
  expression: jsonata.Expression,
  inputs: object,
  observer?: Observer,
  functions?: object,
): Promise<unknown> {
  if (!observer) return expression.evaluate(inputs, functions);
  expression.assign(Symbol.for("jsonata.__evaluate_exit") as never, afterNode);
  return expression.evaluate(inputs, { ...functions, [OBSERVER]: observer });
}
