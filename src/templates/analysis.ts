// Static analysis of a JSONata expression: which inputs it reads, and where.

import type { Node } from "./expression.ts";

/** A read of an input, as in `args.order.id`. With the root alone, any part of it may be read, and with "*", any input. */
export interface Reference {
  path: string[];
  /** Every evaluation reads it, and has no fallback for it. */
  isRequired: boolean;
}

/** An input that is interpolated into a string. */
export interface InputUse {
  path: string[];
  /** It is interpolated as it is, and not through a function such as `$string`, which may accept null. */
  isDirect: boolean;
}

interface NodeContext {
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
const PER_ITEM_KEYS = ["stages", "predicate", "group", "pattern", "update", "terms"];
const CONDITIONAL_KEYS = ["then", "else", "body"];
/** Most functions return undefined for an undefined argument. These do not. */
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

/** The input that a node needs in order to have a value, where the syntax shows it. */
function requiredInputOf(node: Node | undefined, atTop: boolean): InputUse | undefined {
  if (node?.type === "block" && node.expressions?.length === 1) return requiredInputOf(node.expressions[0], atTop);
  if (node?.type === "function" && !TOTAL_FUNCTIONS.includes(`${functionName(node)}`)) {
    const requiredInput = requiredInputOf(node.arguments?.[0], atTop);
    return requiredInput && { ...requiredInput, isDirect: false };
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

function childContext(node: Node, key: string, context: NodeContext): NodeContext {
  const isLogical = isOperator(node, ["and", "or"]);
  const isOperand = key === "lhs" || key === "rhs";
  const passesPositive =
    isLogical || key === "expressions" || (isOperand && isOperator(node, COMPARISONS) && node[key]?.type === "path");
  return {
    atTop: context.atTop && !PER_ITEM_KEYS.includes(key),
    isGuarded: context.isGuarded || key === guardedChild(node) || isLeftOfElvis(node, key),
    isNullHandled: context.isNullHandled || isLeftOfElvis(node, key),
    isConditional:
      context.isConditional ||
      CONDITIONAL_KEYS.includes(key) ||
      PER_ITEM_KEYS.includes(key) ||
      (isLogical && key === "rhs"),
    isPositive: context.isPositive && passesPositive && node.type !== "unary",
  };
}

export class Analysis {
  readonly references: Reference[] = [];
  /** The names that it reads from something other than an input, as in `response.body.{ "more": more }`. */
  readonly fields = new Set<string>();
  /** Its string literals. */
  readonly literals = new Set<string>();
  /** Where each of its numbers ends in the source. */
  readonly numberEnds: number[] = [];
  /** The input that the expression needs in order to have a value. */
  readonly requiredInput?: InputUse;
  /** The part of `caller` that it requires, if it reads only `caller` and `env`. */
  readonly callerSource?: string[];
  /** The inputs that every evaluation concatenates into a string. */
  readonly concatenatedInputs: InputUse[] = [];

  /** The operands of `&`. */
  readonly concatenated = new Map<Node, InputUse | undefined>();
  /** The nodes that pick one part of `caller`, with no fallback. */
  readonly callerParts = new Map<Node, string[]>();
  /** Each operand of a comparison, with that comparison. */
  readonly compared = new Map<Node, Node>();
  /** What `^( )` sorts by. */
  readonly sortKeys = new Set<Node>();
  /** The calls of `$sort` that have no comparator. */
  readonly sorts = new Set<Node>();
  readonly guarded = new Set<Node>();
  /** The paths that are given to `$exists`, and their steps, but not what is in their filters. */
  readonly existenceTests = new Set<Node>();
  readonly positive = new Set<Node>();
  /** The names that are compared with `null`, or have a fallback for it. */
  readonly nullHandled = new Set<Node>();

  constructor(tree: Node) {
    this.requiredInput = requiredInputOf(tree, true);
    this.#visit(tree, { atTop: true, isGuarded: false, isNullHandled: false, isConditional: false, isPositive: true });
    const readsOnlyCaller = this.references.every(({ path: [root] }) => root === "caller" || root === "env");
    // A conditional with no "else" is meant to have no value sometimes.
    if (readsOnlyCaller && (tree.expressions?.at(-1) ?? tree).type !== "condition")
      this.callerSource = this.references.find(({ path, isRequired }) => isRequired && path[0] === "caller")?.path;
  }

  #visit(value: unknown, context: NodeContext): void {
    if (typeof value !== "object" || value === null) return;
    if (Array.isArray(value)) {
      for (const item of value) this.#visit(item, context);
      return;
    }
    const node = value as Node;
    this.#record(node, context);
    if (node.type === "path") this.#visitPath(node, context);
    for (const [key, child] of Object.entries(node))
      if (key !== "steps" && key !== "ancestor") this.#visit(child, childContext(node, key, context));
  }

  #record(node: Node, context: NodeContext): void {
    const { type, value, lhs, rhs } = node;
    if (context.isGuarded) this.guarded.add(node);
    if (context.isNullHandled) this.nullHandled.add(node);
    if (context.isPositive) this.positive.add(node);
    if (type === "string") this.literals.add(`${value}`);
    if (type === "number") this.numberEnds.push(node.position ?? 0);
    if (isRoot(node, context.atTop) || (context.atTop && (type === "wildcard" || type === "descendant")))
      this.references.push({ path: ["*"], isRequired: false });
    if (type === "function" && functionName(node) === "lookup")
      this.#recordCallerPart(node, node.arguments?.[0], context);
    for (const part of node.parts ?? [])
      if (typeof part !== "string") this.#recordConcatenated(part.expression, context);
    for (const { expression } of node.terms ?? []) this.sortKeys.add(expression);
    const call = type === "apply" ? rhs : node;
    const tested = functionName(call) === "exists" ? (type === "apply" ? lhs : node.arguments?.[0]) : undefined;
    if (tested?.type === "path") for (const part of [tested, ...(tested.steps ?? [])]) this.existenceTests.add(part);
    const isSort = (type === "apply" || type === "function") && functionName(call) === "sort";
    if (isSort && !call?.arguments?.some((argument) => argument.type === "lambda")) this.sorts.add(node);
    if (!lhs || !rhs) return;
    if (isOperator(node, ["&"])) for (const operand of [lhs, rhs]) this.#recordConcatenated(operand, context);
    if (!isOperator(node, COMPARISONS)) return;
    this.compared.set(lhs, node).set(rhs, node);
    if ([lhs, rhs].some((operand) => operand.type === "value" && operand.value === null))
      for (const operand of [lhs, rhs]) this.nullHandled.add(operand.steps?.at(-1) ?? operand);
  }

  #recordConcatenated(operand: Node, { atTop, isConditional }: NodeContext): void {
    const requiredInput = requiredInputOf(operand, atTop);
    this.concatenated.set(operand, requiredInput);
    if (requiredInput && !isConditional) this.concatenatedInputs.push(requiredInput);
  }

  #recordCallerPart(node: Node, from: Node | undefined, { atTop, isGuarded }: NodeContext): void {
    const path = from ? inputPath(from, atTop) : [];
    // A filter that matches nothing has still read all that it needed.
    const isFiltered = from?.steps?.some(({ stages }) => stages?.some(({ expr }) => expr?.type !== "number"));
    if (path[0] === "caller" && !isGuarded && !isFiltered) this.callerParts.set(node, path);
  }

  #visitPath(node: Node, context: NodeContext): void {
    const { steps = [] } = node;
    const path = inputPath(node, context.atTop);
    if (path.length > 0) this.references.push({ path, isRequired: !context.isGuarded && !context.isConditional });
    this.#recordCallerPart(node, node, context);
    const start = path.length > 0 && isRoot(steps[0], context.atTop) ? 1 : 0;
    for (const [index, step] of steps.slice(start).entries()) {
      if (step.type === "name" && index >= path.length) this.fields.add(`${step.value}`);
      this.#visit(step, {
        ...context,
        atTop: context.atTop && index + start === 0,
        isConditional: context.isConditional || index > 0,
        isPositive: context.isPositive && step.type === "name",
      });
    }
  }
}
