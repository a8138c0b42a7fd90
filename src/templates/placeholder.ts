import type jsonata from "jsonata";
import { DispatchError, SkillError } from "../core/call/errors.ts";
import { toJson } from "../core/values/json-value.ts";
import type { Awaitable } from "../util/async.ts";
import { once } from "../util/async.ts";
import type { Json } from "../util/json.ts";
import { isObject } from "../util/json.ts";
import { isLargeInteger, losesPrecision } from "../util/large-integers.ts";
import { clip, messageOf } from "../util/text.ts";
import { absenceObserver, missingClaim, type Strictness, standInObserver } from "./absence.ts";
import { Analysis } from "./analysis.ts";
import { decimalAdvice, decimalObserver } from "./decimal-strings.ts";
import { combineObservers, compileExpression, evaluate, type Node } from "./expression.ts";

/** What placeholders can read: `args`, `caller`, `env`, and `steps` or `response`. */
export type Inputs = Record<string, unknown>;

export interface EvaluationOptions {
  strictness?: Strictness;
  /** With `strictness`: some inputs are hidden. Otherwise a text that looks like a stand-in is only a text. */
  hasStandIns?: boolean;
  /** Overrides JSONata's built-in functions of the same names. */
  functions?: object;
}

const PLAIN_PATH = /^\s*[A-Za-z_]\w*(\.[A-Za-z_]\w*)*\s*$/;
const KEYWORD = /\b(true|false|null|and|or|in|function)\b/;

/** Returned for a path that crosses an array. That maps over the items, so it needs the JSONata engine. */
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
  readonly analysis: Analysis;
  /** The keys of a plain path such as args.id, which is read without the engine. */
  readonly plainPath?: string[];
  readonly #engine: () => { expression: jsonata.Expression; analysis: Analysis };

  constructor(readonly source: string) {
    this.#engine = once(() => {
      const expression = compileExpression(source);
      return { expression, analysis: new Analysis(expression.ast() as Node) };
    });
    this.plainPath = PLAIN_PATH.test(source) && !KEYWORD.test(source) ? source.trim().split(".") : undefined;
    const steps = this.plainPath?.map((value) => ({ type: "name", value }));
    this.analysis = steps ? new Analysis({ type: "path", steps }) : this.#engine().analysis;
    if (this.analysis.numberEnds.some((end) => this.#isLargeIntegerAt(end)))
      throw new SyntaxError(`{{${clip(source, 80)}}} has an integer past 2^53, which needs quotes to keep its digits`);
  }

  /** Its length in the template, including the braces. */
  get writtenLength(): number {
    return this.source.length + 4;
  }

  /** Nothing that a caller sends can change it. */
  get isSetByOperator(): boolean {
    return this.analysis.references.every(({ path: [root] }) => root === "env");
  }

  evaluate(inputs: Inputs, options?: EvaluationOptions): Awaitable<Json | undefined> {
    const { plainPath } = this;
    if (!plainPath || options?.strictness) return this.#evaluateInEngine(inputs, options);
    const value = readPath(inputs, plainPath);
    if (value === THROUGH_LIST) return this.#evaluateInEngine(inputs);
    if (value === undefined && plainPath[0] === "caller") return Promise.reject(missingClaim(plainPath));
    return value;
  }

  async #evaluateInEngine(
    inputs: Inputs,
    { strictness, hasStandIns, functions }: EvaluationOptions = {},
  ): Promise<Json | undefined> {
    const { expression, analysis } = this.#engine();
    const observer = combineObservers(
      combineObservers(absenceObserver(analysis, this.source, strictness), decimalObserver(analysis, this.source)),
      hasStandIns ? standInObserver(analysis) : undefined,
    );
    try {
      const value = await evaluate(expression, inputs, observer, functions);
      if (value === undefined && analysis.callerSource) throw missingClaim(analysis.callerSource);
      return value === undefined ? undefined : toJson(value);
    } catch (error) {
      if (error instanceof DispatchError) throw error;
      throw new SkillError(
        `A template of this skill cannot take these values: ${messageOf(error)}${decimalAdvice(error)}`,
      );
    }
  }

  #isLargeIntegerAt(end: number): boolean {
    const [digits] = /(?<![\d.eE])\d+$/.exec(this.source.slice(0, end)) ?? [];
    return isLargeInteger(digits) && losesPrecision(digits);
  }
}
