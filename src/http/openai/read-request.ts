// A request of the Chat Completions API, as a turn of the agent loop. Front ends add fields of their own, so a field is
// refused only if ignoring it would make the answer wrong.
import { requestShape } from "../../core/values/request-shape.ts";
import type { Settings } from "../../settings/settings.ts";
import { isObject, type JsonObject, listOf, pointerTo, valueAt } from "../../util/json.ts";
import { type AnswerFormat, demandedFunction, responseFormatIn } from "./answer-format.ts";
import { type Conversation, conversationIn } from "./read-messages.ts";
import { refusal } from "./refusal.ts";
import { type SkillUse, skillUseOf } from "./skill-use.ts";

export interface CompletionRequest extends Conversation {
  model: string;
  skillUse: SkillUse;
  format?: AnswerFormat;
  options: JsonObject;
  streams: boolean;
  streamsUsage: boolean;
}

const MAX_MESSAGES = 10_000;
const NUMBER = { type: "number" };
const COUNT = { type: "integer", minimum: 1 };
/** These are forwarded to the model. */
const OPTIONS = {
  temperature: NUMBER,
  top_p: NUMBER,
  max_tokens: COUNT,
  max_completion_tokens: COUNT,
  reasoning_effort: { type: "string" },
  presence_penalty: NUMBER,
  frequency_penalty: NUMBER,
  seed: { type: "integer" },
  stop: { type: ["string", "array"], items: { type: "string" } },
};
/** The Responses API has none of these. They only tune the sampling. */
const CHAT_API_HINTS = ["presence_penalty", "frequency_penalty", "seed"];
/** These ask for something that the answer would lack. */
const UNSUPPORTED = ["n", "logprobs", "logit_bias", "modalities", "audio", "web_search_options", "function_call"];
/** Values, as JSON, that only restate the default behaviour and so are ignored. */
const DEFAULTS: Record<string, string[]> = {
  n: ["1"],
  logprobs: ["false"],
  logit_bias: ["{}"],
  modalities: ['["text"]'],
  function_call: ['"auto"'],
  tools: ["[]"],
  presence_penalty: ["0"],
  frequency_penalty: ["0"],
  stop: ["[]"],
};

const MESSAGE = { type: "object", properties: { role: { type: "string" } }, required: ["role"] };
const FIELDS = {
  model: { type: "string" },
  messages: { type: "array", items: MESSAGE, minItems: 1, maxItems: MAX_MESSAGES },
  stream: { type: "boolean" },
  stream_options: { type: "object" },
  tools: { type: "array", items: { type: "object" } },
  tool_choice: { type: ["string", "object"] },
  response_format: { type: "object" },
  ...OPTIONS,
};
const shape = requestShape<JsonObject>(FIELDS, ["model", "messages"]);
export const completionSchema = { ...shape.schema, additionalProperties: true };

function fieldsIn(body: unknown, { llmApi }: Settings): JsonObject {
  const given = Object.entries(isObject(body) ? body : {}).filter(
    ([name, value]) => value !== null && !listOf(valueAt(DEFAULTS, [name])).includes(JSON.stringify(value)),
  );
  const isResponses = llmApi === "responses";
  for (const [name] of given)
    if (UNSUPPORTED.includes(name) || (isResponses && name === "stop"))
      throw refusal(pointerTo("", name), "is not supported. Leave it out.");
  const isUsed = (name: string) => Object.hasOwn(FIELDS, name) && !(isResponses && CHAT_API_HINTS.includes(name));
  return shape.parse(Object.fromEntries(given.filter(([name]) => isUsed(name))));
}

/** Which skills may run, and what form the answer takes. */
function planFor(conversation: Conversation, fields: JsonObject): Pick<CompletionRequest, "skillUse" | "format"> {
  const { tools, tool_choice, response_format, max_completion_tokens, max_tokens } = fields;
  const format = responseFormatIn(response_format);
  const signs = { conversation, wantsJson: format !== undefined, maxTokens: max_completion_tokens ?? max_tokens };
  // The client's tools are never offered to the model, but they show that it is meant to act.
  const choice = valueAt(tool_choice, ["allowed_tools", "mode"]) ?? tool_choice ?? (tools ? "auto" : undefined);
  if (choice === undefined || choice === "auto" || choice === "none")
    return { skillUse: skillUseOf({ ...signs, choice }), format };
  // Where no skill would run anyway, as for a title, a demanded function is only a way to ask for JSON.
  const call = skillUseOf(signs) === "none" && demandedFunction(tools, tool_choice);
  if (call) return { skillUse: "none", format: call };
  throw refusal(
    "/tool_choice",
    'demands a tool of the client, but the model calls only skills, which run here. Use "auto".',
  );
}

export function readRequest(body: unknown, settings: Settings): CompletionRequest {
  const fields = fieldsIn(body, settings);
  const conversation = conversationIn(fields.messages as JsonObject[], settings.llmImages);
  return {
    model: `${fields.model}`,
    ...conversation,
    ...planFor(conversation, fields),
    options: Object.fromEntries(Object.entries(fields).filter(([name]) => Object.hasOwn(OPTIONS, name))),
    streams: fields.stream === true,
    streamsUsage: valueAt(fields.stream_options, ["include_usage"]) === true,
  };
}
