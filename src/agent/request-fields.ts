import type { CallRequest } from "../core/call.ts";
import type { Scope } from "../core/scope.ts";

/** Who asks, and in which scope. */
export interface Asker extends Pick<CallRequest, "caller" | "routingKey"> {
  scope: Scope;
  signal?: AbortSignal;
}

export const MESSAGE = { type: "string", minLength: 1, maxLength: 200_000 };
export const TOOL_IDS = { type: "array", items: { type: "string" }, maxItems: 20_000 };
