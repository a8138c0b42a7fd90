import type { Readable } from "node:stream";
import { promisify } from "node:util";
import { brotliDecompress, unzip } from "node:zlib";
import type * as Undici from "undici";
import { DispatchError } from "../core/call/errors.ts";
import { Lifetime } from "../core/call/lifetime.ts";
import type { Env } from "../settings/env.ts";
import type { Awaitable } from "../util/async.ts";
import { once } from "../util/async.ts";
import { isLoopback } from "../util/loopback.ts";
import { require } from "../util/package.ts";
import { messageOf } from "../util/text.ts";
import { NetworkError } from "./network-error.ts";
import { compressionOf, decompressing, incomingBody } from "./response-stream.ts";

/** A body that is read as it is sent, and anew for each try. */
export interface StreamedBody {
  length: number;
  open(): Readable;
  /** The part of it that is text, for checks and mocks. */
  toString(): string;
}

export interface HttpRequest {
  method: string;
  url: URL;
  headers?: Record<string, string>;
  body?: string | Buffer | StreamedBody;
  /** For a request that has no deadline: how long its peer may be silent. */
  idleMs?: number;
  /** May give a function that takes the body as it comes, with no limit, and returns how many ms to pause for. */
  readerFor?(head: ResponseHead): ((chunk: Buffer) => number) | undefined;
}

export interface ResponseHead {
  status: number;
  headers: Record<string, string>;
}

export interface HttpResponse extends ResponseHead {
  bytes: Buffer;
  /** In place of `bytes`, where that was asked for. It has to be read or destroyed. */
  stream?: Readable;
}

export const TOO_LARGE = "a reply that is too large";

const undici = once(() => require("undici") as typeof Undici);
/** Every request has a deadline of its own, and undici's five minutes would cut a longer one short. */
const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };

function failureOf(error: Error & { code?: string }, isUnsent: boolean): Error {
  if (error instanceof NetworkError || error instanceof DispatchError) return error;
  const tunnel = /^Proxy response \((\d+)\)/.exec(error.message);
  return new NetworkError(tunnel ? `PROXY_HTTP_${tunnel[1]}` : (error.code ?? "no valid reply"), isUnsent);
}

function joinRepeats(headers: Record<string, string | string[] | undefined>): Record<string, string> {
  for (const name in headers) if (Array.isArray(headers[name])) headers[name] = headers[name].join(", ");
  return headers as Record<string, string>;
}

function decompressed(reply: HttpResponse, maxOutputLength: number): Awaitable<HttpResponse> {
  const compression = compressionOf(reply.headers);
  if (reply.bytes.length === 0 || !compression) return reply;
  const decompress = compression === "brotli" ? promisify(brotliDecompress) : promisify(unzip);
  return decompress(reply.bytes, { maxOutputLength }).then(
    (bytes) => ({ ...reply, bytes }),
    ({ code }) => Promise.reject(new NetworkError(code === "ERR_BUFFER_TOO_LARGE" ? TOO_LARGE : code)),
  );
}

function readChunk(read: (chunk: Buffer) => number, chunk: Buffer, controller: Undici.Dispatcher.DispatchController) {
  try {
    const pauseMs = read(chunk);
    if (pauseMs === 0) return;
    controller.pause();
    setTimeout(() => controller.resume(), pauseMs).unref();
  } catch (error) {
    controller.abort(new NetworkError(messageOf(error)));
  }
}

/** One literal, since spreading its parts together slows every request. */
function dispatchOptions({ method, url, headers, body, idleMs }: HttpRequest): Undici.Dispatcher.DispatchOptions {
  const isStreamed = typeof body === "object" && !Buffer.isBuffer(body);
  return {
    origin: url.origin,
    path: url.pathname + url.search,
    method,
    headers: isStreamed ? { ...headers, "content-length": `${body.length}` } : headers,
    body: isStreamed ? body.open() : body,
    headersTimeout: idleMs,
    bodyTimeout: idleMs,
  };
}

/** Sends all of the service's HTTP requests, with keep-alive connections and proxy support. */
export class Network {
  readonly #direct = once(() => new (undici().Agent)(NO_TIMEOUTS));
  readonly #proxied = once(() => this.#openProxy());

  constructor(private readonly env: Env) {}

