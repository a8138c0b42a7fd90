// What an expression reads and where, as far as its syntax shows.

import type { Node } from "./expression.ts";

/** A read of an input, as in `args.order.id`. With the root alone, any part of it may be read, and with "*", any input. */
export interface Reference {
  path: string[];
  /** Every evaluation reads it, and has no fallback for it. */
  isRequired: boolean;
}

/** A value that is written into a text. */
export interface Subject {
  path: string[];
  /** It is written as it is. A function, such as `$string`, may make something of null. */
  isDirect: boolean;
}

interface Place {
  /** A bare name means one of our inputs only here. Further along a path, it is a field of what came before. */
  atTop: boolean;
  /** Inside `$exists`, or left of `??` or `?:`. */
  isGuarded: boolean;
  /** Left of `?:`, the one guard that replaces a null. */
  isNullHandled: boolean;
  isConditional: boolean;
  /** JSONata makes an absent value false here, and nothing above can turn that into true. */
  isPositive: boolean;
}

const COMPARISONS = ["=", "!=", "<", "<=", ">", ">=", "in"];
const PER_ITEM = ["stages", "predicate", "group", "pattern", "update", "terms"];
const SOMETIMES = ["then", "else", "body"];
/** Most functions give nothing for nothing. These do not. */
const TOTAL_FUNCTIONS = ["count", "exists", "boolean", "not", "append"];

const isOperator = (node: Node, operators: string[]) => node.type === "binary" && operators.includes(`${node.value}`);
const functionName = (node?: Node) => (node?.type === "function" ? node.procedure : node)?.value;
const isRoot = (step: Node | undefined, atTop: boolean) =>
  step?.type === "variable" && (step.value === "$" || (step.value === "" && atTop));

/** The names that a path starts with, up to the first that is filtered. */
function leadingNames(steps: Node[]): string[] {
  const end = steps.findIndex((step, index) => step.type !== "name" || steps[index - 1]?.stages);
  return steps.slice(0, end < 0 ? undefined : end).map(({ value }) => `${value}`);
}

function inputPath({ type, steps = [] }: Node, atTop: boolean): string[] {
  if (type !== "path") return [];
  return leadingNames(isRoot(steps[0], atTop) ? steps.slice(1) : atTop ? steps : []);
}

/** The input without which a node has no value, where that is plain to see. */
function subjectOf(node: Node | undefined, atTop: boolean): Subject | undefined {
  if (node?.type === "block" && node.expressions?.length === 1) return subjectOf(node.expressions[0], atTop);
  if (node?.type === "function" && !TOTAL_FUNCTIONS.includes(`${functionName(node)}`)) {
    const subject = subjectOf(node.arguments?.[0], atTop);
    return subject && { ...subject, isDirect: false };
  }
  const path = node ? inputPath(node, atTop) : [];
  return path.length > 0 ? { path, isDirect: path.length === node?.steps?.length } : undefined;
}

function guardedChild(node: Node): string | undefined {
  if (node.type === "function" && functionName(node) === "exists") return "arguments";
  if (node.type === "apply" && functionName(node.rhs) === "exists") return "lhs";
  // The parser turns `a ?? b` into `$exists(a) ? a : b`, whose `$exists` is nowhere in the source.
  const test = node.condition?.procedure;
  return test?.value === "exists" && test.position === undefined ? "then" : undefined;
}

const startOf = (node?: Node) => (node?.steps?.[0] ?? node)?.position;

/** The parser turns `a ?: b` into `a ? a : b`, with both from one place in the source. */
const isLeftOfElvis = (node: Node, key: string) =>
  node.type === "condition" &&
  (key === "condition" || key === "then") &&
  startOf(node.then) !== undefined &&
  startOf(node.then) === startOf(node.condition);

function placeOfChild(node: Node, key: string, place: Place): Place {
  const isLogical = isOperator(node, ["and", "or"]);
  const isOperand = key === "lhs" || key === "rhs";
  const passesPositive =
    isLogical || key === "expressions" || (isOperand && isOperator(node, COMPARISONS) && node[key]?.type === "path");
  return {
    atTop: place.atTop && !PER_ITEM.includes(key),
    isGuarded: place.isGuarded || key === guardedChild(node) || isLeftOfElvis(node, key),
    isNullHandled: place.isNullHandled || isLeftOfElvis(node, key),
    isConditional:
      place.isConditional || SOMETIMES.includes(key) || PER_ITEM.includes(key) || (isLogical && key === "rhs"),
    isPositive: place.isPositive && passesPositive && node.type !== "unary",
  };
}

export class Outline {
  readonly references: Reference[] = [];
  /** The names that it reads from something other than an input, as in `response.body.{ "more": more }`. */
  readonly fields = new Set<string>();
  /** The texts that the author wrote inside it. */
  readonly literals = new Set<string>();
  /** Where each of its numbers ends in the source. */
  readonly numberEnds: number[] = [];
  /** The input without which the whole has no value. */
  readonly subject?: Subject;
  /** The part of `caller` from which the whole is worked out, if it is from nothing that a call sends. */
  readonly callerSource?: string[];
  /** The inputs that every evaluation joins into a text. */
  readonly joinedSubjects: Subject[] = [];

