import type { FastifyRequest } from "fastify";
import { DispatchError } from "../core/errors.ts";
import type { Settings } from "../settings.ts";
import { clip } from "../util/text.ts";

export const isLoopback = (address: string): boolean =>
  /^(localhost|(::ffff:)?127(\.\d+){3}|::1|\[::1\])$/.test(address);

/** Keeps other sites' pages out, whether they call across origins or point a name of their own at this machine. */
export function checkHostAndOrigin({ headers }: FastifyRequest, { allowedHosts, allowedOrigins }: Settings): void {
  const host = headers.host?.toLowerCase() ?? "";
  const name = host.replace(/:\d+$/, "");
  if (!isLoopback(name) && !allowedHosts.some((allowed) => allowed === name || allowed === host || allowed === "*")) {
    throw new DispatchError(
      "FORBIDDEN",
      `The host "${clip(host, 100)}" is not allowed. Add it to SKILLS_ALLOWED_HOSTS.`,
    );
  }
  const origin = headers.origin?.toLowerCase();
  if (origin !== undefined && origin.replace(/^https?:\/\//, "") !== host && !allowedOrigins.includes(origin)) {
    throw new DispatchError(
      "FORBIDDEN",
      `The origin "${clip(origin, 100)}" is not allowed. Add it to SKILLS_ALLOWED_ORIGINS.`,
    );
  }
}
