import type jsonata from "jsonata";
import { SkillError } from "../core/errors.ts";
import { toJson } from "../core/json-value.ts";
import type { Awaitable } from "../util/async.ts";
import { allOf, once } from "../util/async.ts";
import type { Json } from "../util/json.ts";
import { isObject } from "../util/json.ts";
import { digitsOf, isLargeInteger, wouldChange } from "../util/large-integers.ts";
import { require } from "../util/package.ts";
import { clip, messageOf } from "../util/text.ts";

/** What placeholders can read: `args`, `caller`, `env`, and `steps` or `response`. */
export type Inputs = Record<string, unknown>;

/** A read of `root.name`. With no name, all of the root may be read. */
export interface Reference {
  root: string;
  name?: string;
}

/** JSONata never yields the thread, so a call's deadline alone would not stop it. */
const LIMITS = { timeout: 1000, stack: 500, sequence: 1_000_000 };

const ownNumber = once(() => (require("jsonata") as typeof jsonata)("$number($value)"));

/** JSONata's own `$number` would round. */
function exactNumber(value: unknown): Promise<unknown> {
  if (isLargeInteger(value) && wouldChange(value)) throw new Error("$number() would change an integer past 2^53.");
  return ownNumber().evaluate({}, { value });
}

/** JSONata's own would mangle what is beyond Latin-1. */
const base64Of = (text?: string) =>
  text && Buffer.from(text, /[^\0-\xff]/.test(text) ? "utf8" : "latin1").toString("base64");

/** Each list in a value as an object by position, which a form or a query then writes as tags[0]=a. */
const indexed = (value: unknown): unknown =>
  typeof value === "object" && value !== null
    ? Object.fromEntries(
        Object.entries(Array.isArray(value) ? [...value] : value).map(([key, item]) => [key, indexed(item)]),
      )
    : value;

const PLAIN_PATH = /^\s*[A-Za-z_]\w*(\.[A-Za-z_]\w*)*\s*$/;
const KEYWORD = /\b(true|false|null|and|or|in|function)\b/;

export class Placeholder {
  readonly references: Reference[] = [];
  /** The texts that the author wrote inside it. */
  readonly literals = new Set<string>();
  /** The keys of a plain path such as args.id, which is read without the expression engine. */
  readonly #path?: string[];
  #expression?: jsonata.Expression;

  constructor(readonly source: string) {
    const [root = "", ...keys] = PLAIN_PATH.test(source) && !KEYWORD.test(source) ? source.trim().split(".") : [];
    if (!root) this.#collect(this.#compiled().ast(), true);
    else {
      this.#path = [root, ...keys];
      this.references.push({ root, name: keys[0] });
    }
  }

  /** Nothing that a caller sends can change it. */
  get isOperators(): boolean {
    return this.references.every(({ root }) => root === "env");
  }

  evaluate(inputs: Inputs): Awaitable<Json | undefined> {
    if (!this.#path) return this.#evaluateInEngine(inputs);
    let value: unknown = inputs;
    for (const key of this.#path) {
      // A path through a list gives that field of each item.
      if (Array.isArray(value)) return this.#evaluateInEngine(inputs);
      value = isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
    }
    return value as Json | undefined;
  }

  #compiled(): jsonata.Expression {
    if (this.#expression) return this.#expression;
    const { source } = this;
    try {
      this.#expression = (require("jsonata") as typeof jsonata)(source, LIMITS);
    } catch (error) {
      throw new SyntaxError(`{{${clip(source, 80)}}} is not JSONata: ${messageOf(error)}`);
    }
    if (source.includes("$number")) this.#expression.registerFunction("number", exactNumber, "<(nsb)-:n>");
    if (source.includes("$base64encode")) this.#expression.registerFunction("base64encode", base64Of, "<s-:s>");
    if (source.includes("$indexed")) this.#expression.registerFunction("indexed", indexed);
    return this.#expression;
  }

  async #evaluateInEngine(inputs: Inputs): Promise<Json | undefined> {
    try {
      const value = await this.#compiled().evaluate(inputs);
      return value === undefined ? undefined : toJson(value);
    } catch (error) {
      throw new SkillError(`A template of this skill cannot take these values: ${messageOf(error)}`);
    }
  }

