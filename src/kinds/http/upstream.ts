import { setTimeout as sleep } from "node:timers/promises";
import { SkillError } from "../../core/errors.ts";
import type { Invocation } from "../../core/runner.ts";
import { type Span, type SpanFacts, traced } from "../../core/tracing.ts";
import type { Incoming, Outgoing } from "../../net/network.ts";
import { type Network, NetworkError, TOO_LARGE } from "../../net/network.ts";

export interface UpstreamRequest extends Outgoing {
  headers: Record<string, string>;
  /** What must not reach another origin, or a caller. */
  secrets(): string[];
}

export const MAX_REPLY_BYTES = 10 * 1024 * 1024;
const MAX_REDIRECTS = 5;
const MAX_TRIES = 3;
const FIRST_BACKOFF_MS = 200;
const IDEMPOTENT = ["GET", "HEAD", "PUT", "DELETE", "OPTIONS", "QUERY"];
const PASSING_FAILURES = [408, 429, 500, 502, 503, 504];

function redirected(request: UpstreamRequest, status: number, location: string): UpstreamRequest {
  if (!URL.canParse(location, request.url.href))
    throw new SkillError("The upstream service redirected to something that is no URL.");
  const url = new URL(location, request.url);
  const keepsBody = status > 303 || (status < 303 && request.method !== "POST") || request.method === "HEAD";
  const next = { ...request, url, ...(!keepsBody && { method: "GET", body: undefined }) };
  if (url.origin === request.url.origin) return next;
  const isOperatorsUrl = (secret: string) => /^https?(:|%3A)/.test(secret);
  const carried = request
    .secrets()
    .some((secret) => !isOperatorsUrl(secret) && `${url.pathname}${url.search}${next.body}`.includes(secret));
  if (carried || !/^https?:$/.test(url.protocol)) {
    throw new SkillError(
      `The upstream service redirected (HTTP ${status}) to another origin, where this request may not go.`,
    );
  }
  // Any header of the author's may be a credential, whatever its name.
  const headers = Object.entries(request.headers).filter(([name]) =>
    ["accept", "accept-encoding", "content-type", "user-agent"].includes(name),
  );
  return { ...next, headers: Object.fromEntries(headers) };
}

/** The path and the query hold arguments, so the span has neither. */
const requestSpan = ({ method, url }: Outgoing): SpanFacts => ({
  name: method,
  kind: "CLIENT",
  attributes: { "http.request.method": method, "server.address": url.hostname },
});

function sendOnce(network: Network, request: Outgoing, { origin, lifetime }: Invocation): Promise<Incoming> {
  const send = async (span?: Span) => {
    const sent = span ? { ...request, headers: { ...span.context, ...request.headers } } : request;
    const reply = await network.send(sent, MAX_REPLY_BYTES, lifetime);
    const { status } = reply;
    span?.add({ "http.response.status_code": status, "error.type": status >= 400 ? `${status}` : undefined });
    return reply;
  };
  return traced(origin, () => requestSpan(request), send);
}

async function follow(
  network: Network,
  first: UpstreamRequest,
  call: Invocation,
): Promise<Incoming & { wasRedirected?: true }> {
  let request = first;
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const reply = await sendOnce(network, request, call);
    const { location } = reply.headers;
    if (!location || ![301, 302, 303, 307, 308].includes(reply.status))
      return hops === 0 ? reply : { ...reply, wasRedirected: true };
    request = redirected(request, reply.status, location);
  }
  throw new SkillError(`The upstream service redirected more than ${MAX_REDIRECTS} times.`);
}

function retryAfterMs(header: string | undefined): number | undefined {
  const ms = /^\d+$/.test(header ?? "") ? Number(header) * 1000 : Date.parse(header ?? "") - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}

/** A failure of the connection is given back rather than thrown, since it may be worth another try. */
function asOutcome(error: unknown): SkillError {
  if (!(error instanceof NetworkError)) throw error;
  if (error.code === TOO_LARGE)
    throw new SkillError(`The upstream reply is over ${MAX_REPLY_BYTES} bytes. Ask for less.`);
  return error.isUnsent
    ? new SkillError(`Cannot reach the upstream service (${error.code}).`)
    : new SkillError(`The upstream service gave no whole reply (${error.code}). It may have carried the request out.`);
}

/** Sends a request, and sends it again where that is safe and the wait fits within the call's deadline. */
export async function sendUpstream(network: Network, request: UpstreamRequest, call: Invocation) {
  const { lifetime, deadline } = call;
  for (let tries = 1; ; tries++) {
    const outcome = await follow(network, request, call).catch(asOutcome);
    const isReply = !(outcome instanceof SkillError);
    if (isReply && !PASSING_FAILURES.includes(outcome.status)) return outcome;
    const backoff = FIRST_BACKOFF_MS * 2 ** (tries - 1) * (0.75 + Math.random() / 2);
    const wait = (isReply ? retryAfterMs(outcome.headers["retry-after"]) : undefined) ?? backoff;
    if (tries < MAX_TRIES && IDEMPOTENT.includes(request.method) && performance.now() + wait < deadline) {
      await sleep(wait, undefined, { signal: lifetime.signal });
    } else if (isReply) return outcome;
    else throw outcome;
  }
}
