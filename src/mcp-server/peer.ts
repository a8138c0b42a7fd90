import type { Visitor } from "../core/call/visitor.ts";
import type { Service } from "../service/service.ts";
import { isObject, type Json, valueAt } from "../util/json.ts";

/** The other end of an MCP request. */
export interface Peer extends Pick<Visitor, "origin" | "scope"> {
  service: Service;
  /** The largest message that its transport takes, in bytes. */
  maxBytes?: number;
  /** It can show its user a form. */
  elicits: boolean;
  /** It has the Tasks extension. */
  takesTasks: boolean;
}

export function abilitiesIn(capabilities: Json | undefined): Pick<Peer, "elicits" | "takesTasks"> {
  const elicitation = valueAt(capabilities, ["elicitation"]);
  return {
    elicits: isObject(elicitation) && ("form" in elicitation || !("url" in elicitation)),
    takesTasks: valueAt(capabilities, ["extensions", "io.modelcontextprotocol/tasks"]) !== undefined,
  };
}
