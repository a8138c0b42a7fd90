import type { FastifyRequest } from "fastify";
import type { AuthSettings } from "../access/sign-in.ts";
import { requestedUrlOf } from "./service-url.ts";

export const METADATA_PATH = "/.well-known/oauth-protected-resource";

const isWebUrl = (text: string) => /^https?:\/\//.test(text) && URL.canParse(text);

/** The URL that MCP clients connect to, if `auth` has it. */
export const resourceOf = ({ resource, audiences }: AuthSettings) => resource ?? audiences.find(isWebUrl);

/** The base URL at which the client reached this service. */
export function baseUrlOf(request: FastifyRequest, auth: AuthSettings): string {
  const configured = resourceOf(auth) ?? "";
  if (isWebUrl(configured) && new URL(configured).host === request.headers.host)
    return new URL(configured).origin + request.server.prefix;
  return requestedUrlOf(request);
}

/** The WWW-Authenticate header of a 401. */
export function challengeFor(request: FastifyRequest, auth: AuthSettings | undefined): string {
  if (!auth) return "Bearer";
  const fields = [
    `resource_metadata="${baseUrlOf(request, auth)}${METADATA_PATH}"`,
    auth.tokenScopes && `scope="${auth.tokenScopes.join(" ")}"`,
    request.headers.authorization && 'error="invalid_token"',
  ];
  return `Bearer ${fields.filter(Boolean).join(", ")}`;
}
