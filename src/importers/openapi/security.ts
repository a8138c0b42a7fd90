import type { HttpConnectionRecord } from "../../core/registry/connection.ts";
import type { JsonObject } from "../../util/json.ts";
import { isObject, listOf, valueAt } from "../../util/json.ts";
import { follow, Unsupported } from "./document.ts";
import { snakeCase } from "./names.ts";

const TOKEN_KINDS = ["bearer", "oauth2", "openidconnect"];
const KINDS = ["basic", "apikey", ...TOKEN_KINDS];

const kindOfScheme = ({ type, scheme }: JsonObject) => `${type === "http" ? scheme : type}`.toLowerCase();

export type Way = [name: string, scheme: JsonObject][];

const schemesOf = (document: JsonObject) => follow(document, follow(document, document.components).securitySchemes);

/** The schemes of the first way to sign in that we can follow. None where signing in is optional. */
export function securityOf(document: JsonObject, spec: JsonObject): Way {
  const ways = listOf(spec.security ?? document.security).map((requirement) =>
    Object.keys(requirement ?? {}).map((name): Way[number] => [name, follow(document, schemesOf(document)[name])]),
  );
  if (ways.some((way) => way.length === 0)) return [];
  return ways.find((way) => way.every(([, scheme]) => KINDS.includes(kindOfScheme(scheme)))) ?? ways[0] ?? [];
}

/** A flow that needs no person. */
function flowOf({ flows }: JsonObject) {
  const [client, password] = ["clientCredentials", "password"].map((name) => valueAt(flows, [name, "tokenUrl"]));
  const tokenUrl = client ?? password;
  return typeof tokenUrl === "string" ? { tokenUrl, isPasswords: client === undefined } : undefined;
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

interface Surroundings {
  prefix: string;
  /** Every scope that the imported operations ask of a scheme. */
  scopesOf(scheme: string): string[];
  tokenUrlFor(written: string): string;
}

/** The fields that a way to sign in adds to a connection. */
export function credentialsFor(
  way: Way,
  { prefix, scopesOf, tokenUrlFor }: Surroundings,
): Partial<HttpConnectionRecord> {
  const fields: Partial<HttpConnectionRecord> = {};
  const put = (place: "headers" | "query", key: string, text: string) => {
    fields[place] = { ...fields[place], [key]: text };
  };
  for (const [name, scheme] of way) {
    const variable = (ending: string) => `{{${variableFor(prefix, name, ending)}}}`;
    const [kind, flow] = [kindOfScheme(scheme), flowOf(scheme)];
    if (kind === "basic") fields.basic = { username: variable("USER"), password: variable("PASSWORD") };
    else if (flow) {
      const login = flow.isPasswords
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
