import type { Form, Job, Question } from "../core/call/job.ts";
import { DECLINE } from "../core/values/form.ts";
import { propertiesOf } from "../schema/walk.ts";
import { isObject, type Json, type JsonObject, valueAt } from "../util/json.ts";

/** A question is identified by the time at which it was asked. */
export const askedAt = ({ updatedAt }: Job): number => Date.parse(updatedAt);

const keyOf = (job: Job) => `answer_${askedAt(job)}`;

/** A question's options are only suggestions, so there is a field for other words. */
function formOf({ question: message, options = [] }: Question): Form {
  const answer = { type: "string", title: "Answer" };
  const other = { type: "string", title: "Or in your own words" };
  const schema: JsonObject =
    options.length > 0
      ? { type: "object", properties: { answer: { ...answer, enum: options }, other } }
      : { type: "object", properties: { answer }, required: ["answer"] };
  return { message, schema };
}

export function inputRequestsOf(job: Job): JsonObject {
  const { question = { question: "" } } = job;
  const { message, schema: requestedSchema } = question.form ?? formOf(question);
  return { [keyOf(job)]: { method: "elicitation/create", params: { mode: "form", message, requestedSchema } } };
}

/** A tool that has a form of its own is told that its user declined, and decides what follows. */
function formReply({ action, content }: JsonObject, { schema }: Form): { answer: string } | undefined {
  if (action === "decline") return { answer: DECLINE };
  if (action !== "accept") return undefined;
  const values = propertiesOf(schema).map(([name]) => [name, valueAt(content, [name]) ?? undefined]);
  return { answer: JSON.stringify(Object.fromEntries(values)) };
}

/** What the user did with the form for a job's present question. Undefined leaves the question open. */
export function replyIn(responses: unknown, job: Job): { answer: string } | "declined" | undefined {
  const response = valueAt(responses as Json, [keyOf(job)]);
  if (!isObject(response)) return undefined;
  const form = job.question?.form;
  if (form && response.action !== "cancel") return formReply(response, form);
  if (response.action === "decline" || response.action === "cancel") return "declined";
  if (response.action !== "accept" || !isObject(response.content)) return undefined;
  const { other, ...fields } = response.content;
  const values = Object.values(fields);
  const answer = other || (fields.answer ?? (values.length === 1 ? values[0] : undefined));
  return answer === undefined || typeof answer === "object" ? undefined : { answer: `${answer}` };
}
