// Sends one of a skill's requests as its caller, and keeps the token out of what comes back.

import type { Invocation } from "../../core/call/runner.ts";
import { replaceAll } from "../../core/values/secrets.ts";
import { andThen } from "../../util/async.ts";
import type { Host } from "../kind.ts";
import type { HttpConnection } from "./http-connection.ts";
import { type Identity, type Token, withIdentity } from "./identity.ts";
import type { UpstreamResponse } from "./pages.ts";
import { parseBody } from "./reply.ts";
import type { ReplyFiles } from "./reply-file.ts";
import type { UpstreamRequest } from "./spec.ts";
import { type Reply, type RequestPolicy, sendUpstream } from "./upstream.ts";

/** Shorter tokens are not redacted, since they could be ordinary words in a reply. */
const MIN_TOKEN_LENGTH = 8;
/** What an example's mocks see. */
const MOCK_TOKEN = { token: "mock-token" };

export interface Exchange {
  request: UpstreamRequest;
  reply: Reply;
  response: UpstreamResponse;
  /** The reply says that the token is stale, so the request did not run. */
  isStale?: boolean;
  /** The tokens that it was sent with. */
  secrets: string[];
}

const secretsOf = (identity?: Identity) => identity?.tokens.filter(({ length }) => length >= MIN_TOKEN_LENGTH) ?? [];

function exchangeOf(request: UpstreamRequest, reply: Reply, secrets: string[] = []): Exchange {
  const { status, headers, file } = reply;
  // A Link or a Location may repeat the request's query.
  if (secrets.length > 0) for (const name in headers) headers[name] = replaceAll(headers[name] as string, secrets);
  return { request, reply, secrets, response: { status, headers, body: file ?? parseBody(reply, secrets) } };
}

export function exchanger({ network, testDoubles }: Host, policy: RequestPolicy, connection?: HttpConnection) {
  const { tokens, isExpired } = connection ?? {};
  const identityOf = connection?.identity.of;

  async function sendAs(plain: UpstreamRequest, call: Invocation, files?: ReplyFiles, identity?: Identity) {
    const request = identity ? withIdentity(plain, identity) : plain;
    const secrets = secretsOf(identity);
    // Written out, since a spread here slows every call.
    const { isReadOnly, isIdempotent, accepted } = policy;
    const reply = await sendUpstream(network, request, call, { isReadOnly, isIdempotent, accepted, files, secrets });
    const exchange = exchangeOf(request, reply, secrets);
    const { status, redirectedTo, isInDoubt, file } = reply;
    // After a redirect, the first server has accepted the token and may have run the request.
    if (!tokens || redirectedTo || isInDoubt || file) return exchange;
    exchange.isStale = status === 401 || (isExpired && (await isExpired(exchange.response)));
    if (exchange.isStale && status !== 401 && !policy.isReadOnly) call.effects.retract();
    return exchange;
  }

  const send = (plain: UpstreamRequest, call: Invocation, files?: ReplyFiles, token?: Token) =>
    andThen(identityOf?.(call.origin.caller, token), (identity) => sendAs(plain, call, files, identity));

  /** A request with a stale token is sent once more with a new one, whatever its method. */
  return async (plain: UpstreamRequest, call: Invocation, files?: ReplyFiles): Promise<Exchange> => {
    if (testDoubles) {
      const identity = await identityOf?.(call.origin.caller, tokens && MOCK_TOKEN);
      const request = identity ? withIdentity(plain, identity) : plain;
      const mocked = testDoubles.http(request);
      if (mocked) return exchangeOf(request, mocked);
    }
    if (!tokens) return await send(plain, call, files);
    const first = await tokens.get(call.origin);
    const exchange = await send(plain, call, files, first);
    return exchange.isStale ? send(plain, call, files, await tokens.replace(call.origin, first)) : exchange;
  };
}