  /** The operands of `&`. */
  readonly joined = new Map<Node, Subject | undefined>();
  /** The nodes that pick one part of `caller`, with no fallback. */
  readonly callerParts = new Map<Node, string[]>();
  /** Each operand of a comparison, with that comparison. */
  readonly compared = new Map<Node, Node>();
  /** What `^( )` sorts by. */
  readonly sortKeys = new Set<Node>();
  /** The calls of `$sort` that bring no order of their own. */
  readonly sorts = new Set<Node>();
  readonly guarded = new Set<Node>();
  readonly positive = new Set<Node>();
  /** The names that are compared with `null`, or have a fallback for it. */
  readonly nullHandled = new Set<Node>();

  constructor(tree: Node) {
    this.subject = subjectOf(tree, true);
    this.#visit(tree, { atTop: true, isGuarded: false, isNullHandled: false, isConditional: false, isPositive: true });
    const isOfCaller = this.references.every(({ path: [root] }) => root === "caller" || root === "env");
    // A condition with no "else" means to give nothing.
    if (isOfCaller && (tree.expressions?.at(-1) ?? tree).type !== "condition")
      this.callerSource = this.references.find(({ path, isRequired }) => isRequired && path[0] === "caller")?.path;
  }

  #visit(value: unknown, place: Place): void {
    if (typeof value !== "object" || value === null) return;
    if (Array.isArray(value)) {
      for (const item of value) this.#visit(item, place);
      return;
    }
    const node = value as Node;
    this.#note(node, place);
    if (node.type === "path") this.#visitPath(node, place);
    for (const [key, child] of Object.entries(node))
      if (key !== "steps" && key !== "ancestor") this.#visit(child, placeOfChild(node, key, place));
  }

  #note(node: Node, place: Place): void {
    const { type, value, lhs, rhs } = node;
    if (place.isGuarded) this.guarded.add(node);
    if (place.isNullHandled) this.nullHandled.add(node);
    if (place.isPositive) this.positive.add(node);
    if (type === "string") this.literals.add(`${value}`);
    if (type === "number") this.numberEnds.push(node.position ?? 0);
    if (isRoot(node, place.atTop) || (place.atTop && (type === "wildcard" || type === "descendant")))
      this.references.push({ path: ["*"], isRequired: false });
    if (type === "function" && functionName(node) === "lookup") this.#noteCallerPart(node, node.arguments?.[0], place);
    for (const part of node.parts ?? []) if (typeof part !== "string") this.#noteJoined(part.expression, place);
    for (const { expression } of node.terms ?? []) this.sortKeys.add(expression);
    const call = type === "apply" ? rhs : node;
    const isSort = (type === "apply" || type === "function") && functionName(call) === "sort";
    if (isSort && !call?.arguments?.some((argument) => argument.type === "lambda")) this.sorts.add(node);
    if (!lhs || !rhs) return;
    if (isOperator(node, ["&"])) for (const operand of [lhs, rhs]) this.#noteJoined(operand, place);
    if (!isOperator(node, COMPARISONS)) return;
    this.compared.set(lhs, node).set(rhs, node);
    if ([lhs, rhs].some((operand) => operand.type === "value" && operand.value === null))
      for (const operand of [lhs, rhs]) this.nullHandled.add(operand.steps?.at(-1) ?? operand);
  }

  #noteJoined(operand: Node, { atTop, isConditional }: Place): void {
    const subject = subjectOf(operand, atTop);
    this.joined.set(operand, subject);
    if (subject && !isConditional) this.joinedSubjects.push(subject);
  }

  #noteCallerPart(node: Node, from: Node | undefined, { atTop, isGuarded }: Place): void {
    const path = from ? inputPath(from, atTop) : [];
    // A filter that matches nothing has still read all that it needed.
    const isFiltered = from?.steps?.some(({ stages }) => stages?.some(({ expr }) => expr?.type !== "number"));
    if (path[0] === "caller" && !isGuarded && !isFiltered) this.callerParts.set(node, path);
  }

  #visitPath(node: Node, place: Place): void {
    const { steps = [] } = node;
    const path = inputPath(node, place.atTop);
    if (path.length > 0) this.references.push({ path, isRequired: !place.isGuarded && !place.isConditional });
    this.#noteCallerPart(node, node, place);
    const start = path.length > 0 && isRoot(steps[0], place.atTop) ? 1 : 0;
    for (const [index, step] of steps.slice(start).entries()) {
      if (step.type === "name" && index >= path.length) this.fields.add(`${step.value}`);
      this.#visit(step, {
        ...place,
        atTop: place.atTop && index + start === 0,
        isConditional: place.isConditional || index > 0,
        isPositive: place.isPositive && step.type === "name",
      });
    }
  }
}
