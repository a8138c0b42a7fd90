import { LOCAL_CALLER } from "../core/call/origin.ts";
import { messageOf } from "../util/text.ts";
import type { ConnectionParts } from "./connection.ts";
import { Dialect } from "./dialect.ts";
import { Embedder } from "./embedder.ts";
import { replyByJson } from "./json-mode.ts";
import { ModelError, refusesTools } from "./refusals.ts";
import { withTextCalls } from "./text-calls.ts";
import { droppedTools } from "./tool-support.ts";
import type { Ask, ModelRequest } from "./types.ts";

export interface Probe {
  name: "key" | "model" | "tools" | "json" | "streaming" | "embeddings";
  /** "absent" is for what the service can do without. */
  state: "ok" | "absent" | "failed" | "skipped";
  message: string;
}

type ProbeOutcome = [Probe["state"], string];

const NUMBER = { type: "number", description: "One of the two numbers that the user has asked you to add together" };
const ADD = {
  name: "add",
  description:
    "Add two numbers and give their sum. Always use this tool when the user asks for an addition, however simple it is, and never work the sum out by yourself, since only this tool is known to be exact.",
  parameters: { type: "object", properties: { a: NUMBER, b: NUMBER }, required: ["a", "b"] },
};
const requestWith = (content: string): ModelRequest => ({
  messages: [{ role: "user", content }],
  origin: { caller: LOCAL_CALLER },
});
const GREETING = requestWith('Reply with only the word "ready".');
const SUM = { ...requestWith("Use the tool to add 17 and 25."), tools: [ADD] };

async function tryTools(ask: Ask, { settings }: ConnectionParts): Promise<ProbeOutcome> {
  const lacking = (why: string): ProbeOutcome =>
    settings.llmToolMode === "native"
      ? ["failed", `${why} Set LLM_TOOL_MODE=json.`]
      : ["absent", `${why} Skills are picked in JSON instead.`];
  try {
    const reply = await ask(SUM);
    if ((settings.llmTextCalls ? withTextCalls(reply.message, [ADD]) : reply.message).calls)
      return ["ok", "The model calls tools."];
    const dropped = droppedTools(SUM, reply);
    if (dropped || settings.llmToolMode === "json") return lacking(dropped ?? "The model made no call.");
    return ["failed", "The model made no call, though it was asked to. Set LLM_TOOL_MODE=json."];
  } catch (error) {
    if (refusesTools(error) || settings.llmToolMode === "json") return lacking(messageOf(error));
    throw error;
  }
}

async function tryJson(ask: Ask, dialect: Dialect): Promise<ProbeOutcome> {
  if (!(await replyByJson(ask, SUM)).message.calls)
    return ["failed", "The model picked no tool, though it was asked to."];
  return [
    "ok",
    `The model picks and fills a tool, ${dialect.supportsFormats ? "under a schema" : "by instruction alone"}.`,
  ];
}

async function tryStreaming(ask: Ask): Promise<ProbeOutcome> {
  let pieces = 0;
  await ask({ ...requestWith("Count from 1 to 5."), onText: () => pieces++ });
  return pieces > 1 ? ["ok", "Text comes in pieces."] : ["absent", "The text came all at once."];
}

/** For `check --model`: a few tiny requests, and what they show. */
export async function probeModel(parts: ConnectionParts, signal: AbortSignal): Promise<Probe[]> {
  const { llm, embedding } = parts.settings;
  const dialect = new Dialect(parts, llm.model);
  const ask: Ask = (request) => dialect.ask({ ...request, signal });
  const probes: Probe[] = [];
  async function probe(name: Probe["name"], skip: string | false, attempt: () => Promise<ProbeOutcome>) {
    const [state, message] = skip
      ? (["skipped", skip] as ProbeOutcome)
      : await attempt().catch((error): ProbeOutcome => ["failed", messageOf(error)]);
    probes.push({ name, state, message });
    return state;
  }

  const failure = await ask(GREETING).then(
    () => undefined,
    (error: Error) => error,
  );
  const status = failure instanceof ModelError ? failure.refusal?.status : undefined;
  const isKeyRefused = status === 401 || status === 403;
  const fail = () => Promise.reject(failure);
  const keyIsFine = async (): Promise<ProbeOutcome> => [
    "ok",
    llm.key ? "It is accepted." : "None is set, and none is needed.",
  ];
  await probe("key", Boolean(failure && !isKeyRefused) && "No request has succeeded.", isKeyRefused ? fail : keyIsFine);
  await probe(
    "model",
    isKeyRefused && "The key is refused.",
    failure ? fail : async () => ["ok", `"${llm.model}" answers.`],
  );
  const silent = failure !== undefined && "The model does not answer.";
  const tools = await probe("tools", silent, () => tryTools(ask, parts));
  const isUnused = tools === "ok" && parts.settings.llmToolMode !== "json" && "It is not needed.";
  await probe("json", silent || isUnused, () => tryJson(ask, dialect));
  await probe("streaming", silent, () => tryStreaming(ask));
  await probe("embeddings", !embedding.model && "LLM_EMBEDDING_MODEL is not set.", async () => {
    const [vector = []] = await new Embedder(parts).embed(["ready"]);
    return ["ok", `"${embedding.model}" gives vectors of ${vector.length} numbers.`];
  });
  return probes;
}
