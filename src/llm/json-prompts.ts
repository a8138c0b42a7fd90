// What a model with no tool calling is told. Measure any change of wording with bench/model.js.
import type { Tool } from "../core/registry/tools.ts";
import { propertiesOf } from "../schema/walk.ts";
import { argumentsForHistory } from "./replies.ts";
import type { Message, ModelRequest } from "./types.ts";

/** Some chat templates refuse two messages in a row from one side. */
function joined(messages: Message[]): Message[] {
  const result: Message[] = [];
  for (const message of messages) {
    const last = result.at(-1);
    if (last?.role !== message.role) result.push(message);
    else result[result.length - 1] = { ...last, ...message, content: `${last.content}\n\n${message.content}` };
  }
  return result;
}

/** Rewrites tool calls and results as user messages. A small model would imitate calls that appear as its own text. */
export function withoutToolRoles(messages: Message[]): Message[] {
  const made = new Map<string, string>();
  const plain = messages.flatMap((message): Message[] => {
    if (message.role === "tool")
      return [{ role: "user", content: `[You called ${made.get(message.callId)}. Its result: ${message.content}]` }];
    if (message.role !== "assistant") return [message];
    const { content, calls = [] } = message;
    for (const call of calls) made.set(call.id, `${call.name} with ${argumentsForHistory(call)}`);
    return content ? [{ role: "assistant", content }] : [];
  });
  return joined(plain);
}

export function answerPrompt(history: Message[]): Message[] {
  const reminder = { role: "user" as const, content: "Now answer my request from those results, in its language." };
  return withoutToolRoles(history.at(-1)?.role === "tool" ? [...history, reminder] : history);
}

function withInstructions(history: Message[], instructions: string, reminder?: string): Message[] {
  const plain = withoutToolRoles(history);
  const system = plain.filter(({ role }) => role === "system");
  return joined([
    ...system,
    { role: "system", content: instructions },
    ...plain.filter(({ role }) => role !== "system"),
    ...(reminder ? [{ role: "user" as const, content: reminder }] : []),
  ]);
}

const lineFor = ({ name, description, parameters }: Tool) =>
  `- ${name}(${propertiesOf(parameters)
    .map(([key]) => key)
    .join(", ")}): ${description}`;

export function pickPrompt(
  { messages, tools = [], likeliest, finder }: ModelRequest,
  none: string,
  hasResults: boolean,
): Message[] {
  const instructions = `You call functions to answer the user. You have access to the following tools:
${tools.map(lineFor).join("\n")}
Reply with only {"name": "<name>"}. If none of the functions can be used, the name is "${none}".`;
  const hint = likeliest
    ? `(A search suggests ${likeliest}. Use it unless another tool fits clearly better.)`
    : finder && `(Unless a tool clearly fits, use ${finder}.)`;
  const next = `If these results are enough to answer me, reply with {"name": "${none}"}. Otherwise name the next tool.`;
  return withInstructions(messages, instructions, hasResults ? next : hint);
}

export function fillPrompt(history: Message[], { name, description, parameters }: Tool): Message[] {
  const instructions = `Call the tool ${name} for the user. ${description}
Its arguments have this JSON Schema: ${JSON.stringify(parameters)}
Reply with only the arguments, as one JSON object. Take their values from the conversation, and leave out optional ones that it does not give.`;
  return withInstructions(history, instructions);
}
