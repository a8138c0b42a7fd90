import type { AccessToken, AccountSpec } from "../../core/call/account.ts";
import { DispatchError } from "../../core/call/errors.ts";
import { LOCAL_CALLER, type Origin } from "../../core/call/origin.ts";
import { type HttpConnectionRecord, usesAccount } from "../../core/registry/connection.ts";
import { basicHeader } from "../../net/basic-header.ts";
import type { Finding } from "../../schema/finding.ts";
import { errorAt, warningAt } from "../../schema/finding.ts";
import { hasOnlyVariables } from "../../templates/env-text.ts";
import { type Awaitable, once } from "../../util/async.ts";
import { messageOf } from "../../util/text.ts";
import { expandEnv } from "../acquire-connection.ts";
import type { Host } from "../kind.ts";
import { clientCredentials } from "./client-credentials.ts";
import { compileIdentity, type Identity, type Token } from "./identity.ts";
import { compileLogin, loginRequest } from "./login.ts";
import { SharedToken } from "./shared-token.ts";
import { encodeFields, replaceFields } from "./url-template.ts";

const PROBE_MS = 10_000;

/** Where a call's token comes from: one for everybody, or its caller's account. */
export interface TokenSource {
  get(origin: Origin): Awaitable<Token>;
  replace(origin: Origin, refused: Token): Awaitable<Token>;
}

/** Those that are the same for every call. */
const fixedAmong = (texts: Record<string, string> = {}) =>
  Object.fromEntries(Object.entries(texts).filter(([, text]) => hasOnlyVariables(text)));

/** What the skills of one API share. The sockets are the service's. */
export class HttpConnection {
  readonly baseUrl: string;
  readonly headers: Record<string, string>;
  readonly queryFields: string[];
  /** The values that may be credentials, as they are sent. */
  readonly credentials: string[];
  readonly identity: ReturnType<typeof compileIdentity>;
  readonly account?: AccountSpec;
  readonly tokens?: TokenSource;
  /** Whether a reply says that its token is stale, in some other way than by a 401. */
  readonly isExpired?: ReturnType<typeof compileLogin>["isExpired"];
  readonly #shared?: SharedToken;

  constructor(
    private readonly name: string,
    written: HttpConnectionRecord,
    private readonly host: Host,
  ) {
    const { env } = host.settings;
    const fixed = { ...written, headers: fixedAmong(written.headers), query: fixedAmong(written.query) };
    const { baseUrl, headers, query, basic, oauth, login } = expandEnv(fixed, env);
    const all = { ...headers, ...(basic && { authorization: basicHeader(basic.username, basic.password) }) };
    this.baseUrl = baseUrl.replace(/\/+$/, "");
    this.headers = Object.fromEntries(Object.entries(all).map(([key, value]) => [key.toLowerCase(), value]));
    this.queryFields = encodeFields(query);
    this.credentials = this.headers.authorization ? [this.headers.authorization.replace(/^\w+ /, "")] : [];
    this.identity = compileIdentity(written, env);
    this.isExpired = login && compileLogin(login).isExpired;

    const request = login ? loginRequest(login, this.baseUrl) : oauth && clientCredentials(oauth);
    if (usesAccount(written)) {
      const account = { name, url: this.baseUrl, isShared: oauth?.perUser === false, oauth };
      this.account = account;
      this.tokens = {
        get: (origin) => host.accountTokens.get(account, origin),
        replace: (origin, refused) => host.accountTokens.replace(account, origin, refused as AccessToken),
      };
    } else if (request) {
      const shared = new SharedToken(name, request, host.network);
      this.#shared = shared;
      this.tokens = { get: () => shared.get(), replace: (_, refused) => shared.replace(refused) };
    }
  }

  /** A request says who is calling, and so cannot be made for nobody. */
  get isPerCaller(): boolean {
    return Boolean(this.account || this.identity.readsCaller);
  }

  readonly probe = once(() => this.ping());

  /** An API need not serve its base URL, so a 404 will do, and a refusal there is only a warning. */
  async ping(): Promise<Finding[]> {
    try {
      const identity = await this.#commonIdentity();
      const url = replaceFields(new URL(this.baseUrl), [...this.queryFields, ...(identity?.query ?? [])]);
      const request = { method: "HEAD", url, headers: { ...this.headers, ...identity?.headers } };
      const { status } = await this.host.network.sendWithin(PROBE_MS, request, 1024 * 1024);
      const answer = `The connection "${this.name}" answers HTTP ${status} at its base URL`;
      if (status === 429 || (status >= 500 && status !== 501)) return [warningAt("/http/connection", `${answer}.`)];
      const isRefused = identity && [401, 403, 407].includes(status);
      const advice = "Check its credentials, unless its skills send their own or the API refuses that one URL.";
      return isRefused ? [warningAt("/http/connection", `${answer}. ${advice}`)] : [];
    } catch (error) {
      const isTokenError = error instanceof DispatchError && error.code === "SKILL_UNAVAILABLE";
      const message = isTokenError
        ? error.message
        : `The connection "${this.name}" cannot be reached (${messageOf(error)}).`;
      return [errorAt("/http/connection", message)];
    }
  }

  async #commonIdentity(): Promise<Pick<Identity, "headers" | "query"> | undefined> {
    const token = await this.#shared?.get();
    if (this.isPerCaller) return undefined;
    return this.identity.of?.(LOCAL_CALLER, token) ?? { headers: {}, query: [] };
  }

  async close(): Promise<void> {}
}
