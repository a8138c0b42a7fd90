// The headers and query fields of a connection that say who is calling, by reading `token` or `caller`.

import { MissingClaim } from "../../core/call/errors.ts";
import type { Caller } from "../../core/call/origin.ts";
import type { HttpConnectionRecord } from "../../core/registry/connection.ts";
import { encodedForms } from "../../core/values/secrets.ts";
import type { Env } from "../../settings/env.ts";
import { callerInput } from "../../templates/absence.ts";
import { hasOnlyVariables, variablesIn } from "../../templates/env-text.ts";
import { CALLER_FIELDS, namesReadBy, TemplateCompiler } from "../../templates/template-compiler.ts";
import type { Awaitable } from "../../util/async.ts";
import { pointerTo } from "../../util/json.ts";
import { headerText } from "./payload.ts";
import type { UpstreamRequest } from "./spec.ts";
import { encodeFields, replaceFields } from "./url-template.ts";

const PLACES = ["headers", "query"] as const;

export interface Token {
  token: string;
}

export interface Identity {
  headers: Record<string, string>;
  query: string[];
  /** The token, in each form in which a reply may repeat it. */
  tokens: string[];
}

const hasToken = ({ oauth, login, personalToken }: HttpConnectionRecord): boolean =>
  Boolean(oauth || login || personalToken);

/** Takes the record as it is written, so that no variable's value is read as a template. */
export function compileIdentity(record: HttpConnectionRecord, env: Env = {}) {
  const written = PLACES.flatMap((place) =>
    Object.entries(record[place] ?? {}).flatMap(([name, text]) =>
      hasOnlyVariables(text) ? [] : { place, name, text },
    ),
  );
  const variables = written.flatMap(({ text }) => variablesIn(text));
  const templates = new TemplateCompiler({
    caller: CALLER_FIELDS,
    env: variables,
    ...(hasToken(record) && { token: [] }),
  });
  const compile = ({ place, name, text }: (typeof written)[number]) => {
    const pointer = pointerTo(`/http/${place}`, name);
    const [render, placeholders] = templates.collecting(() => templates.value(text, pointer));
    return { place, name, render, readsToken: placeholders.some((each) => namesReadBy(each, "token").length > 0) };
  };
  const fields = written.map(compile);
  if (hasToken(record) && !fields.some(({ readsToken }) => readsToken))
    fields.push({
      place: "headers",
      name: "authorization",
      render: ({ token }) => `Bearer ${token}`,
      readsToken: true,
    });
  const values = Object.fromEntries(variables.map((name) => [name, env[name] ?? ""]));

  async function render(caller: Caller, token?: string): Promise<Identity> {
    const inputs = { caller: callerInput(caller), env: values, token };
    const identity: Identity = { headers: {}, query: [], tokens: token ? [token] : [] };
    for (const { place, name, render, readsToken } of fields) {
      const value = await render(inputs);
      if (value === undefined || value === null || value === "") throw missingIdentity(name);
      if (place === "headers") identity.headers[name.toLowerCase()] = headerText(name, value);
      else identity.query.push(...encodeFields({ [name]: value }));
      // It may have been encoded on its way, as for Basic authentication.
      if (readsToken) identity.tokens.push(`${value}`.replace(/^\w+ /, ""));
    }
    // A URL that is quoted in another's query is encoded twice.
    return { ...identity, tokens: encodedForms(encodedForms(identity.tokens)) };
  }

  const byToken = new WeakMap<Token, Identity>();
  const isSameForToken = templates.placeholders.every((each) => each.plainPath && each.plainPath[0] !== "caller");

  function identityOf(caller: Caller, access?: Token): Awaitable<Identity> {
    if (!access || !isSameForToken) return render(caller, access?.token);
    return (
      byToken.get(access) ??
      render(caller, access.token).then((identity) => {
        byToken.set(access, identity);
        return identity;
      })
    );
  }

  return {
    of: fields.length > 0 ? identityOf : undefined,
    readsCaller: templates.placeholders.some((each) => namesReadBy(each, "caller").length > 0),
    findings: templates.findings,
    requiredInputs: templates.requiredInputs,
  };
}

/** Replaces what the skill has under the same names, or an argument could choose whom the call is made as. */
export const withIdentity = (request: UpstreamRequest, { headers, query, tokens }: Identity): UpstreamRequest => ({
  method: request.method,
  url: query.length > 0 ? replaceFields(request.url, query) : request.url,
  headers: { ...request.headers, ...headers },
  body: request.body,
  secrets: () => [...request.secrets(), ...tokens],
});

/** Without it, the request would be made with the rights of the connection's own credential. */
const missingIdentity = (name: string) =>
  new MissingClaim(`The connection's "${name}" has no value for this caller, so the call did not run.`);
