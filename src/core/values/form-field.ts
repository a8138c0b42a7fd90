// One field of a form, as a question that is answered in words.

import { Validator } from "../../schema/validator.ts";
import { describeErrors } from "../../schema/violations.ts";
import type { JsonSchema } from "../../schema/walk.ts";
import { isObject, type Json, listOf } from "../../util/json.ts";

export const SKIP = "(skip)";

interface Choice {
  label: string;
  value: Json;
}

const YES_OR_NO: Choice[] = [
  { label: "Yes", value: true },
  { label: "No", value: false },
];
const YES = /^(y|yes|true|ok|是|是的|好|好的|对|确认|确定|同意)$/i;
const NO = /^(n|no|false|否|不|不是|不要|取消|不同意)$/i;

/** Undefined for words that are neither. */
export function yesOrNo(answer: string): boolean | undefined {
  const word = answer.normalize("NFKC").trim();
  return YES.test(word) || (NO.test(word) ? false : undefined);
}

function choicesOf({ type, enum: values, enumNames, oneOf, anyOf, items }: JsonSchema): Choice[] {
  if (type === "boolean") return YES_OR_NO;
  if (isObject(items)) return choicesOf(items);
  const titled = listOf(oneOf ?? anyOf).filter((branch) => isObject(branch) && "const" in branch) as JsonSchema[];
  return [
    ...listOf(values).map((value, index) => ({ label: `${listOf(enumNames)[index] ?? value}`, value })),
    ...titled.map(({ title, const: value = null }) => ({ label: `${title ?? value}`, value })),
  ];
}

export class FormField {
  readonly #choices: Choice[];
  readonly #validator: Validator;

  /** Throws if the schema does not compile. */
  constructor(
    readonly name: string,
    readonly schema: JsonSchema,
    readonly isRequired: boolean,
  ) {
    this.#choices = choicesOf(schema);
    this.#validator = new Validator(schema, { isUntrusted: true });
  }

  get options(): string[] {
    return [...this.#choices.map(({ label }) => label), ...(this.isRequired ? [] : [SKIP])];
  }

  /** What the form says of it, beside its name. */
  get notes(): string[] {
    const { description, type, default: preset } = this.schema;
    return [
      description,
      type === "array" && "Separate several with commas.",
      !this.isRequired && preset !== undefined && `If you skip it: ${JSON.stringify(preset)}`,
    ].filter((note) => typeof note === "string");
  }

  /** The value that a person's words stand for. Words that stand for none stay text, for `problemWith` to refuse. */
  read(answer: string): Json {
    const { type, items } = this.schema;
    if (type !== "array") return this.#readOne(answer, type);
    const isOneChoice = this.#choiceFor(answer) !== undefined;
    const parts = isOneChoice ? [answer] : answer.split(/[,，、]/).filter((part) => part.trim());
    return parts.map((part) => this.#readOne(part.trim(), isObject(items) ? items.type : undefined));
  }

  problemWith(value: Json): string | undefined {
    const errors = this.#validator.errors(value);
    if (!errors) return undefined;
    const labels = this.#choices.map(({ label }) => label);
    const isChoice = labels.length > 0 && errors.some(({ keyword }) => !/^m(in|ax)Items$/.test(keyword));
    return isChoice ? `expected one of ${labels.join(", ")}` : describeErrors(errors)[0]?.message;
  }

  #choiceFor(answer: string): Choice | undefined {
    const word = answer.trim();
    const choices = this.#choices;
    return choices.find(({ label }) => label === word) ?? choices.find(({ value }) => `${value}` === word);
  }

  #readOne(answer: string, type: Json | undefined): Json {
    const choice = this.#choiceFor(answer);
    if (choice) return choice.value;
    if (type === "boolean") return yesOrNo(answer) ?? answer;
    if (type !== "number" && type !== "integer") return answer;
    const digits = answer.normalize("NFKC").trim();
    const isExact = /^[+-]?(\d+\.?\d*|\.\d+)$/.test(digits) && Math.abs(Number(digits)) <= Number.MAX_SAFE_INTEGER;
    return isExact ? Number(digits) : answer;
  }
}
