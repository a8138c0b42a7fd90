// Sends a skill's request with retries and redirects, and tracks whether it may have had side effects.

import { setTimeout as sleep } from "node:timers/promises";
import { DispatchError, SkillError } from "../../core/call/errors.ts";
import type { Invocation } from "../../core/call/runner.ts";
import { type Span, type SpanInfo, traced } from "../../core/call/tracing.ts";
import type { FileReference } from "../../core/values/file.ts";
import type { HttpRequest, HttpResponse } from "../../net/network.ts";
import { type Network, TOO_LARGE } from "../../net/network.ts";
import { NetworkError } from "../../net/network-error.ts";
import { retryAfterMs } from "../../net/retry-after.ts";
import { retryDelayMs } from "../retry-delay.ts";
import { REDIRECTS, redirected } from "./redirects.ts";
import { MAX_REPLY_BYTES, type ReplyFiles } from "./reply-file.ts";
import type { UpstreamRequest } from "./spec.ts";

export interface RequestPolicy {
  /** It has no side effects. */
  isReadOnly: boolean;
  /** It may be sent again though it may have arrived. */
  isIdempotent: boolean;
  /** The statuses from 300 up that count as success. */
  accepted: number[];
  /** Absent where a reply cannot become a file. */
  files?: ReplyFiles;
  /** What such a file must not repeat. */
  secrets?: string[];
}

export interface Reply extends HttpResponse {
  /** It has the body, in place of `bytes`. */
  file?: FileReference;
  /** Set if it came from another address than the request's. */
  redirectedTo?: URL;
  /** The request may have been carried out, whatever the status says. */
  isInDoubt?: boolean;
}

const MAX_REDIRECTS = 5;
const MAX_TRIES = 3;
const TRANSIENT_STATUSES = [408, 429, 500, 502, 503, 504];
/** After these, the upstream may or may not have run the request. */
const GATEWAY_ERRORS = [502, 504];
const NOT_ACTED_ON = [301, 307, 308, 401, 429];

export const IN_DOUBT_NOTE =
  "It may have carried the request out, so the outcome is unknown. Check before you try again.";

/** The path and the query hold arguments, so the span has neither. */
const requestSpan = ({ method, url }: HttpRequest): SpanInfo => ({
  name: method,
  kind: "CLIENT",
  attributes: { "http.request.method": method, "server.address": url.hostname },
});

/** A failure of the connection is given back rather than thrown, since it may be worth another try. */
async function sendOnce(
  network: Network,
  request: HttpRequest,
  call: Invocation,
  { files, secrets = [] }: RequestPolicy,
): Promise<Reply | NetworkError> {
  const send = async (span?: Span) => {
    const sent = span ? { ...request, headers: { ...span.context, ...request.headers } } : request;
    const reply = await network.send(sent, MAX_REPLY_BYTES, call.lifetime, files?.mayBeLarge);
    const { status } = reply;
    span?.add({ "http.response.status_code": status, "error.type": status >= 400 ? `${status}` : undefined });
    return reply.stream && files ? files.receive(reply, request.url, secrets) : reply;
  };
  return traced(call.origin, () => requestSpan(request), send).catch((error) => {
    if (!(error instanceof NetworkError)) throw error;
    if (error.code !== TOO_LARGE) return error;
    const advice = call.effects.arePossible ? IN_DOUBT_NOTE : 'Ask for less, or give the skill "as": "file".';
    throw new SkillError(`The upstream reply is over ${MAX_REPLY_BYTES} bytes. ${advice}`);
  });
}

function noReply({ code, isUnsent }: NetworkError, isInDoubt: boolean): DispatchError {
  const what = isUnsent ? "cannot be reached" : "gave no whole reply";
  const failure = `The upstream service ${what} (${code}).`;
  return isInDoubt
    ? new DispatchError("INTERRUPTED", `${failure} ${IN_DOUBT_NOTE}`)
    : new DispatchError("SKILL_UNAVAILABLE", `${failure} Try again later.`);
}

const isTransient = (outcome: HttpResponse | NetworkError, { accepted }: RequestPolicy) =>
  outcome instanceof NetworkError
    ? !/CERT|^PROXY_HTTP_4/.test(outcome.code)
    : TRANSIENT_STATUSES.includes(outcome.status) && !accepted.includes(outcome.status);

/** Sends a request again where that is safe, and the wait fits within the call's deadline. */
async function sendWithRetries(
  network: Network,
  request: HttpRequest,
  call: Invocation,
  policy: RequestPolicy,
): Promise<Reply> {
  const { lifetime, deadline, effects } = call;
  let isInDoubt = false;
  for (let tries = 1; ; tries++) {
    if (!policy.isReadOnly) effects.begin();
    const outcome = await sendOnce(network, request, call, policy);
    const reply = outcome instanceof NetworkError ? undefined : outcome;
    const didNothing = outcome instanceof NetworkError ? outcome.isUnsent : NOT_ACTED_ON.includes(outcome.status);
    if (didNothing && !policy.isReadOnly) effects.retract();
    isInDoubt ||= !didNothing && !policy.isReadOnly && (!reply || GATEWAY_ERRORS.includes(reply.status));

    const shouldRetry = isTransient(outcome, policy) && (didNothing || policy.isIdempotent) && tries < MAX_TRIES;
    const wait = shouldRetry ? (retryAfterMs(reply?.headers["retry-after"]) ?? retryDelayMs(tries - 1)) : Infinity;
    if (performance.now() + wait < deadline) await sleep(wait, undefined, { signal: lifetime.signal });
    else if (outcome instanceof NetworkError) throw noReply(outcome, isInDoubt);
    else return isInDoubt ? { ...outcome, isInDoubt } : outcome;
  }
}

/** Each hop has its own tries, so that a failure after a redirect never repeats the request before it. */
export async function sendUpstream(network: Network, first: UpstreamRequest, call: Invocation, given: RequestPolicy) {
  let [request, policy] = [first, given];
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const reply = await sendWithRetries(network, request, call, policy);
    const { status, headers } = reply;
    if (!headers.location || !REDIRECTS.includes(status) || policy.accepted.includes(status))
      return hops === 0 ? reply : { ...reply, redirectedTo: request.url };
    if (status === 303) {
      // The request has been carried out, and its result is elsewhere.
      call.effects.confirm();
      policy = { ...policy, isReadOnly: true, isIdempotent: true };
    }
    request = redirected(request, status, headers.location);
  }
  throw new SkillError(`The upstream service redirected more than ${MAX_REDIRECTS} times.`);
}
