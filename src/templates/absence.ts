// JSONata passes over a value that is not there. These are the rules by which a template does not.

import { DispatchError, MissingClaim } from "../core/call/errors.ts";
import type { Caller } from "../core/call/origin.ts";
import { presentClaims } from "../core/call/origin.ts";
import { defined, type JsonObject } from "../util/json.ts";
import { clip } from "../util/text.ts";
import type { Node, Observer } from "./expression.ts";
import type { Outline } from "./outline.ts";

/**
 * What else must be there, beside the parts of `caller` and the operands of `&`:
 * - "all": every value that is read, and no list may be compared with a single value.
 * - "all that could make it true": the same, except where JSONata's own answer for an absent value is false.
 */
export type Strictness = "all" | "all that could make it true";

export const isNothing = (value: unknown): value is undefined | null => value === undefined || value === null;

const views = new WeakMap<Caller, JsonObject>();
/** The objects inside each of those, with their paths, which an expression may reach by a variable. */
const callerPaths = new WeakMap<object, string[]>();

function notePaths(value: unknown, path: string[]): void {
  if (typeof value !== "object" || value === null) return;
  callerPaths.set(value, path);
  for (const [key, item] of Object.entries(value)) notePaths(item, Array.isArray(value) ? path : [...path, key]);
}

/** A caller as templates read it, with no null or empty claim. */
export function callerInput(caller: Caller): JsonObject {
  let view = views.get(caller);
  if (!view) {
    view = defined({ ...caller, claims: presentClaims(caller.claims) }) as JsonObject;
    notePaths(view, ["caller"]);
    views.set(caller, view);
  }
  return view;
}

export function missingClaim(path: string[]): MissingClaim {
  const name = path.join(".");
  return new MissingClaim(
    `This skill reads ${name}, which this caller does not have. Call it as one who does, or give its template a fallback: ${name} ?? '…'.`,
  );
}

/** `source` is the part of the template that has no value. */
export function holeInText(source: string, value: undefined | null): DispatchError {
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

/** Ends an evaluation that needs `Strictness`, and whose answer would rest on what is not there. */
const undecided = () => new Error("It reads a value that is absent, or compares a list with a single value.");

function strictObserver({ guarded, positive, compared, nullHandled }: Outline, strictness: Strictness): Observer {
  const canOnlyBeFalse = (node: Node) => strictness !== "all" && positive.has(node);
  const isTolerated = (node: Node) => guarded.has(node) || canOnlyBeFalse(node);
  const leftIsList = new Map<Node, boolean>();

  function compare(operand: Node, comparison: Node, value: unknown): void {
    if (value === undefined && !isTolerated(operand)) throw undecided();
    if (operand === comparison.lhs) return void leftIsList.set(comparison, Array.isArray(value));
    const isMismatch = leftIsList.get(comparison) !== (comparison.value !== "in" && Array.isArray(value));
    const staysFalse = canOnlyBeFalse(comparison) && comparison.value !== "!=";
    if (isMismatch && !staysFalse) throw undecided();
  }

  return (node, _, value) => {
    if (node.type === "name" && isNothing(value) && !canOnlyBeFalse(node))
      if (!(value === null ? nullHandled : guarded).has(node)) throw undecided();
    const comparison = compared.get(node);
    if (comparison) compare(node, comparison, value);
  };
}

/** For one evaluation. Undefined if there is nothing to look out for. */
export function absenceObserver(outline: Outline, source: string, strictness?: Strictness): Observer | undefined {
  const { references, joined, callerParts, guarded } = outline;
  const mayReadCaller = references.some(({ path: [root] }) => root === "caller" || root === "*");
  if (!strictness && !mayReadCaller && joined.size === 0 && !source.includes("$eval")) return undefined;
  const strictly = strictness && strictObserver(outline, strictness);
  return (node, input, value) => {
    if (value === undefined && !guarded.has(node)) {
      const holder = node.type === "name" ? callerPaths.get(input as object) : undefined;
      const path = callerParts.get(node) ?? (holder && [...holder, `${node.value}`]);
      if (path) throw missingClaim(path);
    }
    if (isNothing(value) && joined.has(node))
      throw holeInText(joined.get(node)?.path.join(".") ?? `a part of (${source.trim()})`, value);
    strictly?.(node, input, value);
  };
}