  /**
   * Follows no redirect. Rejects with a `NetworkError`, or with the reason for which `lifetime` was aborted. A response
   * that `isStreamed` is given as soon as its head has come, and has no limit.
   */
  send(
    request: HttpRequest,
    maxBytes: number,
    lifetime: Lifetime,
    isStreamed?: (head: ResponseHead) => boolean,
  ): Promise<HttpResponse> {
    return new Promise((resolve, reject) => {
      if (lifetime.abortReason) throw lifetime.abortReason;
      const chunks: Buffer[] = [];
      let [size, status, replyHeaders] = [0, 0, {}];
      let started: Undici.Dispatcher.DispatchController | undefined;
      let body: Readable | undefined;
      let read: ((chunk: Buffer) => number) | undefined;
      const unsubscribe = lifetime.whenAborted((reason) => {
        reject(reason);
        started?.abort(reason);
      });
      // Callbacks, since a stream and an AbortSignal for each request would cost more than the request.
      this.#dispatcherFor(request.url).dispatch(dispatchOptions(request), {
        onRequestStart(controller) {
          started = controller;
          if (lifetime.abortReason) controller.abort(lifetime.abortReason);
        },
        onResponseStart(controller, statusCode, received) {
          [status, replyHeaders] = [statusCode, joinRepeats(received)];
          const head = { status, headers: replyHeaders };
          read = request.readerFor?.(head);
          if (!isStreamed?.(head)) return;
          body = incomingBody(controller);
          resolve({ ...head, bytes: Buffer.alloc(0), stream: decompressing(body, head.headers) });
        },
        onResponseData(controller, chunk) {
          if (read) return readChunk(read, chunk, controller);
          if (body) return void (body.push(chunk) || controller.pause());
          size += chunk.length;
          if (size > maxBytes) controller.abort(new NetworkError(TOO_LARGE));
          else chunks.push(chunk);
        },
        onResponseEnd() {
          unsubscribe();
          if (body) return void body.push(null);
          resolve(decompressed({ status, headers: replyHeaders, bytes: Buffer.concat(chunks, size) }, maxBytes));
        },
        onResponseError(_, error) {
          unsubscribe();
          const failure = failureOf(error, started === undefined);
          if (body) body.destroy(failure);
          else reject(failure);
        },
      });
    });
  }

  /** For a request that belongs to no call. */
  async sendWithin(
    timeoutMs: number,
    request: HttpRequest,
    maxBytes: number,
    within?: Lifetime,
  ): Promise<HttpResponse> {
    const lifetime = new Lifetime(within);
    lifetime.followCaller();
    const timer = setTimeout(
      () => lifetime.abort(new DispatchError("TIMEOUT", `no answer within ${timeoutMs / 1000} s`)),
      timeoutMs,
    );
    return this.send(request, maxBytes, lifetime).finally(() => {
      clearTimeout(timer);
      lifetime.end();
    });
  }

  /** For a package that wants `fetch`, or a request that should follow redirects. */
  readonly fetch = (url: string | URL, init?: object): Promise<Response> =>
    undici().fetch(url, { ...init, dispatcher: this.#dispatcherFor(new URL(url)) }) as unknown as Promise<Response>;

  async close(): Promise<void> {
    await Promise.allSettled([this.#direct.value?.destroy(), this.#proxied.value?.destroy()]);
  }

  #dispatcherFor({ hostname }: URL): Undici.Dispatcher {
    return isLoopback(hostname) ? this.#direct() : this.#proxied();
  }

  #openProxy(): Undici.Dispatcher {
    const read = (name: string) => (this.env[name.toLowerCase()] || this.env[name] || "").trim();
    // As in curl, a proxy URL needs no scheme.
    const urlIn = (name: string) => read(name).replace(/^(?!\w+:\/\/|$)/, "http://");
    const [httpProxy, httpsProxy] = [urlIn("HTTP_PROXY"), urlIn("HTTPS_PROXY")];
    if (!httpProxy && !httpsProxy) return this.#direct();
    const options = { ...NO_TIMEOUTS, httpProxy, httpsProxy, noProxy: read("NO_PROXY"), proxyTunnel: false };
    return new (undici().EnvHttpProxyAgent)(options);
  }
}