  #spellsLargeInteger({ position }: jsonata.ExprNode): boolean {
    const [digits] = /(?<![\d.eE])\d+$/.exec(this.source.slice(0, position)) ?? [];
    return isLargeInteger(digits) && wouldChange(digits);
  }

  /** A bare name means one of our inputs only `atTop`. Further along a path, it is a field of what came before. */
  #collect(node: unknown, atTop: boolean): void {
    if (typeof node !== "object" || node === null) return;
    const { type, value, steps = [] } = node as jsonata.ExprNode;
    const isWhole = (step?: jsonata.ExprNode) =>
      step?.type === "variable" && (step.value === "$" || (step.value === "" && atTop));
    if (type === "string") this.literals.add(value);
    if (type === "number" && this.#spellsLargeInteger(node as jsonata.ExprNode))
      throw new SyntaxError(
        `{{${clip(this.source, 80)}}} has an integer past 2^53, which needs quotes to keep its digits`,
      );
    if ((type as string) === "path") {
      const [root, name] = isWhole(steps[0]) ? steps.slice(1) : atTop ? steps : [];
      if (root?.type === "name")
        this.references.push({ root: root.value, name: name?.type === "name" ? name.value : undefined });
      for (const [index, step] of steps.entries())
        if (index > 0 || !isWhole(step) || root?.type !== "name") this.#collect(step, atTop && index === 0);
    } else if (isWhole(node as jsonata.ExprNode) || (atTop && (type === "wildcard" || type === "descendant")))
      this.references.push({ root: "*" });
    for (const [key, child] of Object.entries(node)) {
      if (key !== "steps" && key !== "ancestor")
        this.#collect(child, atTop && !["stages", "predicate", "group", "pattern", "update"].includes(key));
    }
  }
}

/** Where the placeholder that starts at `from` ends: at the first `}}` outside its own braces and quotes. */
function closingBraces(text: string, from: number): number {
  let [depth, quote] = [0, ""];
  for (let index = from; index < text.length; index++) {
    const char = text[index] as string;
    if (quote) {
      if (char === "\\" && quote !== "`") index++;
      else if (char === quote) quote = "";
    } else if ("'\"`".includes(char)) quote = char;
    else if (depth === 0 && text.startsWith("}}", index)) return index;
    else if (char === "{") depth++;
    else if (char === "}" && depth > 0) depth--;
  }
  throw new SyntaxError(`${clip(text.slice(from - 2), 40)} is never closed with }}`);
}

export type Template = (string | Placeholder)[];

/** Throws a SyntaxError for a bad template. */
export function parseTemplate(text: string): Template {
  const parts: Template = [];
  let done = 0;
  for (let start = text.indexOf("{{"); start >= 0; start = text.indexOf("{{", done)) {
    const end = closingBraces(text, start + 2);
    parts.push(text.slice(done, start), new Placeholder(text.slice(start + 2, end)));
    done = end + 2;
  }
  return [...parts, text.slice(done)].filter((part) => part !== "");
}

export function asText(value: Json): string {
  if (typeof value === "string") return value;
  // From 10^21 on, a number would be written with an exponent.
  return (typeof value === "number" && digitsOf(`${value}`)) || JSON.stringify(value);
}

export const valuesOf = (template: Template, inputs: Inputs): Awaitable<(Json | undefined)[]> =>
  allOf(template.map((part) => (typeof part === "string" ? part : part.evaluate(inputs))));

/** One placeholder alone keeps its type. A text with an absent value in it is absent as a whole. */
export const joinValues = (values: (Json | undefined)[]): Json | undefined =>
  values.length === 1 ? values[0] : values.includes(undefined) ? undefined : (values as Json[]).map(asText).join("");

/** As JSONata has it: an empty array or object is false too. */
export const isTrue = (value: Json | undefined): boolean =>
  Array.isArray(value) ? value.some(isTrue) : isObject(value) ? Object.keys(value).length > 0 : Boolean(value);
