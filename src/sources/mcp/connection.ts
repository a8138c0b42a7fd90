import { setTimeout as sleep } from "node:timers/promises";
import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  Client,
  type ElicitResult,
  type JSONRPCMessage,
  PROTOCOL_VERSION_META_KEY,
  ProtocolError,
  StreamableHTTPClientTransport,
  specTypeSchemas,
  type Tool,
  type Transport,
} from "@modelcontextprotocol/client";
import { DispatchError } from "../../core/call/errors.ts";
import type { Host } from "../../kinds/kind.ts";
import { onAbort, once, within } from "../../util/async.ts";
import type { JsonObject } from "../../util/json.ts";
import { packageVersion } from "../../util/package.ts";
import { accountErrorIn, type Bearer } from "./bearer.ts";
import { ChildTransport } from "./child-transport.ts";
import { codeOf, explain, outcomeOf, statusOf } from "./failures.ts";
import { HttpCalls } from "./http-calls.ts";
import { httpTransport } from "./http-transport.ts";
import { LIST_TIMEOUT_MS, readLists } from "./list-reader.ts";
import { PlainCalls, type Send, sendBy } from "./plain-calls.ts";
import { QuestionRouter } from "./question-router.ts";
import { type McpRequest, RequestFailure } from "./request.ts";
import type { ServerLists } from "./server-lists.ts";
import type { Address } from "./server-setting.ts";

/** Long enough for npx or uvx to download a server. */
const CONNECT_TIMEOUT_MS = 60_000;
const LISTEN_AGAIN_MS = 2000;
/** The call's own deadline ends a request. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;
const LISTS = ["tools", "resources", "prompts"] as const;
/** How a server of the older HTTP transport refuses a POST to the address of its stream. */
const SSE_STATUSES = [400, 404, 405];

const clientInfo = () => ({ name: "skill-dispatcher", version: packageVersion() });
const capabilitiesFor = ({ mayAsk }: Address): JsonObject => (mayAsk ? { elicitation: { form: {} } } : {});

/** One connection to a server, through the official client. */
export class McpConnection {
  /** Resolves to why it ended. */
  readonly ended: Promise<string>;
  readonly #client: Client;
  readonly #transport: Transport;
  readonly #closing = new AbortController();
  /** By the id of a question that has just come, the request on whose stream it came. */
  readonly #askers = new Map<unknown, McpRequest>();
  #plainCalls?: PlainCalls;
  /** Only for a 2025 server, since a later one asks in its result. */
  #questions?: QuestionRouter;
  #reason?: string;

