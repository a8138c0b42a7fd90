import type { JsonObject } from "../../util/json.ts";

/** All that a server lists. */
export interface Offer {
  tools: JsonObject[];
  /** Present if it has resources at all, since it may read some that it does not list. */
  resources?: { resources: JsonObject[]; resourceTemplates: JsonObject[] };
  prompts: JsonObject[];
  /** It suggests values for the arguments of its prompts and templates. */
  completes: boolean;
  warnings: string[];
}

/** A request that got no result. `fate` is as much as is known of what the server did with it. */
export class RequestFailure extends Error {
  constructor(
    readonly fate: "answered" | "not run" | "session lost" | "unknown",
    message: string,
  ) {
    super(message);
  }
}
