import type { HttpConnectionRecord } from "../../core/registry/connection.ts";
import type { JsonObject } from "../../util/json.ts";
import { isObject, listOf, valueAt } from "../../util/json.ts";
import { dereference, Unsupported } from "./document.ts";
import { snakeCase } from "./names.ts";

const TOKEN_KINDS = ["bearer", "oauth2", "openidconnect"];
const KINDS = ["basic", "apikey", ...TOKEN_KINDS];

export const kindOfScheme = ({ type, scheme }: JsonObject) => `${type === "http" ? scheme : type}`.toLowerCase();

export type SecurityRequirement = [name: string, scheme: JsonObject][];

export const schemesOf = (document: JsonObject) =>
  dereference(document, dereference(document, document.components).securitySchemes);

export const schemeNamed = (document: JsonObject, name: string) => dereference(document, schemesOf(document)[name]);

export const withSchemes = (document: JsonObject, names: string[]): SecurityRequirement =>
  names.map((name) => [name, schemeNamed(document, name)]);

/** The ways in which an operation may be authorized, each as the names of the schemes that it needs together. */
export const requirementsOf = (document: JsonObject, spec: JsonObject): string[][] =>
  listOf(spec.security ?? document.security).map((requirement) => Object.keys(requirement ?? {}));

/** The first security requirement that we support. Empty if authentication is optional. */
export function securityOf(document: JsonObject, spec: JsonObject): SecurityRequirement {
  const requirements = requirementsOf(document, spec).map((names) => withSchemes(document, names));
  if (requirements.some((requirement) => requirement.length === 0)) return [];
  return (
    requirements.find((requirement) => requirement.every(([, scheme]) => KINDS.includes(kindOfScheme(scheme)))) ??
    requirements[0] ??
    []
  );
}

/** A non-interactive OAuth flow: client credentials, or else password. */
function flowOf({ flows }: JsonObject) {
  const [client, password] = ["clientCredentials", "password"].map((name) => valueAt(flows, [name, "tokenUrl"]));
  const tokenUrl = client ?? password;
  return typeof tokenUrl === "string" ? { tokenUrl, isPasswordGrant: client === undefined } : undefined;
}

/** The paths at which the API itself gives the tokens that its connection fetches. */
export const tokenPaths = (document: JsonObject): string[] =>
  Object.values(schemesOf(document)).flatMap(
    (scheme) => (isObject(scheme) && flowOf(scheme)?.tokenUrl.replace(/^(https?:\/\/[^/]+)?\/?/, "/")) || [],
  );

/** Credentials come from variables that are named after the API and the scheme. */
export function variableFor(prefix: string, name: string, ending: string): string {
  const stem = snakeCase(`${prefix}_${name}`).toUpperCase();
  return `env.${stem.endsWith(ending) ? stem : `${stem}_${ending}`}`;
}

export interface CredentialOptions {
  prefix: string;
  /** Every scope that the imported operations ask of a scheme. */
  scopesOf(scheme: string): string[];
  tokenUrlFor(written: string): string;
}

/** The fields that a security requirement adds to a connection. */
export function credentialsFor(
  requirement: SecurityRequirement,
  { prefix, scopesOf, tokenUrlFor }: CredentialOptions,
): Partial<HttpConnectionRecord> {
  const fields: Partial<HttpConnectionRecord> = {};
  const put = (place: "headers" | "query", key: string, text: string) => {
    fields[place] = { ...fields[place], [key]: text };
  };
  for (const [name, scheme] of requirement) {
    const variable = (ending: string) => `{{${variableFor(prefix, name, ending)}}}`;
    const [kind, flow] = [kindOfScheme(scheme), flowOf(scheme)];
    if (kind === "basic") fields.basic = { username: variable("USER"), password: variable("PASSWORD") };
    else if (flow) {
      const login = flow.isPasswordGrant
        ? { username: variable("USER"), password: variable("PASSWORD") }
        : { clientId: variable("CLIENT_ID"), clientSecret: variable("CLIENT_SECRET") };
      fields.oauth = { tokenUrl: tokenUrlFor(flow.tokenUrl), ...login, scope: scopesOf(name).join(" ") || undefined };
    } else if (TOKEN_KINDS.includes(kind)) put("headers", "authorization", `Bearer ${variable("TOKEN")}`);
    else if (kind !== "apikey") throw new Unsupported(`its security scheme "${name}" (${kind}) is not supported`);
    else if (scheme.in !== "cookie")
      put(scheme.in === "query" ? "query" : "headers", `${scheme.name}`, variable("KEY"));
  }
  return fields;
}
