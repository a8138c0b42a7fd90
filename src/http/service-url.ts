import type { FastifyRequest } from "fastify";
import type { Settings } from "../settings/settings.ts";

/** The address that a request came to, up to the routes' prefix. */
export function requestedUrlOf({ headers, protocol, server }: FastifyRequest): string {
  const isSecure = protocol === "https" || headers["x-forwarded-proto"] === "https";
  return `${isSecure ? "https" : "http"}://${headers.host}${server.prefix}`;
}

/** Where a browser finds the console and the links to files. It ends with "/". */
export const serviceUrlOf = (request: FastifyRequest, { publicUrl }: Settings): string =>
  publicUrl || `${requestedUrlOf(request)}/`;
