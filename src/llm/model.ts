import type { DispatchError } from "../core/call/errors.ts";
import { type Span, traced } from "../core/call/tracing.ts";
import type { Log, TokenSpend } from "../core/values/types.ts";
import { Listeners } from "../util/listeners.ts";
import { type ConnectionParts, missingSettings } from "./connection.ts";
import { Dialect } from "./dialect.ts";
import { Embedder } from "./embedder.ts";
import { replyByJson } from "./json-mode.ts";
import { modelSpan } from "./model-span.ts";
import { withTextCalls } from "./text-calls.ts";
import { ToolSupport } from "./tool-support.ts";
import type { Ask, ModelRequest, Reply } from "./types.ts";

const MAX_CALLS_PER_REPLY = 32;

/** The single entry point to the model. The client package is imported on first use. */
export class Model {
  /** Emits each reply's token usage. */
  readonly spent = new Listeners<TokenSpend>();
  readonly embedder: Embedder;
  /** What has been learned of each model since the start. */
  readonly #known = new Map<string | undefined, { dialect: Dialect; tools: ToolSupport }>();

  constructor(private readonly parts: ConnectionParts & { log: Log }) {
    this.embedder = new Embedder(parts);
  }

  /** Why no model can be asked, if none can. */
  get unconfigured(): DispatchError | undefined {
    return missingSettings(this.parts.settings.llm);
  }

  /** Lets a request fail before it has stored or shown anything. */
  requireConfigured(): void {
    if (this.unconfigured) throw this.unconfigured;
  }

  async complete(request: ModelRequest): Promise<Reply> {
    const { llm, llmToolMode } = this.parts.settings;
    const { model = llm.model } = request;
    const { dialect, tools } = this.#knownOf(model);
    const ask: Ask = (each) => this.#ask(dialect, { ...each, model });
    if (llmToolMode === "json" || tools.isAbsent) return replyByJson(ask, request);
    if (llmToolMode === "native" || !request.tools?.length) return ask(request);
    return (await tools.attempt(ask, request)) ?? replyByJson(ask, request);
  }

  #knownOf(model: string | undefined) {
    const warn = (reason: string) =>
      this.parts.log.warn(
        `The model "${model}" takes no tools, so it will pick skills in JSON. Set LLM_TOOL_MODE=json to begin that way. ${reason}`,
      );
    const known = this.#known.get(model) ?? { dialect: new Dialect(this.parts, model), tools: new ToolSupport(warn) };
    this.#known.set(model, known);
    return known;
  }

  async #ask(dialect: Dialect, request: ModelRequest): Promise<Reply> {
    const { settings, secrets } = this.parts;
    const messages = request.messages.map((message) => ({
      ...message,
      content: secrets.scrubResult(message.content),
      ...(!settings.llmEchoesReasoning && { echo: undefined }),
    }));
    const ask = async (span?: Span) => {
      const reply = await dialect.ask({ ...request, messages });
      const { inputTokens, outputTokens } = reply.usage;
      span?.add({ "gen_ai.usage.input_tokens": inputTokens, "gen_ai.usage.output_tokens": outputTokens });
      return reply;
    };
    const reply = await traced(request.origin, () => modelSpan("chat", request.model), ask);
    if (settings.llmTextCalls && !reply.cutBy) reply.message = withTextCalls(reply.message, request.tools ?? []);
    if ((reply.message.calls?.length ?? 0) > MAX_CALLS_PER_REPLY) reply.cutBy = "incomplete";
    reply.message.calls &&= reply.message.calls.slice(0, MAX_CALLS_PER_REPLY);
    const { caller, agent } = request.origin;
    this.spent.emit({ caller: caller.name, agent, model: `${request.model}`, ...reply.usage });
    return reply;
  }
}
