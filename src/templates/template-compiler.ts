import type { Invocation } from "../core/runner.ts";
import { parametersOf } from "../core/skill.ts";
import type { SkillFields } from "../core/types.ts";
import { errorAt, type Finding } from "../schema/finding.ts";
import { stringifyLike, withRoundedInt64 } from "../schema/int64.ts";
import { parameterNames } from "../schema/walk.ts";
import type { Env } from "../settings/env.ts";
import type { Awaitable } from "../util/async.ts";
import { allOf, andThen } from "../util/async.ts";
import { type Json, pointerTo } from "../util/json.ts";
import { didYouMean, messageOf } from "../util/text.ts";
import {
  type Inputs,
  joinValues,
  Placeholder,
  parseTemplate,
  type Reference,
  type Template,
  valuesOf,
} from "./template.ts";

export type Render = (inputs: Inputs) => Awaitable<Json | undefined>;

/** The inputs that a template may read, each with its known names. Null allows any name. */
type Known = Record<string, string[] | null>;

const REMEDIES: Record<string, string> = {
  args: ' Declare it in "parameters".',
  env: ' List it in "requires.env".',
  steps: " A step can use only the steps before it.",
};

export const CALLER_FIELDS = ["name", "admin", "scope", "claims"];

/** What the templates of a skill may read. */
export function knownTo(record: SkillFields): Known {
  const { parameters = {}, requires } = record;
  const isOpen = Boolean(parameters.additionalProperties ?? parameters.patternProperties);
  return {
    args: isOpen ? null : [...parameterNames(parametersOf(record))],
    caller: CALLER_FIELDS,
    env: requires?.env ?? [],
  };
}

/** Compiles the templates of one record, and collects what is wrong with them. */
export class TemplateCompiler {
  readonly findings: Finding[] = [];
  /** Every read so far, in order. */
  readonly references: Reference[] = [];

  constructor(private readonly known: Known) {}

  text(text: string, pointer: string, more: Known = {}): Template {
    try {
      const template = parseTemplate(text);
      const references = template.flatMap((part) => (part instanceof Placeholder ? part.references : []));
      this.references.push(...references);
      for (const reference of references) this.#check(reference, { ...this.known, ...more }, pointer);
      return template;
    } catch (error) {
      this.error(pointer, `Bad template: ${messageOf(error)}. Correct it.`);
      return [];
    }
  }

  /** Any JSON whose strings are templates. A field or item whose value is absent is dropped. */
  value(value: Json | undefined, pointer: string, more?: Known): Render {
    if (typeof value === "string") {
      const template = this.text(value, pointer, more);
      return (inputs) => andThen(valuesOf(template, inputs), joinValues);
    }
    if (typeof value !== "object" || value === null) return () => value;
    const keys = Object.keys(value);
    const members = Object.entries(value).map(([key, item]) => this.value(item, pointerTo(pointer, key), more));
    const assemble = (items: (Json | undefined)[]): Json => {
      if (Array.isArray(value)) return items.filter((item) => item !== undefined);
      return Object.fromEntries(keys.map((key, index) => [key, items[index]]).filter(([, item]) => item !== undefined));
    };
    return (inputs) => andThen(allOf(members.map((render) => render(inputs))), assemble);
  }

  /** One placeholder and nothing else, since any text around it would make it always true. */
  condition(text: string, pointer: string, more?: Known): Render {
    const template = this.text(text, pointer, more);
    const isText = template.length > 1 || typeof template[0] === "string";
    if (isText) this.error(pointer, 'This is text, which is always true. Write one placeholder, as in "{{a > 0}}".');
    return async (inputs) => joinValues(await valuesOf(template, inputs));
  }

  error(pointer: string, message: string): void {
    this.findings.push(errorAt(pointer, message));
  }

  #check({ root, name }: Reference, known: Known, pointer: string): void {
    const names = Object.hasOwn(known, root) ? known[root] : undefined;
    if (names === undefined && root !== "*") {
      this.error(pointer, `Bad template: there is no "${root}" here. Start with ${Object.keys(known).join(", ")}.`);
    } else if (name !== undefined && names && !names.includes(name)) {
      // JSONata reads page-size as a subtraction, and a.b as a path.
      const cutShort = names.find((whole) => whole.startsWith(`${name}-`) || whole.startsWith(`${name}.`));
      const remedy = cutShort
        ? ` Write ${root}.\`${cutShort}\`, with the backticks.`
        : didYouMean(name, names) + (REMEDIES[root] ?? ` It has ${names.join(", ")}.`);
      this.error(pointer, `Bad template: ${root}.${name} is not declared.${remedy}`);
    }
  }
}

/** The variables that a record asked for, and no others. */
export const envFor = ({ requires }: SkillFields, env: Env): Record<string, string> =>
  Object.fromEntries((requires?.env ?? []).map((name) => [name, env[name] ?? ""]));

export const inputsOf = (call: Invocation, env: Env) => ({
  args: call.args,
  caller: call.origin.caller,
  env: envFor(call.skill.record, env),
});

/** What a template gave, as JSON. Rendering it again with numbers for the 64-bit integers shows which stay numbers. */
export async function renderedJson(value: Json, render: Render, call: Invocation, inputs: Inputs): Promise<string> {
  const args = withRoundedInt64(call.args, call.skill.parameters);
  return stringifyLike(value, args && (await render({ ...inputs, args })));
}
