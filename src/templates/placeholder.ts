import type jsonata from "jsonata";
import { DispatchError, SkillError } from "../core/call/errors.ts";
import { toJson } from "../core/values/json-value.ts";
import type { Awaitable } from "../util/async.ts";
import { once } from "../util/async.ts";
import type { Json } from "../util/json.ts";
import { isObject } from "../util/json.ts";
import { isLargeInteger, wouldChange } from "../util/large-integers.ts";
import { clip, messageOf } from "../util/text.ts";
import { absenceObserver, missingClaim, type Strictness } from "./absence.ts";
import { decimalAdvice, decimalObserver } from "./decimal-texts.ts";
import { bothOf, compileExpression, evaluate, type Node } from "./expression.ts";
import { Outline } from "./outline.ts";

/** What placeholders can read: `args`, `caller`, `env`, and `steps` or `response`. */
export type Inputs = Record<string, unknown>;

export interface Evaluation {
  strictness?: Strictness;
  /** In place of JSONata's own of these names. */
  functions?: object;
}

const PLAIN_PATH = /^\s*[A-Za-z_]\w*(\.[A-Za-z_]\w*)*\s*$/;
const KEYWORD = /\b(true|false|null|and|or|in|function)\b/;

/** A path through a list gives that field of each item, which takes the engine. */
export const THROUGH_LIST = Symbol("through a list");

export function readPath(inputs: Inputs, path: string[]): Json | undefined | typeof THROUGH_LIST {
  let value: unknown = inputs;
  for (const key of path) {
    if (Array.isArray(value)) return THROUGH_LIST;
    value = isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  }
  return value as Json | undefined;
}

/** One `{{ }}`. The constructor throws a SyntaxError for a bad expression. */
export class Placeholder {
  readonly outline: Outline;
  /** The keys of a plain path such as args.id, which is read without the engine. */
  readonly plainPath?: string[];
  readonly #engine: () => { expression: jsonata.Expression; outline: Outline };

  constructor(readonly source: string) {
    this.#engine = once(() => {
      const expression = compileExpression(source);
      return { expression, outline: new Outline(expression.ast() as Node) };
    });
    this.plainPath = PLAIN_PATH.test(source) && !KEYWORD.test(source) ? source.trim().split(".") : undefined;
    const steps = this.plainPath?.map((value) => ({ type: "name", value }));
    this.outline = steps ? new Outline({ type: "path", steps }) : this.#engine().outline;
    if (this.outline.numberEnds.some((end) => this.#spellsLargeInteger(end)))
      throw new SyntaxError(`{{${clip(source, 80)}}} has an integer past 2^53, which needs quotes to keep its digits`);
  }

  /** With its braces. */
  get writtenLength(): number {
    return this.source.length + 4;
  }

  /** Nothing that a caller sends can change it. */
  get isSetByOperator(): boolean {
    return this.outline.references.every(({ path: [root] }) => root === "env");
  }

  evaluate(inputs: Inputs, how?: Evaluation): Awaitable<Json | undefined> {
    const { plainPath } = this;
    if (!plainPath || how?.strictness) return this.#evaluateInEngine(inputs, how);
    const value = readPath(inputs, plainPath);
    if (value === THROUGH_LIST) return this.#evaluateInEngine(inputs);
    if (value === undefined && plainPath[0] === "caller") return Promise.reject(missingClaim(plainPath));
    return value;
  }

  async #evaluateInEngine(inputs: Inputs, { strictness, functions }: Evaluation = {}): Promise<Json | undefined> {
    const { expression, outline } = this.#engine();
    const observer = bothOf(absenceObserver(outline, this.source, strictness), decimalObserver(outline, this.source));
    try {
      const value = await evaluate(expression, inputs, observer, functions);
      if (value === undefined && outline.callerSource) throw missingClaim(outline.callerSource);
      return value === undefined ? undefined : toJson(value);
    } catch (error) {
      if (error instanceof DispatchError) throw error;
      throw new SkillError(
        `A template of this skill cannot take these values: ${messageOf(error)}${decimalAdvice(error)}`,
      );
    }
  }

  #spellsLargeInteger(end: number): boolean {
    const [digits] = /(?<![\d.eE])\d+$/.exec(this.source.slice(0, end)) ?? [];
    return isLargeInteger(digits) && wouldChange(digits);
  }
}
