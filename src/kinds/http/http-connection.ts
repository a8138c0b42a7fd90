import { DispatchError } from "../../core/call/errors.ts";
import type { HttpConnectionRecord } from "../../core/registry/connection.ts";
import { basicHeader } from "../../net/basic-header.ts";
import type { Network } from "../../net/network.ts";
import type { Finding } from "../../schema/finding.ts";
import { errorAt } from "../../schema/finding.ts";
import { once } from "../../util/async.ts";
import { messageOf } from "../../util/text.ts";
import { OAuthToken } from "./oauth-token.ts";
import { encodeFields } from "./url-template.ts";

const PROBE_MS = 10_000;

/** What the skills of one API share. The sockets are the service's. */
export class HttpConnection {
  readonly baseUrl: string;
  readonly headers: Record<string, string>;
  readonly queryFields: string[];
  /** The values that may be credentials, as they are sent. */
  readonly credentials: string[];
  readonly token?: OAuthToken;

  constructor(
    private readonly name: string,
    { baseUrl, headers = {}, query, basic, oauth }: HttpConnectionRecord,
    private readonly network: Network,
  ) {
    const all = { ...headers, ...(basic && { authorization: basicHeader(basic.username, basic.password) }) };
    this.baseUrl = baseUrl.replace(/\/+$/, "");
    this.headers = Object.fromEntries(Object.entries(all).map(([key, value]) => [key.toLowerCase(), value]));
    this.queryFields = encodeFields(query);
    this.credentials = this.headers.authorization ? [this.headers.authorization.replace(/^\w+ /, "")] : [];
    this.token = oauth && new OAuthToken(name, oauth, network);
  }

  readonly probe = once(() => this.ping());

  /** Any answer will do, since an API need not serve its base URL. */
  async ping(): Promise<Finding[]> {
    try {
      await this.token?.get();
      await this.network.sendWithin(PROBE_MS, { method: "HEAD", url: new URL(this.baseUrl) }, 1024 * 1024);
      return [];
    } catch (error) {
      const isTokenError = error instanceof DispatchError && error.code === "SKILL_UNAVAILABLE";
      const message = isTokenError
        ? error.message
        : `The connection "${this.name}" cannot be reached (${messageOf(error)}).`;
      return [errorAt("/http/connection", message)];
    }
  }

  async close(): Promise<void> {}
}
