import { DispatchError } from "../../core/call/errors.ts";
import type { OAuthRecord } from "../../core/registry/connection.ts";
import { basicHeader } from "../../net/basic-header.ts";
import type { Network } from "../../net/network.ts";
import type { Awaitable } from "../../util/async.ts";
import type { JsonObject } from "../../util/json.ts";
import { isObject } from "../../util/json.ts";
import { clip, messageOf } from "../../util/text.ts";
import { parseBody } from "./reply.ts";
import { encodeFields } from "./url-template.ts";

const TIMEOUT_MS = 10_000;
const MAX_REPLY_BYTES = 1024 * 1024;
const RENEW_BEFORE_MS = 60_000;
/** So that a wrong secret is not tried for every call, which could lock the client out. */
const RETRY_DELAY_MS = 2000;

function tokenRequest({
  tokenUrl,
  clientId,
  clientSecret,
  clientAuth,
  scope,
  username,
  password,
  params,
}: OAuthRecord) {
  const inHeader = clientId && clientSecret && clientAuth !== "body";
  const fields = {
    grant_type: username ? "password" : "client_credentials",
    ...{ scope, username, password, ...params },
    ...(!inHeader && { client_id: clientId, client_secret: clientSecret }),
  };
  const headers = {
    accept: "application/json",
    "content-type": "application/x-www-form-urlencoded",
    ...(inHeader && { authorization: basicHeader(encodeURIComponent(clientId), encodeURIComponent(clientSecret)) }),
  };
  return { method: "POST", url: new URL(tokenUrl), headers, body: encodeFields(fields as JsonObject).join("&") };
}

/** One access token for all of a connection's calls. */
export class OAuthToken {
  #cached?: { token: string; renewAt: number; expiresAt: number };
  #fetching?: Promise<string>;

  constructor(
    private readonly name: string,
    private readonly record: OAuthRecord,
    private readonly network: Network,
  ) {}

  /** A token that is about to expire is still returned while the next is fetched. */
  get(): Awaitable<string> {
    const cached = this.#cached;
    if (!cached || Date.now() >= cached.expiresAt) return this.#fetchOnce();
    if (Date.now() >= cached.renewAt) this.#fetchOnce().catch(() => {});
    return cached.token;
  }

  /** Drops the token only if it is still the current one, so that many 401s cause one refresh. */
  invalidate(token: string): void {
    if (this.#cached?.token === token) this.#cached = undefined;
  }

  #fetchOnce(): Promise<string> {
    if (this.#fetching) return this.#fetching;
    const done = () => {
      this.#fetching = undefined;
    };
    this.#fetching = this.#fetch();
    this.#fetching.then(done, () => setTimeout(done, RETRY_DELAY_MS).unref());
    return this.#fetching;
  }

  async #fetch(): Promise<string> {
    const askedAt = Date.now();
    const failure = (why: string) =>
      new DispatchError("SKILL_UNAVAILABLE", `The connection "${this.name}" cannot get a token: ${why}.`);
    const reply = await this.network
      .sendWithin(TIMEOUT_MS, tokenRequest(this.record), MAX_REPLY_BYTES)
      .catch((error) => {
        throw failure(messageOf(error));
      });
    const body = parseBody(reply, []);
    const { access_token: token, expires_in, error } = isObject(body) ? body : ({} as JsonObject);
    if (typeof token !== "string" || reply.status >= 300)
      throw failure(
        `its token URL answered HTTP ${reply.status}${typeof error === "string" ? ` (${clip(error, 100)})` : " with none"}`,
      );
    const lifeMs = Number(expires_in) > 0 ? Number(expires_in) * 1000 : Infinity;
    this.#cached = {
      token,
      expiresAt: askedAt + lifeMs,
      renewAt: askedAt + lifeMs - Math.min(RENEW_BEFORE_MS, lifeMs / 2),
    };
    return token;
  }
}