  private constructor(
    name: string,
    private readonly address: Address,
    private readonly host: Host,
    mode: "auto" | "legacy",
    private readonly bearer?: Bearer,
  ) {
    const onStderr = (text: string) => host.log.debug(`MCP server "${name}": ${text.trimEnd()}`);
    this.#transport =
      "command" in address
        ? new ChildTransport(address, host.settings.env, onStderr)
        : httpTransport(address, host.network, bearer);
    this.#client = new Client(clientInfo(), { versionNegotiation: { mode }, capabilities: capabilitiesFor(address) });
    this.ended = new Promise((resolve) => {
      this.#client.onclose = () => {
        const reason = this.#reason ?? this.#explain("It closed the connection.");
        this.#plainCalls?.failAll(reason);
        resolve(reason);
      };
    });
  }

  /** A stdio server is tried with the legacy protocol first, since many exit on an unknown first request. */
  static async open(
    name: string,
    address: Address,
    host: Host,
    signal: AbortSignal,
    bearer?: Bearer,
  ): Promise<McpConnection> {
    const connect = (mode: "auto" | "legacy", to = address) =>
      new McpConnection(name, to, host, mode, bearer).#connect(signal);
    const isStdio = "command" in address;
    const { revision = isStdio ? 2025 : 2026 } = address;
    const [first, second] = revision === 2025 ? (["legacy", "auto"] as const) : (["auto", "legacy"] as const);
    return connect(first)
      .catch((error: Error) => {
        const wasRefused = error.cause instanceof ProtocolError || (!isStdio && !codeOf(error.cause));
        if (!wasRefused || signal.aborted || accountErrorIn(error)) throw error;
        return connect(second);
      })
      .catch((error: Error) => {
        if (isStdio || address.transport || !SSE_STATUSES.includes(statusOf(error.cause) ?? 0)) throw error;
        return connect("legacy", { ...address, transport: "sse" }).catch((ofSse: Error) => {
          throw [401, 403].includes(statusOf(ofSse.cause) ?? 0) || accountErrorIn(ofSse) ? ofSse : error;
        });
      });
  }

  /** Calls `onChange` whenever the server's lists may have changed. */
  onListChanged(onChange: () => void): void {
    for (const list of LISTS) this.#client.setNotificationHandler(`notifications/${list}/list_changed`, onChange);
    const changing = LISTS.filter((list) => this.#client.getServerCapabilities()?.[list]?.listChanged);
    if (this.#client.getProtocolEra() !== "modern" || changing.length === 0) return;
    void this.#listen(Object.fromEntries(changing.map((list) => [`${list}ListChanged`, true])), onChange);
  }

  fetchLists(): Promise<ServerLists> {
    return readLists(this.#client, (error) => this.#explain(error));
  }

  /** `params` are the request's, perhaps with more. Throws a `RequestFailure`. */
  request(request: McpRequest, params: JsonObject): Promise<JsonObject> {
    const { tool } = request;
    const isPlain = tool && (tool.isPlain || this.#questions || !this.#transport.hasPerRequestStream);
    const send = () =>
      (isPlain && this.#plainCalls ? this.#plainCalls.call(request, params) : this.#byClient(request, params)).catch(
        (error) => {
          if (error instanceof RequestFailure) throw error;
          throw new RequestFailure(outcomeOf(error, Boolean(this.#transport.sessionId)), this.#explain(error), error);
        },
      );
    return this.#questions ? this.#questions.track(request, send) : send();
  }

  /** `reason` is given when the connection is dropped because of a failure. */
  close(reason?: string): Promise<void> {
    this.#reason ??= reason;
    return this.#close();
  }

  readonly #close = once(async () => {
    this.#closing.abort();
    if (this.#transport instanceof StreamableHTTPClientTransport && !this.#reason)
      await within(500, this.#transport.terminateSession()).catch(() => {});
    await this.#transport.close().catch(() => {});
  });

  #byClient({ method, lifetime, tool, onProgress }: McpRequest, params: JsonObject): Promise<JsonObject> {
    const onprogress = ({ progress, total, message }: { progress: number; total?: number; message?: string }) =>
      onProgress?.({ done: progress, total, message });
    const options = { signal: lifetime.signal, timeout: NO_TIMEOUT_MS, ...(onProgress && { onprogress }) };
    if (!tool) return this.#client.request({ method, params }, specTypeSchemas.Result, options) as Promise<JsonObject>;
    const toolDefinition = { name: tool.name, inputSchema: tool.inputSchema } as Tool;
    const calling = this.#client.callTool(params as { name: string }, {
      ...options,
      toolDefinition,
      allowInputRequired: true,
    });
    return calling as Promise<JsonObject>;
  }

  async #connect(signal: AbortSignal): Promise<McpConnection> {
    let unsubscribe = () => {};
    const stopped = new Promise((_, reject) => {
      unsubscribe = onAbort(signal, () => reject(signal.reason));
    });
    try {
      signal.throwIfAborted();
      const connecting = this.#client.connect(this.#transport, { timeout: NO_TIMEOUT_MS });
      await within(CONNECT_TIMEOUT_MS, Promise.race([connecting, stopped]), () => {
        throw new Error(`It did not answer within ${CONNECT_TIMEOUT_MS / 1000} s.`, { cause: { code: "ETIMEDOUT" } });
      });
      this.#openPlainCalls();
      return this;
    } catch (error) {
      const message = this.#explain(error);
      await this.close(message);
      throw new Error(message, { cause: error });
    } finally {
      stopped.catch(() => {});
      unsubscribe();
    }
  }

  #openPlainCalls(): void {
    const transport = this.#transport;
    const isModern = this.#client.getProtocolEra() === "modern";
    const envelope = {
      [PROTOCOL_VERSION_META_KEY]: this.#client.getNegotiatedProtocolVersion() as string,
      [CLIENT_INFO_META_KEY]: clientInfo(),
      [CLIENT_CAPABILITIES_META_KEY]: capabilitiesFor(this.address),
    };
    const post = this.#httpSender(isModern);
    const plainCalls = new PlainCalls(transport, post ?? sendBy(transport), isModern ? envelope : undefined);
    const toClient = transport.onmessage;
    transport.onmessage = (message, extra) => plainCalls.handle(message) || toClient?.(message, extra);
    this.#plainCalls = plainCalls;
    if (!isModern) this.#routeQuestions(new QuestionRouter(post !== undefined));
  }

  /** An account's requests stay with the official transport, whose `fetch` renews and redacts its token. */
  #httpSender(isModern: boolean): Send | undefined {
    const { address, bearer, host } = this;
    const transport = this.#transport;
    if (bearer || !("url" in address) || !(transport instanceof StreamableHTTPClientTransport)) return undefined;
    const onMessage = (message: JSONRPCMessage, request: McpRequest) => {
      if ("id" in message && "method" in message) {
        this.#askers.set(message.id, request);
        setImmediate(() => this.#askers.delete(message.id));
      }
      transport.onmessage?.(message);
    };
    return new HttpCalls(address, transport, isModern, host.network, onMessage).send;
  }

  #routeQuestions(questions: QuestionRouter): void {
    this.#questions = questions;
    if (!this.address.mayAsk) return;
    const answered = new Map<unknown, McpRequest>();
    this.#client.setRequestHandler("elicitation/create", async ({ params }, { mcpReq: { id, signal } }) => {
      const form = { message: params.message, schema: (params as JsonObject).requestedSchema as JsonObject };
      const [result, asker] = await questions.route(form, signal, this.#askers.get(id));
      answered.set(id, asker);
      setImmediate(() => answered.delete(id));
      return result as ElicitResult;
    });
    // The client only logs an answer that it cannot send, and the call would wait for its deadline.
    const send = this.#transport.send.bind(this.#transport);
    this.#transport.send = (message, options) => {
      const asker = "method" in message ? undefined : answered.get(message.id);
      const sending = send(message, options);
      if (asker)
        sending.catch(() => asker.lifetime.abort(new DispatchError("INTERRUPTED", "The answer could not be sent.")));
      return sending;
    };
  }

  async #listen(filter: object, onChange: () => void): Promise<void> {
    const { signal } = this.#closing;
    for (let isFirst = true; !signal.aborted; isFirst = false) {
      const subscription = await this.#client.listen(filter, { timeout: LIST_TIMEOUT_MS }).catch(() => undefined);
      // A change may have come while nobody listened.
      if (subscription || !isFirst) onChange();
      if (!subscription) return;
      await subscription.closed;
      await sleep(LISTEN_AGAIN_MS, undefined, { ref: false });
    }
  }

  #explain(error: unknown): string {
    return explain(error, (this.#transport as { failure?: string }).failure);
  }
}
