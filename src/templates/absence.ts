// JSONata silently ignores an absent value. These checks make it an error in a template.

import { DispatchError, MissingClaim } from "../core/call/errors.ts";
import type { Caller } from "../core/call/origin.ts";
import { presentClaims } from "../core/call/origin.ts";
import { REDACTED } from "../core/values/secrets.ts";
import { defined, type JsonObject } from "../util/json.ts";
import { clip } from "../util/text.ts";
import type { Analysis } from "./analysis.ts";
import type { Node, Observer } from "./expression.ts";

/**
 * What else must be there, beside the parts of `caller` and the operands of `&`:
 * - "all": every value that is read, and no list may be compared with a single value.
 * - "all that could make it true": the same, except where JSONata's own answer for an absent value is false.
 */
export type Strictness = "all" | "all that could make it true";

export const isNullish = (value: unknown): value is undefined | null => value === undefined || value === null;

const callerInputs = new WeakMap<Caller, JsonObject>();
/** The path of each object inside a caller, since an expression may reach one through a variable. */
const callerPaths = new WeakMap<object, string[]>();

function recordPaths(value: unknown, path: string[]): void {
  if (typeof value !== "object" || value === null) return;
  callerPaths.set(value, path);
  for (const [key, item] of Object.entries(value)) recordPaths(item, Array.isArray(value) ? path : [...path, key]);
}

/** A caller as templates read it, with no null or empty claim. */
export function callerInput(caller: Caller): JsonObject {
  let input = callerInputs.get(caller);
  if (!input) {
    input = defined({ ...caller, claims: presentClaims(caller.claims) }) as JsonObject;
    recordPaths(input, ["caller"]);
    callerInputs.set(caller, input);
  }
  return input;
}

export function missingClaim(path: string[]): MissingClaim {
  const name = path.join(".");
  return new MissingClaim(
    `This skill reads ${name}, which this caller does not have. Call it as one who does, or give its template a fallback: ${name} ?? '…'.`,
  );
}

/** `source` is the part of the template that has no value. */
export function missingValueError(source: string, value: undefined | null): DispatchError {
  const name = clip(source.trim(), 100);
  const [what, fallback] =
    value === null ? ["null", " with ?:, since ?? keeps a null"] : ["absent", `: ${name} ?? '…'`];
  const argument = /^args\.([^\s()]+)$/.exec(name)?.[1];
  const remedy = argument ? `Send "${argument}"` : "Check what it is made from";
  return new DispatchError(
    "SKILL_ERROR",
    `This skill writes ${name} into a text, and that is ${what}. ${remedy}, or give its template a fallback${fallback}.`,
  );
}

/** Thrown by a strict evaluation whose result would depend on an absent or hidden value. */
const undecidableError = () =>
  new Error("It reads a value that is absent or hidden, or compares a list with a single value.");

const holdsStandIn = (value: unknown): boolean =>
  typeof value === "string" ? value.includes(REDACTED) : Array.isArray(value) && value.some(holdsStandIn);

/** The stand-in for a hidden value differs from everything, and shows only that the value exists. */
export function standInObserver({ existenceTests }: Analysis): Observer {
  return (node, input, value) => {
    if (input === REDACTED || (holdsStandIn(value) && !existenceTests.has(node))) throw undecidableError();
  };
}

function strictObserver({ guarded, positive, compared, nullHandled }: Analysis, strictness: Strictness): Observer {
  const canOnlyBeFalse = (node: Node) => strictness !== "all" && positive.has(node);
  const isTolerated = (node: Node) => guarded.has(node) || canOnlyBeFalse(node);
  const leftIsList = new Map<Node, boolean>();

  function compare(operand: Node, comparison: Node, value: unknown): void {
    if (value === undefined && !isTolerated(operand)) throw undecidableError();
    if (operand === comparison.lhs) return void leftIsList.set(comparison, Array.isArray(value));
    const isMismatch = leftIsList.get(comparison) !== (comparison.value !== "in" && Array.isArray(value));
    const staysFalse = canOnlyBeFalse(comparison) && comparison.value !== "!=";
    if (isMismatch && !staysFalse) throw undecidableError();
  }

  return (node, _input, value) => {
    if (node.type === "name" && isNullish(value) && !canOnlyBeFalse(node))
      if (!(value === null ? nullHandled : guarded).has(node)) throw undecidableError();
    const comparison = compared.get(node);
    if (comparison) compare(node, comparison, value);
  };
}

/** Creates the observer for one evaluation. Undefined if there is nothing to check. */
export function absenceObserver(analysis: Analysis, source: string, strictness?: Strictness): Observer | undefined {
  const { references, concatenated, callerParts, guarded } = analysis;
  const mayReadCaller = references.some(({ path: [root] }) => root === "caller" || root === "*");
  if (!strictness && !mayReadCaller && concatenated.size === 0 && !source.includes("$eval")) return undefined;
  const strictly = strictness && strictObserver(analysis, strictness);
  return (node, input, value) => {
    if (value === undefined && !guarded.has(node)) {
      const holder = node.type === "name" ? callerPaths.get(input as object) : undefined;
      const path = callerParts.get(node) ?? (holder && [...holder, `${node.value}`]);
      if (path) throw missingClaim(path);
    }
    if (isNullish(value) && concatenated.has(node))
      throw missingValueError(concatenated.get(node)?.path.join(".") ?? `a part of (${source.trim()})`, value);
    strictly?.(node, input, value);
  };
}
