// An answer that must be JSON: for `response_format`, or as the arguments of a function that the client demands.
import { DispatchError } from "../../core/call/errors.ts";
import { objectTextIn } from "../../llm/replies.ts";
import { Validator } from "../../schema/validator.ts";
import { describeErrors, summarize } from "../../schema/violations.ts";
import { isObject, type Json, type JsonObject, objectsIn, parseJson, valueAt } from "../../util/json.ts";
import { clip, messageOf } from "../../util/text.ts";
import { refusal } from "./refusal.ts";

export interface AnswerFormat {
  /** Absent if any object will do. */
  schema?: JsonObject;
  validator?: Validator;
  /** The client's function, if the answer is a call of it. */
  functionName?: string;
}

const MAX_SCHEMA_LENGTH = 64 * 1024;

function formatOf(schema: JsonObject, path: string): AnswerFormat {
  try {
    if (JSON.stringify(schema).length > MAX_SCHEMA_LENGTH) throw new Error(`over ${MAX_SCHEMA_LENGTH} characters`);
    return { schema, validator: new Validator(schema, { isUntrusted: true }) };
  } catch (error) {
    throw refusal(path, `has a schema that cannot be used: ${clip(messageOf(error), 200)}.`);
  }
}

export function responseFormatIn(format: Json | undefined): AnswerFormat | undefined {
  const type = valueAt(format, ["type"]);
  if (format === undefined || type === "text") return undefined;
  if (type === "json_object") return {};
  const schema = valueAt(format, ["json_schema", "schema"]);
  if (type === "json_schema" && isObject(schema) && (schema.type ?? "object") === "object")
    return formatOf(schema, "/response_format");
  throw refusal("/response_format", "must be text, json_object, or json_schema with the schema of an object.");
}

/** The one function that `tool_choice` leaves the model, if it leaves exactly one. */
export function demandedFunction(tools: Json | undefined, choice: Json | undefined): AnswerFormat | undefined {
  const named = valueAt(choice, ["function", "name"]);
  const functions = objectsIn(tools).map((tool) => tool.function);
  const [only, other] = functions.filter((each) => choice === "required" || valueAt(each, ["name"]) === named);
  if (!isObject(only) || typeof only.name !== "string" || other) return undefined;
  return { functionName: only.name, ...(isObject(only.parameters) && formatOf(only.parameters, "/tools")) };
}

export const instructionFor = ({ schema }: AnswerFormat): string =>
  `Answer with only a JSON object${schema ? ` that meets this schema: ${JSON.stringify(schema)}` : "."}`;

/** The answer without words or a fence around it. */
export function jsonIn(answer: string, { validator }: AnswerFormat): string {
  const text = objectTextIn(answer);
  const value = parseJson(text);
  if (!isObject(value)) throw new DispatchError("LLM_ERROR", "The model did not answer with a JSON object. Try again.");
  const violations = describeErrors(validator?.errors(value) ?? []);
  if (violations.length === 0) return text;
  throw new DispatchError("LLM_ERROR", `The model's answer does not meet the schema: ${summarize(violations)}`);
}
