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

export interface HttpRequest {
  method: string;
  url: URL;
  headers?: Record<string, string>;
  body?: string | Buffer;
}

export interface HttpResponse {
  status: number;
  headers: Record<string, string>;
  bytes: Buffer;
}

/** The request ended without a complete response. */
export class NetworkError extends Error {
  constructor(
    readonly code: string,
    /** The request cannot have arrived. */
    readonly isUnsent = false,
  ) {
    super(code);
  }
}

export const TOO_LARGE = "a reply that is too large";

const undici = once(() => require("undici") as typeof Undici);
/** Every request has a deadline of its own, and undici's five minutes would cut a longer one short. */
const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };

function failureOf(error: Error & { code?: string }, isUnsent: boolean): NetworkError {
  if (error instanceof NetworkError) return error;
  const tunnel = /^Proxy response \((\d+)\)/.exec(error.message);
  return new NetworkError(tunnel ? `PROXY_HTTP_${tunnel[1]}` : (error.code ?? "no valid reply"), isUnsent);
}

function joinRepeats(headers: Record<string, string | string[] | undefined>): Record<string, string> {
  for (const name in headers) if (Array.isArray(headers[name])) headers[name] = headers[name].join(", ");
  return headers as Record<string, string>;
}

function decompressed(reply: HttpResponse, maxOutputLength: number): Awaitable<HttpResponse> {
  const encoding = reply.headers["content-encoding"]?.toLowerCase() ?? "";
  if (reply.bytes.length === 0 || !/^((x-)?gzip|deflate|br)$/.test(encoding)) return reply;
  const decompress = encoding === "br" ? promisify(brotliDecompress) : promisify(unzip);
  return decompress(reply.bytes, { maxOutputLength }).then(
    (bytes) => ({ ...reply, bytes }),
    ({ code }) => Promise.reject(new NetworkError(code === "ERR_BUFFER_TOO_LARGE" ? TOO_LARGE : code)),
  );
}

/** Sends all of the service's HTTP requests, with keep-alive connections and proxy support. */
export class Network {
  readonly #direct = once(() => new (undici().Agent)(NO_TIMEOUTS));
  readonly #proxied = once(() => this.#openProxy());

  constructor(private readonly env: Env) {}

  /** Follows no redirect. Rejects with a `NetworkError`, or with the reason for which `lifetime` was aborted. */
  send({ method, url, headers, body }: HttpRequest, maxBytes: number, lifetime: Lifetime): Promise<HttpResponse> {
    return new Promise((resolve, reject) => {
      if (lifetime.abortReason) throw lifetime.abortReason;
      const chunks: Buffer[] = [];
      let [size, status, replyHeaders] = [0, 0, {}];
      let started: Undici.Dispatcher.DispatchController | undefined;
      const unsubscribe = lifetime.whenAborted((reason) => {
        reject(reason);
        started?.abort(reason);
      });
      // Callbacks, since a stream and an AbortSignal for each request would cost more than the request.
      this.#dispatcherFor(url).dispatch(
        { origin: url.origin, path: url.pathname + url.search, method, headers, body },
        {
          onRequestStart(controller) {
            started = controller;
            if (lifetime.abortReason) controller.abort(lifetime.abortReason);
          },
          onResponseStart(_, statusCode, received) {
            [status, replyHeaders] = [statusCode, joinRepeats(received)];
          },
          onResponseData(controller, chunk) {
            size += chunk.length;
            if (size > maxBytes) controller.abort(new NetworkError(TOO_LARGE));
            else chunks.push(chunk);
          },
          onResponseEnd() {
            unsubscribe();
            resolve(decompressed({ status, headers: replyHeaders, bytes: Buffer.concat(chunks, size) }, maxBytes));
          },
          onResponseError(_, error) {
            unsubscribe();
            reject(failureOf(error, started === undefined));
          },
        },
      );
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
