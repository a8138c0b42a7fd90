import type { OpenAI } from "openai";
import { DispatchError } from "../core/errors.ts";
import { cancellation } from "../core/lifetime.ts";
import type { Secrets } from "../core/secrets.ts";
import type { Usage } from "../core/types.ts";
import type { Network } from "../net/network.ts";
import type { Endpoint } from "../settings/endpoints.ts";
import type { Settings } from "../settings/settings.ts";
import { onAbort } from "../util/async.ts";
import { listOf } from "../util/json.ts";
import { withTextCalls } from "./text-calls.ts";
import { BadReply, type ModelRequest, type Reply } from "./types.ts";

const MAX_CALLS_A_REPLY = 32;

/** The one owner of the model's client and credentials. Nothing is imported until a model is asked. */
export class Model {
  /** Since the start. */
  readonly usage: Usage = { inputTokens: 0, outputTokens: 0 };
  readonly #clients = new Map<Endpoint["names"], OpenAI>();

  constructor(
    private readonly settings: Settings,
    private readonly secrets: Secrets,
    private readonly network: Network,
  ) {}

  /** Why no model can be asked, if none can. */
  get unconfigured(): DispatchError | undefined {
    return missingSettings(this.settings.llm);
  }

  /** Lets a request fail before it has stored or shown anything. */
  requireConfigured(): void {
    if (this.unconfigured) throw this.unconfigured;
  }

  async complete(request: ModelRequest): Promise<Reply> {
    const { llm, llmApi, llmExtraBody, llmEchoesReasoning, llmTextCalls } = this.settings;
    const { model = llm.model, tools = [] } = request;
    const messages = request.messages.map((message) => ({
      ...message,
      content: this.secrets.scrubResult(message.content),
      ...(!llmEchoesReasoning && { echo: undefined }),
    }));
    // Servers refuse options about tools in a request that has none.
    const { tool_choice: _, parallel_tool_calls: __, ...withoutTools } = llmExtraBody;
    const reply = await this.#ask({ ...llm, model }, request.signal, async (client, signal) => {
      const send =
        llmApi === "responses"
          ? (await import("./responses.ts")).responses
          : (await import("./chat-completions.ts")).chatCompletions;
      return send(client, { ...request, messages, model, signal }, tools.length > 0 ? llmExtraBody : withoutTools);
    });
    if (llmTextCalls && !reply.truncated) reply.message = withTextCalls(reply.message, tools);
    reply.message.calls &&= reply.message.calls.slice(0, MAX_CALLS_A_REPLY);
    this.usage.inputTokens += reply.usage.inputTokens;
    this.usage.outputTokens += reply.usage.outputTokens;
    return reply;
  }

  /** A vector for each text, in order. */
  embed(texts: string[]): Promise<number[][]> {
    const { embedding } = this.settings;
    const body = {
      model: `${embedding.model}`,
      input: texts.map(this.secrets.scrubResult),
      encoding_format: "float" as const,
    };
    return this.#ask(embedding, undefined, async (client, signal) => {
      const { data } = (await client.embeddings.create(body, { signal, maxRetries: 1 })) ?? {};
      const vectors = listOf(data)
        .toSorted((a, b) => a.index - b.index)
        .map((item) => item.embedding);
      const isVector = (vector: number[]) => Array.isArray(vector) && vector.every(Number.isFinite);
      if (vectors.length !== texts.length || !vectors.every(isVector)) throw new BadReply("no vectors");
      return vectors;
    });
  }

  /** The deadline is our own: the package's covers neither a stream's body nor its waits between retries. */
  async #ask<T>(
    endpoint: Endpoint,
    signal: AbortSignal | undefined,
    send: (client: OpenAI, signal: AbortSignal) => Promise<T>,
  ) {
    const missing = missingSettings(endpoint);
    if (missing) throw missing;
    const { createClient, explainFailure, timedOut } = await import("./client.ts");
    const { llmTimeoutMs } = this.settings;
    const client = this.#clients.get(endpoint.names) ?? createClient(endpoint, llmTimeoutMs, this.network);
    this.#clients.set(endpoint.names, client);
    const controller = new AbortController();
    const aborted = new Promise<never>((_, reject) =>
      onAbort(controller.signal, () => reject(controller.signal.reason)),
    );
    const timer = setTimeout(
      () => controller.abort(new DispatchError("LLM_ERROR", timedOut(llmTimeoutMs))),
      llmTimeoutMs,
    );
    const unfollow = onAbort(signal, () => controller.abort(cancellation(signal?.reason)));
    try {
      return await Promise.race([aborted, send(client, controller.signal)]);
    } catch (error) {
      if (controller.signal.aborted) throw controller.signal.reason;
      throw new DispatchError("LLM_ERROR", this.secrets.scrub(explainFailure(error, endpoint, this.settings)));
    } finally {
      clearTimeout(timer);
      unfollow();
    }
  }
}

function missingSettings({ names, url, model }: Endpoint): DispatchError | undefined {
  const missing = [!url && names.url, !model && names.model].filter(Boolean).join(" and ");
  const refusal = (message: string) => new DispatchError("LLM_NOT_CONFIGURED", message);
  if (missing)
    return refusal(
      `No model is set. Add ${missing} to .env, with ${names.key} if the endpoint needs a key, and restart.`,
    );
  const isUrl = /^https?:\/\//.test(`${url}`) && URL.canParse(`${url}`);
  return isUrl ? undefined : refusal(`${names.url} is not a URL. Write it as in https://api.example.com/v1.`);
}
