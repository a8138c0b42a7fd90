// What an error of the official client, or of the network, says about a request.

import { ProtocolError, SdkHttpError, SseError } from "@modelcontextprotocol/client";
import { NetworkError } from "../../net/network-error.ts";
import { clip, messageOf } from "../../util/text.ts";
import { accountErrorIn } from "./bearer.ts";
import type { RequestFailure } from "./request.ts";

/** The JSON-RPC error for a request whose response stream ended early. */
export const CONNECTION_LOST = { code: -31_999, message: "The connection was lost." };
/** Codes that only opening a connection can give. */
const NOT_CONNECTED = /REFUSED|NOTFOUND|EAI_|CONNECT_TIMEOUT|CERT/;

/** The system's code for why a request failed, if it has one. */
export function codeOf(error: unknown): string | undefined {
  const { code, cause } = (error ?? {}) as { code?: unknown; cause?: unknown };
  return (cause ? codeOf(cause) : undefined) ?? /^(E[A-Z_]+|UND_\w+|\w*(CERT|SSL|TLS)\w*)$/.exec(`${code}`)?.[0];
}

export function statusOf(error: unknown): number | undefined {
  if (error instanceof SdkHttpError) return error.status;
  return error instanceof SseError && error.code !== 200 ? error.code : undefined;
}

export function outcomeOf(error: unknown, hasSession: boolean): RequestFailure["outcome"] {
  if (accountErrorIn(error)) return "not run";
  if (error instanceof ProtocolError) return error.code === CONNECTION_LOST.code ? "unknown" : "answered";
  if (error instanceof NetworkError) return error.isUnsent ? "not run" : "unknown";
  if (error instanceof SdkHttpError) {
    // The protocol says 404 for a session that is gone, and many servers say 400.
    if (hasSession && (error.status === 404 || (error.status === 400 && /session/i.test(error.message))))
      return "session lost";
    // These two redirects may follow a POST that was carried out.
    return error.status < 500 && ![302, 303].includes(error.status) ? "not run" : "unknown";
  }
  return NOT_CONNECTED.test(codeOf(error) ?? "") ? "not run" : "unknown";
}

/** `transportFailure` is why the transport has ended, if it has. */
export function explain(error: unknown, transportFailure?: string): string {
  if (error instanceof ProtocolError) return error.message;
  const known = accountErrorIn(error)?.message ?? transportFailure;
  if (known) return known;
  const status = statusOf(error);
  if (status) {
    const advice = [401, 403].includes(status) ? ' Check the key in its "headers", or give it "oauth".' : "";
    return `It answered HTTP ${status}.${advice}`;
  }
  const isOurs = error instanceof Error && error.message.startsWith("It");
  return codeOf(error) && !isOurs ? `It cannot be reached (${codeOf(error)}).` : clip(messageOf(error), 500);
}
