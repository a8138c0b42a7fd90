// Signing in at the service's issuer, by the authorization code flow with PKCE.

import * as oauth from "oauth4webapi";
import type { ConsoleSignIn } from "../../http/console-routes.ts";
import { dropAside, putAside } from "../aside.ts";
import { t } from "../language.ts";
import { goTo } from "../route.ts";
import { BASE, credentials, hasSignedOut, tabValue } from "../session.ts";
import { findMetadata } from "./discovery.ts";

const REFRESH_CHECK_MS = 5000;
const PATIENCE_MS = 10_000;
const REDIRECT = `${BASE}/`;

const written = document.querySelector<HTMLMetaElement>('meta[name="sign-in"]')?.content ?? "null";
export const issuerSettings: ConsoleSignIn | null = JSON.parse(decodeURIComponent(written));

const attempt = tabValue<{ state: string; verifier: string; hash: string }>("sign-in");

async function discover() {
  const { issuer, clientId, audience, scopes = [] } = issuerSettings as ConsoleSignIn;
  // Issuers differ in whether `audience` or `resource` sets the token's audience. A resource must be a URI.
  const target: Record<string, string> = URL.canParse(audience) ? { audience, resource: audience } : { audience };
  const signal = () => AbortSignal.timeout(PATIENCE_MS);
  const options = { [oauth.allowInsecureRequests]: issuer.startsWith("http:"), additionalParameters: target, signal };
  const { server, isOpenId } = await findMetadata(issuer, signal());
  return {
    server,
    client: { client_id: clientId },
    options,
    target,
    scope: [...new Set(isOpenId ? ["openid", ...scopes] : scopes)].join(" "),
  };
}

/** The console never uses an ID token, so one that the library would refuse must not keep anyone out. */
async function withoutIdToken(reply: Response): Promise<Response> {
  if (!reply.ok) return reply;
  const { id_token: _, ...tokens } = await reply.json();
  return Response.json(tokens);
}

function saveTokens({ access_token, refresh_token, expires_in }: oauth.TokenEndpointResponse): void {
  const refreshToken = refresh_token ?? credentials.get()?.refreshToken;
  credentials.set({
    bearer: access_token,
    isToken: true,
    refreshToken,
    renewAt: expires_in && Date.now() + 750 * expires_in,
  });
}

export async function beginSignIn(): Promise<void> {
  const { server, client, target, scope } = await discover();
  const [state, verifier] = [oauth.generateRandomState(), oauth.generateRandomCodeVerifier()];
  attempt.set({ state, verifier, hash: location.hash });
  const url = new URL(`${server.authorization_endpoint}`);
  const challenge = { code_challenge: await oauth.calculatePKCECodeChallenge(verifier), code_challenge_method: "S256" };
  // The issuer would otherwise let the same person straight in again.
  const prompt = hasSignedOut.get() && { prompt: "login" };
  const fields = {
    ...client,
    ...target,
    ...challenge,
    ...prompt,
    response_type: "code",
    redirect_uri: REDIRECT,
    ...(scope && { scope }),
    state,
  };
  for (const [name, value] of Object.entries(fields)) url.searchParams.set(name, value);
  putAside();
  location.assign(url);
}

/** Handles the issuer's redirect, if the page was opened by one. Any other `state` belongs to another flow. */
export async function finishSignIn(): Promise<void> {
  const [begun, answer] = [attempt.get(), new URL(location.href)];
  if (!begun || answer.searchParams.get("state") !== begun.state) return;
  attempt.set(undefined);
  goTo(REDIRECT + begun.hash, { replaces: true });
  const { server, client, options } = await discover();
  const fields = oauth.validateAuthResponse(server, client, answer, begun.state);
  const reply = await oauth.authorizationCodeGrantRequest(
    server,
    client,
    oauth.None(),
    fields,
    REDIRECT,
    begun.verifier,
    options,
  );
  credentials.set(undefined);
  saveTokens(await oauth.processAuthorizationCodeResponse(server, client, await withoutIdToken(reply)));
  hasSignedOut.set(undefined);
}

/**
 * Renews the token before it expires, if there is a refresh token. A failure shows when the service rejects the old
 * one.
 */
export async function keepTokenFresh(): Promise<void> {
  const { refreshToken, renewAt } = credentials.get() ?? {};
  try {
    if (!refreshToken || !renewAt || Date.now() < renewAt) return;
    const { server, client, options } = await discover();
    const reply = await oauth.refreshTokenGrantRequest(server, client, oauth.None(), refreshToken, options);
    saveTokens(await oauth.processRefreshTokenResponse(server, client, await withoutIdToken(reply)));
  } catch (error) {
    if (error instanceof oauth.ResponseBodyError)
      credentials.set({ bearer: `${credentials.get()?.bearer}`, isToken: true });
  } finally {
    setTimeout(keepTokenFresh, REFRESH_CHECK_MS);
  }
}

export function signOut(): void {
  credentials.set(undefined);
  dropAside();
  hasSignedOut.set(true);
  location.reload();
}

export const causeOf = (error: Error & { error?: string; error_description?: string }): string =>
  error.name === "TimeoutError"
    ? t("The issuer did not answer in time.")
    : (error.error_description ?? error.error ?? error.message);
