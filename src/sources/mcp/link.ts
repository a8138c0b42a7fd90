import { setTimeout as sleep } from "node:timers/promises";
import {
  Client,
  isSpecType,
  METHOD_NOT_FOUND,
  ProtocolError,
  SdkHttpError,
  StreamableHTTPClientTransport,
  specTypeSchemas,
  type Tool,
  type Transport,
} from "@modelcontextprotocol/client";
import type { Invocation } from "../../core/call/runner.ts";
import type { Host } from "../../kinds/kind.ts";
import { onAbort, once, within } from "../../util/async.ts";
import { isObject, type JsonObject, listOf } from "../../util/json.ts";
import { packageVersion } from "../../util/package.ts";
import { clip, messageOf } from "../../util/text.ts";
import { ChildTransport } from "./child-transport.ts";
import { CUT_OFF, httpTransport } from "./http-transport.ts";
import { type Offer, RequestFailure } from "./offer.ts";
import type { Address } from "./server-setting.ts";

/** Long enough for npx or uvx to download a server. */
const CONNECT_TIMEOUT_MS = 60_000;
const LIST_TIMEOUT_MS = 15_000;
const MAX_ITEMS = 10_000;
const MAX_PAGES = 1000;
const LISTEN_AGAIN_MS = 2000;
/** The call's own deadline ends a request. */
const NEVER_MS = 2 ** 31 - 1;
const LISTS = ["tools", "resources", "prompts"] as const;
/** Codes that only opening a connection can give. */
const NOT_CONNECTED = /REFUSED|NOTFOUND|EAI_|CONNECT_TIMEOUT|CERT/;

/** The system's code for why a request failed, if it has one. */
function codeOf(error: unknown): string | undefined {
  const { code, cause } = (error ?? {}) as { code?: unknown; cause?: unknown };
  return (cause ? codeOf(cause) : undefined) ?? /^(E[A-Z_]+|UND_\w+|\w*(CERT|SSL|TLS)\w*)$/.exec(`${code}`)?.[0];
}

/** One connection to a server, through the official client. */
export class Link {
  /** Resolves to why it ended. */
  readonly ended: Promise<string>;
  readonly #client: Client;
  readonly #transport: Transport;
  readonly #closing = new AbortController();
  #reason?: string;

