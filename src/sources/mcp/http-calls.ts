// Carries plain calls over Streamable HTTP. The official transport's `fetch` and web streams cost several times the call.
import { StringDecoder } from "node:string_decoder";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type JSONRPCMessage,
  SdkErrorCode,
  SdkHttpError,
  type StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { createParser } from "eventsource-parser";
import { cancellation, Lifetime } from "../../core/call/lifetime.ts";
import type { HttpResponse, Network, ResponseHead } from "../../net/network.ts";
import { compressionOf } from "../../net/response-stream.ts";
import { isObject, type Json, type JsonObject, parseReply } from "../../util/json.ts";
import { decodeUtf8 } from "../../util/text.ts";
import { CONNECTION_LOST } from "./failures.ts";
import type { McpRequest } from "./request.ts";
import type { Endpoint } from "./server-setting.ts";
import { MAX_MESSAGE_LENGTH, OutputThrottle, outgoing, TOO_LONG } from "./wire.ts";

const MAX_REDIRECTS = 5;
const RESUME_MS = 1000;
const MIN_RESUME_MS = 100;
/** In a row, with no new event. */
const MAX_FAILED_RESUMES = 2;
/** How long a stream may stay open after its answer. Cutting it costs its connection. */
const LINGER_MS = 1000;
/** A character takes up to three bytes. */
const MAX_BODY_BYTES = 3 * MAX_MESSAGE_LENGTH;

const isOk = ({ status }: ResponseHead) => status >= 200 && status < 300;
const isEventStream = (head: ResponseHead) =>
  isOk(head) && /^text\/event-stream/i.test(head.headers["content-type"] ?? "");

/** All that comes back for one call, on its first stream and on those that resume it. */
class Replies {
  readonly lifetime: Lifetime;
  isAnswered = false;
  lastEventId?: string;
  resumeMs = RESUME_MS;
  #lingering?: NodeJS.Timeout;

  constructor(
    private readonly id: Json | undefined,
    request: McpRequest,
    private readonly onMessage: (message: JSONRPCMessage) => void,
  ) {
    this.lifetime = new Lifetime(request.lifetime);
    this.lifetime.followCaller();
  }

  receive(text: string): void {
    if (text.length > MAX_MESSAGE_LENGTH) throw new Error(TOO_LONG);
    const parsed = parseReply(text);
    for (const message of Array.isArray(parsed) ? parsed : [parsed]) {
      if (!isObject(message) || message.jsonrpc !== "2.0") continue;
      if (message.method === undefined && message.id !== this.id) continue;
      this.isAnswered ||= message.method === undefined;
      this.onMessage(message as JSONRPCMessage);
    }
  }

  /** Reads one stream. For each chunk it gives how long to stop reading. */
  reader(): (chunk: Buffer) => number {
    const decoder = new StringDecoder();
    const throttle = new OutputThrottle();
    let unparsed = 0;
    const parser = createParser({
      onRetry: (ms) => (this.resumeMs = Math.max(ms, MIN_RESUME_MS)),
      onComment: () => throttle.record(0),
      onEvent: ({ id, event = "message", data }) => {
        unparsed = 0;
        throttle.record(0);
        if (id) this.lastEventId = id;
        if (data && event === "message") this.receive(data);
      },
    });
    return (chunk) => {
      const text = decoder.write(chunk);
      unparsed += text.length;
      parser.feed(text);
      if (unparsed > MAX_MESSAGE_LENGTH) throw new Error(TOO_LONG);
      if (this.isAnswered) this.#lingering ??= setTimeout(() => this.lifetime.abort(cancellation()), LINGER_MS);
      return throttle.pauseMs();
    };
  }

  end(): void {
    clearTimeout(this.#lingering);
    this.lifetime.end();
  }
}

export class HttpCalls {
  readonly #url: URL;
  readonly #headers: Record<string, string>;

  /** The transport has been connected. `onMessage` gets each message with the request on whose stream it came. */
  constructor(
    { url, headers }: Endpoint,
    { sessionId, protocolVersion }: StreamableHTTPClientTransport,
    private readonly isModern: boolean,
    private readonly network: Network,
    private readonly onMessage: (message: JSONRPCMessage, request: McpRequest) => void,
  ) {
    const all = new Headers(headers);
    all.set("accept-encoding", "identity");
    all.set("content-type", "application/json");
    all.set("accept", "application/json, text/event-stream");
    // Some firewalls refuse a request that has none.
    if (!all.has("user-agent")) all.set("user-agent", "skill-dispatcher");
    if (sessionId) all.set("mcp-session-id", sessionId);
    if (protocolVersion) all.set("mcp-protocol-version", protocolVersion);
    if (isModern) all.set("mcp-method", "tools/call");
    this.#url = new URL(url);
    this.#headers = Object.fromEntries(all);
  }

  /** Rejects if the call gets no answer. */
  readonly send = async (message: JsonObject, request: McpRequest): Promise<void> => {
    const replies = new Replies(message.id, request, (each) => this.onMessage(each, request));
    const headers = Object.assign({}, this.#headers);
    if (this.isModern) headers["mcp-name"] = request.tool?.name as string;
    try {
      const response = await this.#fetch("POST", headers, replies, outgoing(JSON.stringify(message))).catch((error) =>
        replies.lastEventId === undefined ? Promise.reject(error) : undefined,
      );
      if (response && !isEventStream(response)) this.#readWhole(response, replies);
      // With 202 the answer may come on the session's own stream.
      if (!replies.isAnswered && response?.status !== 202) await this.#resume(replies);
    } finally {
      replies.end();
    }
  };

  async #fetch(method: string, headers: Record<string, string>, replies: Replies, body?: string) {
    const readerFor = (head: ResponseHead) =>
      isEventStream(head) && !compressionOf(head.headers) ? replies.reader() : undefined;
    for (let url = this.#url, redirects = 0; ; redirects++) {
      const request = { method, url, headers, body, readerFor };
      const response = await this.network.send(request, MAX_BODY_BYTES, replies.lifetime);
      // One that was compressed all the same is read when it has ended.
      if (response.bytes.length > 0 && isEventStream(response)) replies.reader()(response.bytes);
      const { location } = response.headers;
      const target = location && [307, 308].includes(response.status) && URL.parse(location, url.href);
      if (!target || target.origin !== url.origin || redirects === MAX_REDIRECTS) return response;
      url = target;
    }
  }

  #readWhole(response: HttpResponse, replies: Replies): void {
    const { status } = response;
    const text = decodeUtf8(response.bytes);
    // A 2026 server sends some of its JSON-RPC errors with 400.
    if (isOk(response) || (this.isModern && status === 400 && text.includes('"error"'))) replies.receive(text);
    if (!isOk(response) && !replies.isAnswered)
      throw new SdkHttpError(SdkErrorCode.ClientHttpNotImplemented, text, { status });
  }

  /** A server that numbers its events may end a stream early, and sends the rest to a client that asks for it. */
  async #resume(replies: Replies): Promise<void> {
    for (let failures = 0; !replies.isAnswered; ) {
      const { lastEventId, resumeMs, lifetime } = replies;
      if (lastEventId === undefined || failures === MAX_FAILED_RESUMES) throw new Error(CONNECTION_LOST.message);
      await sleep(resumeMs, undefined, { signal: lifetime.signal });
      const { "content-type": _, "mcp-method": __, ...headers } = this.#headers;
      const resuming = this.#fetch("GET", { ...headers, "last-event-id": lastEventId }, replies);
      await resuming.catch(() => {});
      failures = replies.lastEventId === lastEventId ? failures + 1 : 0;
    }
  }
}
