// Fills in a form with questions that are answered in words, so that it works wherever a question does. A client that
// can show the form answers the first question with the whole of it, as JSON.

import { propertiesOf } from "../../schema/walk.ts";
import { defined, isObject, type JsonObject, listOf, parseJson } from "../../util/json.ts";
import { messageOf } from "../../util/text.ts";
import { SkillError } from "../call/errors.ts";
import type { Form, Question } from "../call/job.ts";
import { FormField, SKIP, yesOrNo } from "./form-field.ts";

/** The answer of a person who will not fill in the form. */
export const DECLINE = "(decline)";
const MAX_FIELDS = 100;
const MAX_FORM_LENGTH = 100_000;

type Ask = (question: Question) => Promise<string>;

function fieldsOf(form: Form): FormField[] {
  const { message, schema } = form;
  try {
    if (typeof message !== "string" || !isObject(schema)) throw new Error("it needs a message and a schema");
    const properties = propertiesOf(schema);
    if (properties.length > MAX_FIELDS || JSON.stringify(form).length > MAX_FORM_LENGTH)
      throw new Error(`it has over ${MAX_FIELDS} fields, or over ${MAX_FORM_LENGTH} characters`);
    return properties.map(([name, field]) => {
      if (!isObject(field) || field.type === "object") throw new Error(`its field "${name}" is no simple value`);
      return new FormField(name, field, listOf(schema.required).includes(name));
    });
  } catch (error) {
    throw new SkillError(`A person cannot be asked to fill in this form: ${messageOf(error)}.`);
  }
}

/** Undefined for an answer in words. */
function wholeFormIn(answer: string, fields: FormField[]): JsonObject | undefined {
  const values = parseJson(answer);
  const isField = (key: string) => fields.some(({ name }) => name === key);
  return isObject(values) && Object.keys(values).every(isField) ? values : undefined;
}

const withProblem = (question: string, problem?: string) => (problem ? `${problem}\n\n${question}` : question);

function questionFor({ message }: Form, field: FormField, fields: FormField[], problem?: string): Question {
  const { name, schema, notes, options } = field;
  const place = fields.length > 1 ? ` (${fields.indexOf(field) + 1}/${fields.length})` : "";
  // SDKs call the only field "value" where a tool has asked for no more than that.
  const label = name === "value" && !place ? [] : [`${schema.title ?? name}${place}`];
  const question = [message, [...label, ...notes].join("\n")].filter(Boolean).join("\n\n");
  return defined({
    question: withProblem(question, problem && `That does not fit: ${problem}.`),
    options: options.length > 0 ? options : undefined,
  });
}

/** A form with no fields asks only whether to go on. */
async function confirm(form: Form, ask: Ask): Promise<JsonObject | null> {
  for (let problem: string | undefined; ; problem = "Answer Yes or No.") {
    const answer = await ask({ question: withProblem(form.message, problem), options: ["Yes", "No"], form });
    const agrees = answer === DECLINE ? false : (yesOrNo(answer) ?? wholeFormIn(answer, []));
    if (agrees !== undefined) return agrees ? {} : null;
  }
}

/** The form's values, each valid for its field. Null if the person declines. */
export async function fillIn(form: Form, ask: Ask): Promise<JsonObject | null> {
  const fields = fieldsOf(form);
  const [first] = fields;
  if (!first) return confirm(form, ask);
  const firstAnswer = await ask({ ...questionFor(form, first, fields), form });
  const whole = wholeFormIn(firstAnswer, fields);
  const values = new Map<string, JsonObject[string] | undefined>();
  for (const field of fields) {
    const askFor = (problem?: string) => ask(questionFor(form, field, fields, problem));
    let answer = whole ? undefined : field === first ? firstAnswer : await askFor();
    for (;;) {
      if (answer === DECLINE) return null;
      const isSkipped = answer === SKIP || (answer === "" && !field.isRequired);
      const value = answer === undefined ? whole?.[field.name] : isSkipped ? undefined : field.read(answer);
      const problem = value === undefined ? field.isRequired && "an answer is needed" : field.problemWith(value);
      values.set(field.name, value ?? field.schema.default);
      if (!problem) break;
      answer = await askFor(problem);
    }
  }
  return defined(Object.fromEntries(values)) as JsonObject;
}
