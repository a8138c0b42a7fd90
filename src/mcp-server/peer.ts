import type { Requester } from "../core/call/requester.ts";
import type { Service } from "../service/service.ts";
import { isObject, type Json, valueAt } from "../util/json.ts";

/** The other end of an MCP request. */
export interface Peer extends Pick<Requester, "origin" | "scope"> {
  service: Service;
  /** The largest message that its transport takes, in bytes. */
  maxBytes?: number;
  /** It can show its user a form. */
  supportsElicitation: boolean;
  /** It can send its user to a page. */
  supportsUrlElicitation: boolean;
  /** It has the Tasks extension. */
  supportsTasks: boolean;
  /** It is the Python SDK's client under no name of its own, as that of the OpenAI Agents SDK is. */
  isUnnamedPython?: boolean;
}

export function parseCapabilities(
  capabilities: Json | undefined,
): Pick<Peer, "supportsElicitation" | "supportsUrlElicitation" | "supportsTasks"> {
  const elicitation = valueAt(capabilities, ["elicitation"]);
  return {
    supportsElicitation: isObject(elicitation) && ("form" in elicitation || !("url" in elicitation)),
    supportsUrlElicitation: isObject(elicitation) && "url" in elicitation,
    supportsTasks: valueAt(capabilities, ["extensions", "io.modelcontextprotocol/tasks"]) !== undefined,
  };
}
