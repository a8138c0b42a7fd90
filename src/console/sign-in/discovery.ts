import * as oauth from "oauth4webapi";
import { metadataUrlsOf } from "../../util/issuer-metadata.ts";
import { t } from "../language.ts";

/** An issuer's metadata, and whether it speaks OpenID Connect. */
export async function findMetadata(issuer: string, signal: AbortSignal) {
  for (const url of metadataUrlsOf(issuer)) {
    // A 404 seldom has CORS headers, so it may look like a failure of the network.
    const reply = await fetch(url, { signal }).catch(() => undefined);
    if (!reply?.ok || reply.headers.get("content-type")?.includes("html")) continue;
    const server = await oauth.processDiscoveryResponse(new URL(issuer), reply);
    return { server, isOpenId: url.endsWith("/openid-configuration") };
  }
  throw new Error(t("{issuer} does not answer, or does not allow requests from this page (CORS).", { issuer }));
}
