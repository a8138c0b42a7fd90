// With --per-user, one security scheme serves the whole document, so that each person connects once.

import type { HttpConnectionRecord } from "../../core/registry/connection.ts";
import type { JsonObject } from "../../util/json.ts";
import { valueAt } from "../../util/json.ts";
import { SetupError } from "../../util/setup-error.ts";
import { Unsupported } from "./document.ts";
import type { CredentialOptions, SecurityRequirement } from "./security.ts";
import { kindOfScheme, requirementsOf, schemeNamed, schemesOf, variableFor, withSchemes } from "./security.ts";

export interface UserScheme {
  /** Absent for an issuer that the document does not name. */
  name?: string;
  scheme: JsonObject;
  /** The OAuth server to use in place of the scheme's own. */
  issuer?: string;
}

const DISCOVERY_PATH = /\/\.well-known\/(openid-configuration|oauth-authorization-server)$/;

function codeFlowOf({ flows }: JsonObject) {
  const [authorizationUrl, tokenUrl] = ["authorizationUrl", "tokenUrl"].map((key) =>
    valueAt(flows, ["authorizationCode", key]),
  );
  return typeof authorizationUrl === "string" && typeof tokenUrl === "string"
    ? { authorizationUrl, tokenUrl }
    : undefined;
}

const isKeyIn = (place: string) => (scheme: JsonObject) => kindOfScheme(scheme) === "apikey" && scheme.in === place;

/** Swagger 2.0 has no bearer scheme, so its documents declare one as a key in the Authorization header. */
const isBearer = (scheme: JsonObject) =>
  kindOfScheme(scheme) === "bearer" || (isKeyIn("header")(scheme) && /^authorization$/i.test(`${scheme.name}`));

const isOAuth = (scheme: JsonObject) => ["oauth2", "openidconnect"].includes(kindOfScheme(scheme));

const isToken = (scheme: JsonObject) => isOAuth(scheme) || isBearer(scheme);

const BEST_FIRST: ((scheme: JsonObject) => unknown)[] = [
  codeFlowOf,
  ({ openIdConnectUrl }) => typeof openIdConnectUrl === "string",
  isBearer,
  isKeyIn("header"),
  isKeyIn("query"),
];

/** A key that is only ever sent beside a token names the application, and the token names the user. */
function isApplicationKey(document: JsonObject, requirements: string[][], name: string): boolean {
  const holdsToken = (each: string) => {
    const scheme = schemeNamed(document, each);
    return isToken(scheme) || /token/i.test(`${scheme.name}`);
  };
  const own = requirements.filter((names) => names.includes(name));
  return !holdsToken(name) && own.length > 0 && own.every((names) => names.some(holdsToken));
}

export function chooseUserScheme(document: JsonObject, specs: JsonObject[], issuer: string | undefined): UserScheme {
  const requirements = specs.flatMap((spec) => requirementsOf(document, spec));
  const used = new Set(requirements.flat());
  const names = used.size > 0 ? [...used] : Object.keys(schemesOf(document));
  const candidates = names
    .filter((name) => !isApplicationKey(document, requirements, name))
    .map((name) => ({ name, scheme: schemeNamed(document, name) }));
  const order = issuer === undefined ? BEST_FIRST : [codeFlowOf, isOAuth, isBearer];
  const [best] = order.flatMap((fits) => candidates.filter(({ scheme }) => fits(scheme)));
  if (issuer !== undefined) return { scheme: {}, ...best, issuer };
  if (best) return best;
  throw new SetupError(
    "--per-user needs an authorization-code flow, OpenID Connect, a bearer token or an API key, and these operations have none. If the API has an OAuth server, name it with --issuer <url>.",
  );
}

/** What an operation needs beside the user's account, such as the application's own key. */
export function securityBeside(
  { name, scheme, issuer }: UserScheme,
  document: JsonObject,
  spec: JsonObject,
): SecurityRequirement {
  const requirements = requirementsOf(document, spec);
  const own = requirements.find((names) => names.includes(name ?? ""));
  // A request has one Authorization header, and the user's token takes it.
  const clashes = (other: JsonObject) => isToken(scheme) && (isToken(other) || kindOfScheme(other) === "basic");
  if (own) return withSchemes(document, own).filter(([each, other]) => each !== name && !clashes(other));
  const isOpen = requirements.length === 0 || requirements.some((names) => names.length === 0);
  if (isOpen || issuer !== undefined) return [];
  // Giving it a shared credential would let everyone act as one account.
  throw new Unsupported(`it does not take "${name}", with which each user connects`);
}

/** The fields that make a connection use each caller's own account. */
export function userCredentials(
  { name, scheme, issuer }: UserScheme,
  { prefix, scopesOf, tokenUrlFor }: CredentialOptions,
  chosenScope: string | undefined,
): Partial<HttpConnectionRecord> {
  const flow = issuer === undefined ? codeFlowOf(scheme) : undefined;
  const { openIdConnectUrl } = scheme;
  if (!flow && (issuer ?? openIdConnectUrl) === undefined) {
    if (chosenScope !== undefined)
      throw new SetupError(
        "--scope is for OAuth, and this document has only personal tokens. Add --issuer, or leave it out.",
      );
    if (isBearer(scheme)) return { personalToken: true };
    return { personalToken: true, [scheme.in === "query" ? "query" : "headers"]: { [`${scheme.name}`]: "{{token}}" } };
  }
  const provider = flow
    ? { authorizationUrl: tokenUrlFor(flow.authorizationUrl), tokenUrl: tokenUrlFor(flow.tokenUrl) }
    : { issuer: (issuer ?? tokenUrlFor(`${openIdConnectUrl}`)).replace(DISCOVERY_PATH, "") };
  const asked = name !== undefined && isOAuth(scheme) ? scopesOf(name) : [];
  const scopes = openIdConnectUrl === undefined ? asked : ["openid", ...asked];
  const variable = (ending: string) => `{{${variableFor(prefix, "", ending)}}}`;
  return {
    oauth: {
      perUser: true,
      ...provider,
      clientId: variable("CLIENT_ID"),
      clientSecret: variable("CLIENT_SECRET"),
      scope: chosenScope ?? ([...new Set(scopes)].join(" ") || undefined),
    },
  };
}
