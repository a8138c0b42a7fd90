// Tool calling for a model that has none: it picks a tool, and then fills in that tool's arguments.
import { DispatchError } from "../core/call/errors.ts";
import type { Tool } from "../core/registry/tools.ts";
import { type JsonSchema, propertiesOf } from "../schema/walk.ts";
import { canonicalJson, parseJson, valueAt } from "../util/json.ts";
import { clip } from "../util/text.ts";
import { answerPrompt, fillPrompt, pickPrompt } from "./json-prompts.ts";
import { argumentsOf, objectTextIn, withUsableIds } from "./replies.ts";
import { type Ask, type Message, type ModelRequest, type Reply, sumOf, type ToolCall } from "./types.ts";

const PICK_TRIES = 2;

/** Gives the reply's text, or undefined if it was cut. */
type AskForJson = (messages: Message[], format: JsonSchema) => Promise<string | undefined>;

/** The calls that the model has made since the user last spoke. */
function callsThisTurn(messages: Message[]): ToolCall[] {
  // The images of results come as a user's message too, after the results and a filler.
  const showsResults = (message: Message, index: number) =>
    "images" in message && message.images !== undefined && messages[index - 2]?.role === "tool";
  const start = messages.findLastIndex((message, index) => message.role === "user" && !showsResults(message, index));
  return messages.slice(start + 1).flatMap((message) => (message.role === "assistant" && message.calls) || []);
}

const signatureOf = (call: ToolCall) => canonicalJson([call.name, argumentsOf(call)]);

function pickIn(text: string, names: string[]): string | undefined {
  const said = valueAt(parseJson(objectTextIn(text)), ["name"]);
  const name = `${said ?? text}`.trim().replace(/^["`]|["`.]$/g, "");
  if (said === null) return names.at(-1);
  return names.find((each) => each === name) ?? names.find((each) => each.toLowerCase() === name.toLowerCase());
}

/** Undefined for none. */
async function pick(ask: AskForJson, request: ModelRequest): Promise<Tool | undefined> {
  const { tools = [] } = request;
  let none = "none";
  while (tools.some(({ name }) => name === none)) none += "_";
  const names = [...tools.map(({ name }) => name), none];
  const properties = { name: { type: "string", enum: names } };
  const format = { type: "object", properties, required: ["name"], additionalProperties: false };
  const hasResults = callsThisTurn(request.messages).some(({ name }) => name !== request.finder);
  let messages = pickPrompt(request, none, hasResults);
  for (let tries = 1; ; tries++) {
    const content = await ask(messages, format);
    if (content === undefined) return undefined;
    const name = pickIn(content, names);
    if (name) return tools.find((tool) => tool.name === name);
    if (tries === PICK_TRIES)
      throw new DispatchError(
        "LLM_ERROR",
        `The model did not pick a skill. Try a stronger one. It said: ${clip(content, 200)}`,
      );
    const correction = `Reply with only {"name": "<name>"}, where the name is one of: ${names.join(", ")}.`;
    messages = [...messages, { role: "assistant", content: content || "…" }, { role: "user", content: correction }];
  }
}

async function fill(ask: AskForJson, history: Message[], tool: Tool): Promise<ToolCall | undefined> {
  const { name, parameters } = tool;
  const takesNone = propertiesOf(parameters).length === 0 && parameters.additionalProperties === false;
  const text = takesNone ? "{}" : await ask(fillPrompt(history, tool), parameters);
  // An empty text would be read as no arguments.
  return text === undefined ? undefined : { id: "", name, arguments: objectTextIn(text) || "…" };
}

/** One reply, as a model with tools would have given it: a call, or else an answer. */
export async function replyByJson(askModel: Ask, { tools = [], onText, ...request }: ModelRequest): Promise<Reply> {
  const reply: Reply = { message: { role: "assistant", content: "" }, usage: { inputTokens: 0, outputTokens: 0 } };
  const ask = async (changes: Partial<ModelRequest>) => {
    const { message, usage, cutBy } = await askModel({ ...request, ...changes });
    reply.usage = sumOf(reply.usage, usage);
    reply.cutBy = cutBy;
    return message.content;
  };
  const askForJson: AskForJson = async (messages, format) => {
    // A client's options, such as its limit on tokens, are meant for the answer.
    const text = await ask({ messages, format, isDeterministic: true, options: undefined });
    return reply.cutBy ? undefined : text;
  };

  const { messages } = request;
  const picked = tools.length > 0 ? await pick(askForJson, { ...request, tools }) : undefined;
  const looksAgain = request.mustSearch && !reply.cutBy && callsThisTurn(messages).length === 0;
  const tool = picked ?? (looksAgain ? tools.find(({ name }) => name === request.finder) : undefined);
  const call = tool && (await fill(askForJson, messages, tool));
  // A small model would make the same call for ever.
  const isNew = call && !callsThisTurn(messages).map(signatureOf).includes(signatureOf(call));
  if (isNew) reply.message.calls = withUsableIds([call]);
  else if (!reply.cutBy) reply.message.content = await ask({ messages: answerPrompt(messages), onText });
  return reply;
}
