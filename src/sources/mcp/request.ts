import type { Lifetime } from "../../core/call/lifetime.ts";
import type { Caller } from "../../core/call/origin.ts";
import type { Progress } from "../../core/values/types.ts";
import type { OpenCall } from "../../kinds/asking/open-call.ts";
import type { JsonSchema } from "../../schema/walk.ts";
import type { JsonObject } from "../../util/json.ts";

export interface McpTool {
  name: string;
  inputSchema: JsonSchema;
  /** A 2026 server wants no more than its name as a header, and that needs no encoding. */
  isPlain: boolean;
  /** Its record says that it asks questions. */
  asks?: boolean;
}

export interface McpRequest {
  readonly method: string;
  readonly params: JsonObject;
  readonly lifetime: Lifetime;
  readonly caller: Caller;
  /** For a `tools/call`. */
  readonly tool?: McpTool;
  readonly onProgress?: (progress: Progress) => void;
  /** For a `tools/call`: it takes the questions that a 2025 server asks in the middle of it. */
  readonly open?: OpenCall<JsonObject>;
}

/** A request that got no result. `outcome` is what is known of how the server handled it. */
export class RequestFailure extends Error {
  constructor(
    readonly outcome: "answered" | "not run" | "session lost" | "unknown",
    message: string,
    cause?: unknown,
  ) {
    super(message, { cause });
  }
}