  private constructor(name: string, address: Address, host: Host, mode: "auto" | "legacy") {
    const onStderr = (text: string) => host.log.debug(`MCP server "${name}": ${text.trimEnd()}`);
    this.#transport =
      "command" in address
        ? new ChildTransport(address, host.settings.env, onStderr)
        : httpTransport(address, host.network);
    this.#client = new Client(
      { name: "skill-dispatcher", version: packageVersion() },
      { versionNegotiation: { mode } },
    );
    this.ended = new Promise((resolve) => {
      this.#client.onclose = () => resolve(this.#reason ?? this.#explain("It closed the connection."));
    });
  }

  /** A program is asked in the older era first, since many exit at a first request that they do not know. */
  static async open(name: string, address: Address, host: Host, signal: AbortSignal): Promise<Link> {
    const isProgram = "command" in address;
    const [first, second] = isProgram ? (["legacy", "auto"] as const) : (["auto", "legacy"] as const);
    return new Link(name, address, host, first).#connect(signal).catch((error: Error) => {
      const wasRefused = error.cause instanceof ProtocolError || (!isProgram && !codeOf(error.cause));
      if (!wasRefused || signal.aborted) throw error;
      return new Link(name, address, host, second).#connect(signal);
    });
  }

  /** Tells whenever the server's lists may have changed. */
  follow(onChange: () => void): void {
    for (const list of LISTS) this.#client.setNotificationHandler(`notifications/${list}/list_changed`, onChange);
    const changing = LISTS.filter((list) => this.#client.getServerCapabilities()?.[list]?.listChanged);
    if (this.#client.getProtocolEra() !== "modern" || changing.length === 0) return;
    void this.#listen(Object.fromEntries(changing.map((list) => [`${list}ListChanged`, true])), onChange);
  }

  /** Only a failure to list its tools is a failure of the whole. */
  async offer(): Promise<Offer> {
    const { tools, resources, prompts, completions } = this.#client.getServerCapabilities() ?? {};
    const warnings: string[] = [];
    const sound = async (has: unknown, method: string, key: string, isSound: (item: unknown) => boolean) => {
      const items = await (has ? this.#list(method, key) : Promise.resolve([])).catch((error) => {
        if (error.code !== METHOD_NOT_FOUND) warnings.push(`Its ${method} failed: ${this.#explain(error)}`);
        return [];
      });
      if (!items.every(isSound)) warnings.push(`Some of its ${key} are malformed, and are left out.`);
      return items.filter(isSound);
    };
    const listingTools = tools ? this.#list("tools/list", "tools") : Promise.resolve([]);
    const lists = await Promise.all([
      listingTools.catch((error) => Promise.reject(new Error(this.#explain(error)))),
      sound(resources, "resources/list", "resources", isSpecType.Resource),
      sound(resources, "resources/templates/list", "resourceTemplates", isSpecType.ResourceTemplate),
      sound(prompts, "prompts/list", "prompts", isSpecType.Prompt),
    ]);
    return {
      tools: lists[0],
      resources: resources && { resources: lists[1], resourceTemplates: lists[2] },
      prompts: lists[3],
      completes: completions !== undefined,
      warnings: warnings.sort(),
    };
  }

  /** `tool` tells the client which arguments a 2026 server wants as headers too. Throws a `RequestFailure`. */
  request(method: string, params: JsonObject, call: Invocation, tool?: JsonObject): Promise<JsonObject> {
    const isPlain = tool && !call.hearsProgress && this.#client.getProtocolEra() === "legacy";
    return isPlain && this.#transport instanceof ChildTransport
      ? this.#transport.plainCalls.call(params, call.lifetime)
      : this.#requestByClient(method, params, call, tool);
  }

  async #requestByClient(method: string, params: JsonObject, call: Invocation, tool?: JsonObject): Promise<JsonObject> {
    const onprogress = ({ progress, total, message }: { progress: number; total?: number; message?: string }) =>
      call.useService("progress", { done: progress, total, message });
    const options = { signal: call.lifetime.signal, timeout: NEVER_MS, ...(call.hearsProgress && { onprogress }) };
    try {
      const answer = tool
        ? await this.#client.callTool(params as { name: string }, { ...options, toolDefinition: tool as Tool })
        : await this.#client.request({ method, params }, specTypeSchemas.Result, options);
      return answer as JsonObject;
    } catch (error) {
      throw new RequestFailure(this.#fateOf(error), this.#explain(error));
    }
  }

  /** `reason` is for a connection that is given up on. */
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

  async #connect(signal: AbortSignal): Promise<Link> {
    let unfollow = () => {};
    const stopped = new Promise((_, reject) => {
      unfollow = onAbort(signal, () => reject(signal.reason));
    });
    try {
      signal.throwIfAborted();
      const connecting = this.#client.connect(this.#transport, { timeout: NEVER_MS });
      await within(CONNECT_TIMEOUT_MS, Promise.race([connecting, stopped]), () => {
        throw new Error(`It did not answer within ${CONNECT_TIMEOUT_MS / 1000} s.`, { cause: { code: "ETIMEDOUT" } });
      });
      return this;
    } catch (error) {
      const message = this.#explain(error);
      await this.close(message);
      throw new Error(message, { cause: error });
    } finally {
      stopped.catch(() => {});
      unfollow();
    }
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

  /** Read loosely, so that one malformed item does not cost the others. */
  async #list(method: string, key: string): Promise<JsonObject[]> {
    let items: JsonObject[] = [];
    let params = {};
    for (let pages = 0; pages < MAX_PAGES && items.length <= MAX_ITEMS; pages++) {
      const request = this.#client.request({ method, params }, specTypeSchemas.Result, { timeout: LIST_TIMEOUT_MS });
      const page = (await request) as JsonObject;
      items = items.concat(listOf(page[key]).filter(isObject));
      if (!page.nextCursor && items.length <= MAX_ITEMS) return items;
      params = { cursor: page.nextCursor };
    }
    throw new Error(`It lists over ${MAX_ITEMS} ${key}, or over ${MAX_PAGES} pages of them.`);
  }

  #fateOf(error: unknown): RequestFailure["fate"] {
    if (error instanceof ProtocolError) return error.code === CUT_OFF.code ? "unknown" : "answered";
    if (error instanceof SdkHttpError) {
      const hasSession = this.#transport.sessionId !== undefined;
      // The protocol says 404 for a session that is gone, and many servers say 400.
      if (hasSession && (error.status === 404 || (error.status === 400 && /session/i.test(error.message))))
        return "session lost";
      return error.status < 500 ? "not run" : "unknown";
    }
    return NOT_CONNECTED.test(codeOf(error) ?? "") ? "not run" : "unknown";
  }

  #explain(error: unknown): string {
    if (error instanceof ProtocolError) return error.message;
    const { fault } = this.#transport as { fault?: string };
    if (fault) return fault;
    if (error instanceof SdkHttpError) {
      const advice = [401, 403].includes(error.status) ? ' Check the key in its "headers".' : "";
      return `It answered HTTP ${error.status}.${advice}`;
    }
    const isOurs = error instanceof Error && error.message.startsWith("It");
    return codeOf(error) && !isOurs ? `It cannot be reached (${codeOf(error)}).` : clip(messageOf(error), 500);
  }
}
