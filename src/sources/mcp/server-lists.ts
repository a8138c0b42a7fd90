import type { JsonObject } from "../../util/json.ts";

/** All that a server lists. */
export interface ServerLists {
  tools: JsonObject[];
  /** Present if it has resources at all, since it may read some that it does not list. */
  resources?: { resources: JsonObject[]; resourceTemplates: JsonObject[] };
  prompts: JsonObject[];
  instructions?: string;
  /** It suggests values for the arguments of its prompts and templates. */
  supportsCompletion: boolean;
  warnings: string[];
}
