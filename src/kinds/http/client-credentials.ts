import type { OAuthRecord } from "../../core/registry/connection.ts";
import { basicHeader } from "../../net/basic-header.ts";
import { isObject, type JsonObject } from "../../util/json.ts";
import { clip } from "../../util/text.ts";
import { parseBody } from "./reply.ts";
import type { TokenRequest } from "./shared-token.ts";
import { encodeFields } from "./url-template.ts";

/** OAuth's request for a token by the client's own credentials, or by a username and a password. */
export function clientCredentials(record: OAuthRecord): TokenRequest {
  const { tokenUrl = "", clientId, clientSecret, clientAuth, scope, username, password, params } = record;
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
  return {
    build: () => ({
      method: "POST",
      url: new URL(tokenUrl),
      headers,
      body: encodeFields(fields as JsonObject).join("&"),
    }),
    read(reply) {
      const body = parseBody(reply, []);
      const { access_token: token, expires_in, error } = isObject(body) ? body : ({} as JsonObject);
      if (typeof token === "string" && token && reply.status < 300)
        return { token, seconds: Number(expires_in) > 0 ? Number(expires_in) : Infinity };
      const cause = typeof error === "string" ? `(${clip(error, 100)})` : "with none";
      throw new Error(`its token URL answered HTTP ${reply.status} ${cause}`);
    },
  };
}
