import type { JsonObject } from "../util/json.ts";
import { type ConnectionParts, withClient } from "./connection.ts";
import { mayRefuseFormat, type Quirk, quirksIn } from "./refusals.ts";
import { shortId } from "./replies.ts";
import type { Message, ModelRequest, Reply } from "./types.ts";

/** More than one, since a single refusal may be due to one unusual schema. */
const MAX_FORMAT_REFUSALS = 2;

function withShortIds(message: Message): Message {
  if (message.role === "tool") return { ...message, callId: shortId(message.callId) };
  if (message.role !== "assistant") return message;
  return { ...message, calls: message.calls?.map((call) => ({ ...call, id: shortId(call.id) })) };
}

/** Sends requests to one model, and learns from its endpoint's refusals what to leave out of them. */
export class Dialect {
  readonly #quirks = new Set<Quirk>();
  /** Consecutive refusals of a response format. */
  #formatRefusals = 0;

  constructor(
    private readonly parts: ConnectionParts,
    private readonly model: string | undefined,
  ) {}

  /** False if the latest schema was not sent, or was refused. */
  get supportsFormats(): boolean {
    return this.#formatRefusals === 0;
  }

  async ask(request: ModelRequest): Promise<Reply> {
    const format = this.#formatRefusals < MAX_FORMAT_REFUSALS ? request.format : undefined;
    const known = new Set(this.#quirks);
    try {
      const reply = await this.#send({ ...request, format });
      if (format) this.#formatRefusals = 0;
      return reply;
    } catch (error) {
      const quirk = quirksIn(error).find((each) => !known.has(each) && this.#couldHelp(each, request));
      if (quirk) {
        this.#quirks.add(quirk);
        return this.ask(request);
      }
      if (!format || !mayRefuseFormat(error)) throw error;
      const reply = await this.ask({ ...request, format: undefined });
      if (!request.isClientFormat) this.#formatRefusals++;
      return reply;
    }
  }

  #couldHelp(quirk: Quirk, { isDeterministic = false, messages }: ModelRequest): boolean {
    if (quirk === "noEncryptedReasoning") return this.parts.settings.llmApi === "responses";
    return quirk === "noTemperature" ? isDeterministic : messages.some(({ role }) => role === "tool");
  }

  #send(request: ModelRequest): Promise<Reply> {
    const { llm, llmApi, llmExtraBody } = this.parts.settings;
    const { model } = this;
    const has = (quirk: Quirk) => this.#quirks.has(quirk);
    const messages = has("shortCallIds") ? request.messages.map(withShortIds) : request.messages;
    const options =
      request.isDeterministic && !has("noTemperature") ? { temperature: 0, ...request.options } : request.options;
    // Servers refuse options about tools in a request that has none.
    const { tool_choice: _, parallel_tool_calls: __, ...withoutTools } = llmExtraBody;
    const extraBody = {
      ...(has("noEncryptedReasoning") && { include: undefined }),
      ...(request.tools?.length ? llmExtraBody : withoutTools),
    } as JsonObject;
    return withClient(this.parts, { ...llm, model }, request, async (client, signal) => {
      const send =
        llmApi === "responses"
          ? (await import("./responses.ts")).responses
          : (await import("./chat-completions.ts")).chatCompletions;
      return send(client, { ...request, messages, options, model, signal }, extraBody);
    });
  }
}
