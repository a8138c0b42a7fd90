// A request of the Chat Completions API, as a turn of the agent loop.
import type { Entry } from "../../agent/transcript.ts";
import { DispatchError } from "../../core/call/errors.ts";
import { requestShape } from "../../core/values/request-shape.ts";
import type { Settings } from "../../settings/settings.ts";
import { isObject, type Json, type JsonObject, listOf, pointerKeys, pointerTo, valueAt } from "../../util/json.ts";
import { clip } from "../../util/text.ts";

export interface CompletionRequest {
  model: string;
  entries: Entry[];
  instructions: string[];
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
const NOT_IN_RESPONSES_API = ["presence_penalty", "frequency_penalty", "seed", "stop"];
/** These do not change the answer. */
const IGNORED_FIELDS = ["user", "metadata", "safety_identifier", "prompt_cache_key", "parallel_tool_calls"];
/** Values, as JSON, that only restate the default behaviour and so are ignored. */
const DEFAULTS: Record<string, string[]> = {
  n: ["1"],
  store: ["false"],
  logprobs: ["false"],
  logit_bias: ["{}"],
  tools: ["[]"],
  tool_choice: ['"auto"'],
  response_format: ['{"type":"text"}'],
  modalities: ['["text"]'],
  service_tier: ['"auto"', '"default"'],
  presence_penalty: ["0"],
  frequency_penalty: ["0"],
  stop: ["[]"],
};
const ADVICE: Record<string, string> = {
  tools: "The model calls this service's skills, which run here.",
  response_format: 'For JSON, give an agent "returns".',
};

const MESSAGE = { type: "object", properties: { role: { type: "string" } }, required: ["role"] };
const FIELDS = {
  model: { type: "string" },
  messages: { type: "array", items: MESSAGE, minItems: 1, maxItems: MAX_MESSAGES },
  stream: { type: "boolean" },
  stream_options: { type: "object" },
  ...OPTIONS,
};
export const completionShape = requestShape<JsonObject>(FIELDS, ["model", "messages"]);

/** The first violation's path becomes the error's `param`. */
function refusal(path: string, message: string): DispatchError {
  const subject = clip(pointerKeys(path).join("."), 100);
  return new DispatchError("INVALID_REQUEST", `"${subject}" ${message}`, { details: [{ path, message }] });
}

function contentOf(content: Json | undefined, path: string, takesImages: boolean) {
  const parts = typeof content === "string" ? [{ type: "text", text: content }] : listOf(content);
  if (typeof content !== "string" && !Array.isArray(content) && (content ?? null) !== null)
    throw refusal(path, "must be text, or a list of parts.");
  const texts: string[] = [];
  const images: string[] = [];
  for (const [index, part] of parts.entries()) {
    const [text, image] = [valueAt(part, ["text"]) ?? valueAt(part, ["refusal"]), valueAt(part, ["image_url", "url"])];
    if (typeof text === "string") texts.push(text);
    else if (typeof image === "string" && takesImages) images.push(image);
    else
      throw refusal(`${path}/${index}`, "is not supported. Send text, or a user's image_url where LLM_IMAGES is true.");
  }
  return { content: texts.join("\n"), ...(images.length > 0 && { images }) };
}

function conversationIn(messages: JsonObject[], { llmImages }: Settings) {
  const entries: Entry[] = [];
  const instructions: string[] = [];
  for (const [index, { role, content, tool_calls }] of messages.entries()) {
    const path = `/messages/${index}`;
    if (listOf(tool_calls).length > 0) throw refusal(`${path}/tool_calls`, `is not supported. ${ADVICE.tools}`);
    const said = contentOf(content, `${path}/content`, llmImages && role === "user");
    if (role === "system" || role === "developer") instructions.push(said.content);
    else if (role === "user" || role === "assistant") entries.push({ role, ...said });
    else throw refusal(`${path}/role`, "must be system, developer, user or assistant.");
  }
  if (entries.at(-1)?.role !== "user") throw refusal("/messages", "must end with a message of the user.");
  return { entries, instructions };
}

export function readRequest(body: unknown, settings: Settings): CompletionRequest {
  const given = Object.entries(isObject(body) ? body : {}).filter(
    ([name, value]) =>
      value !== null &&
      !IGNORED_FIELDS.includes(name) &&
      !listOf(valueAt(DEFAULTS, [name])).includes(JSON.stringify(value)),
  );
  for (const [name] of given) {
    const isUnsupported = settings.llmApi === "responses" && NOT_IN_RESPONSES_API.includes(name);
    if (Object.hasOwn(FIELDS, name) && !isUnsupported) continue;
    throw refusal(pointerTo("", name), `is not supported. ${valueAt(ADVICE, [name]) ?? "Leave it out."}`);
  }
  const { model, messages, stream, stream_options, ...options } = completionShape.parse(Object.fromEntries(given));
  return {
    model: `${model}`,
    ...conversationIn(messages as JsonObject[], settings),
    options,
    streams: stream === true,
    streamsUsage: valueAt(stream_options, ["include_usage"]) === true,
  };
}
