import type { Job } from "../core/call/job.ts";
import { isObject, type Json, type JsonObject, valueAt } from "../util/json.ts";

/** A question is identified by the time at which it was asked. */
export const askedAt = ({ updatedAt }: Job): number => Date.parse(updatedAt);

const keyOf = (job: Job) => `answer_${askedAt(job)}`;

/** A job's question as a form. Its options are only suggestions, so there is a field for other words. */
export function inputRequestsOf(job: Job): JsonObject {
  const { question: message = "", options = [] } = job.question ?? {};
  const answer = { type: "string", title: "Answer" };
  const other = { type: "string", title: "Or in your own words" };
  const requestedSchema: JsonObject =
    options.length > 0
      ? { type: "object", properties: { answer: { ...answer, enum: options }, other } }
      : { type: "object", properties: { answer }, required: ["answer"] };
  return { [keyOf(job)]: { method: "elicitation/create", params: { mode: "form", message, requestedSchema } } };
}

/** What the user did with the form for a job's present question. Undefined leaves the question open. */
export function replyIn(responses: unknown, job: Job): { answer: string } | "declined" | undefined {
  const response = valueAt(responses as Json, [keyOf(job)]);
  if (!isObject(response)) return undefined;
  if (response.action === "decline" || response.action === "cancel") return "declined";
  if (response.action !== "accept" || !isObject(response.content)) return undefined;
  const { other, ...fields } = response.content;
  const values = Object.values(fields);
  const answer = other || (fields.answer ?? (values.length === 1 ? values[0] : undefined));
  return answer === undefined || typeof answer === "object" ? undefined : { answer: `${answer}` };
}
