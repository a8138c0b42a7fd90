// A fast path for `tools/call` to a stdio server on the 2025 protocol, since the official client's overhead exceeds the
// rest of a call. The client handles everything else on the same connection.
import type { JSONRPCMessage } from "@modelcontextprotocol/client";
import type { Lifetime } from "../../core/call/lifetime.ts";
import { isObject, type JsonObject } from "../../util/json.ts";
import { RequestFailure } from "./server-lists.ts";

/** Far above the client's own ids, and within the 32 bits that some servers keep one in. */
const IDS = { least: 2 ** 30, most: 2 ** 31 - 1 };

export class DirectCalls {
  readonly #pending = new Map<unknown, (outcome: JsonObject | RequestFailure) => void>();
  #id = IDS.least;

  constructor(private readonly send: (message: JSONRPCMessage) => Promise<void>) {}

  /** Throws a `RequestFailure`. */
  call(params: JsonObject, lifetime: Lifetime): Promise<JsonObject> {
    this.#id = this.#id === IDS.most ? IDS.least : this.#id + 1;
    const id = this.#id;
    return new Promise((resolve, reject) => {
      lifetime.followCaller();
      if (lifetime.abortReason) return reject(new RequestFailure("not run", lifetime.abortReason.message));
      const unsubscribe = lifetime.whenAborted(({ message: reason }) => {
        settle(new RequestFailure("unknown", reason));
        const cancelled = { method: "notifications/cancelled", params: { requestId: id, reason } };
        this.send({ jsonrpc: "2.0", ...cancelled }).catch(() => {});
      });
      const settle = (outcome: JsonObject | RequestFailure) => {
        this.#pending.delete(id);
        unsubscribe();
        if (outcome instanceof RequestFailure) reject(outcome);
        else resolve(outcome);
      };
      this.#pending.set(id, settle);
      this.send({ jsonrpc: "2.0", id, method: "tools/call", params }).catch(({ message }) =>
        settle(new RequestFailure("not run", message)),
      );
    });
  }

  /** False for a message that answers none of these calls. */
  handleResponse(message: JSONRPCMessage): boolean {
    const { id, method, result, error } = message as JsonObject;
    const settle = method === undefined && this.#pending.get(id);
    if (!settle) return false;
    if (isObject(error)) settle(new RequestFailure("answered", `${error.message}`));
    else settle(isObject(result) ? result : new RequestFailure("unknown", "Its answer has no result."));
    return true;
  }

  failAll(reason: string): void {
    for (const settle of [...this.#pending.values()]) settle(new RequestFailure("unknown", reason));
  }
}
