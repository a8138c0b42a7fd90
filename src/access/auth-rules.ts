import { isPresent } from "../core/call/origin.ts";
import type { Finding } from "../schema/finding.ts";
import { errorAt, warningAt } from "../schema/finding.ts";
import type { Env } from "../settings/env.ts";
import { envTextErrors, fillEnv, unsetVariables } from "../templates/env-text.ts";
import { isTrue } from "../templates/template.ts";
import { TemplateCompiler } from "../templates/template-compiler.ts";
import type { JsonObject } from "../util/json.ts";

export interface AuthRecord {
  issuer: string;
  audience: string;
  resource?: string;
  tokenScopes?: string[];
  consoleClientId?: string;
  rules: { if?: string; admin?: boolean; scope?: string }[];
}

const TEXT_FIELDS = ["issuer", "audience", "resource"] as const;

/**
 * Rules get the claims unchanged, since one may restrict a user whose claim is null or empty. `exists` is false for
 * those.
 */
const RULE_FUNCTIONS = { exists: isPresent };

export function compileRules({ rules }: AuthRecord) {
  const templates = new TemplateCompiler({ claims: null });
  const compiled = rules.map(({ if: condition, admin, scope }, index) => ({
    holds: condition ? templates.condition(condition, `/auth/rules/${index}/if`) : async () => true,
    rights: { admin, scope },
  }));
  return {
    findings: templates.findings,
    /**
     * The rights of the first matching rule. Throws if a rule cannot be evaluated, since a later one may grant more.
     */
    async rightsOf(claims: JsonObject) {
      for (const { holds, rights } of compiled) {
        const value = await holds({ claims }, { functions: RULE_FUNCTIONS });
        if (isPresent(value) && isTrue(value)) return rights;
      }
      return undefined;
    },
  };
}

export function authErrors(auth: AuthRecord): Finding[] {
  const texts = [...TEXT_FIELDS, "consoleClientId" as const].flatMap((field) =>
    envTextErrors(auth[field] ?? "", `/auth/${field}`),
  );
  const isUrl = /^(https?:\/\/[^#?]+$|\{\{)/.test(auth.issuer);
  const issuer = isUrl
    ? []
    : [errorAt("/auth/issuer", "This is not an issuer's URL. Write it as the tokens' iss has it.")];
  return [...texts, ...issuer, ...compileRules(auth).findings];
}

export function authWarnings(auth: AuthRecord, env: Env): Finding[] {
  const unset = TEXT_FIELDS.flatMap((field) =>
    unsetVariables(auth[field] ?? "", `/auth/${field}`, env, "nobody can sign in"),
  );
  const isPlain = /^http:\/\/(?!(localhost|127\.[\d.]+|\[::1\])([:/]|$))/.test(fillEnv(auth.issuer, env) ?? "");
  const message = "Whoever can change this traffic can sign in as anyone. Use https.";
  return isPlain ? [...unset, warningAt("/auth/issuer", message)] : unset;
}
