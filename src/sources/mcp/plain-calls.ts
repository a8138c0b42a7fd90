// The fast path for `tools/call`, on every transport and in both eras, since the official client's overhead exceeds the
// rest of a call. The client handles everything else on the same connection.
import { type JSONRPCMessage, ProtocolError, type Transport } from "@modelcontextprotocol/client";
import { defined, isObject, type Json, type JsonObject } from "../../util/json.ts";
import { CONNECTION_LOST } from "./failures.ts";
import { type McpRequest, RequestFailure } from "./request.ts";
import { isUsableBlock } from "./tool-result.ts";

/** Far above the client's own ids, and within the 32 bits that some servers keep one in. */
const IDS = { least: 2 ** 30, most: 2 ** 31 - 1 };

/** Sends a call. It rejects if the call will get no answer. */
export type Send = (message: JsonObject, request: McpRequest) => Promise<void>;

interface Pending {
  request: McpRequest;
  resolve(result: JsonObject): void;
  reject(error: unknown): void;
}

export class PlainCalls {
  readonly #pending = new Map<unknown, Pending>();
  #id = IDS.least;

  constructor(
    private readonly transport: Transport,
    private readonly send: Send,
    /** What each request to a 2026 server has in its `_meta`. */
    private readonly envelope?: JsonObject,
  ) {}

  /** Gives and throws what the official client would. */
  call(request: McpRequest, params: JsonObject): Promise<JsonObject> {
    this.#id = this.#id === IDS.most ? IDS.least : this.#id + 1;
    const id = this.#id;
    const { lifetime } = request;
    return new Promise((resolve, reject) => {
      if (lifetime.abortReason) return reject(new RequestFailure("not run", lifetime.abortReason.message));
      this.#pending.set(id, { request, resolve, reject });
      // A request's lifetime is its own, and ends with it.
      lifetime.whenAborted(({ message }) => this.#cancel(id, message));
      const message = { jsonrpc: "2.0", id, method: "tools/call", params: this.#withMeta(params, request, id) };
      this.send(message, request).catch((error) => this.#take(id)?.reject(error));
    });
  }

  /** False for a message that is not about one of these calls. */
  handle(message: JSONRPCMessage): boolean {
    const { id, method, params, result, error } = message as JsonObject;
    if (method !== undefined) return method === "notifications/progress" && this.#report(params);
    const pending = this.#take(id);
    if (!pending) return false;
    if (isObject(error)) pending.reject(new ProtocolError(Number(error.code), `${error.message}`));
    else if (this.#isResult(result)) pending.resolve(result);
    else pending.reject(new Error("Its answer is not the result of a tool."));
    return true;
  }

  failAll(reason: string): void {
    for (const id of [...this.#pending.keys()]) this.#take(id)?.reject(new RequestFailure("unknown", reason));
  }

  #take(id: unknown): Pending | undefined {
    const pending = this.#pending.get(id);
    this.#pending.delete(id);
    return pending;
  }

  #withMeta(params: JsonObject, { onProgress }: McpRequest, id: number): JsonObject {
    const { envelope } = this;
    if (onProgress || (envelope && params._meta))
      params._meta = { ...(params._meta as JsonObject), ...envelope, ...(onProgress && { progressToken: id }) };
    else if (envelope) params._meta = envelope;
    return params;
  }

  #isResult(result: Json | undefined): result is JsonObject {
    if (!isObject(result)) return false;
    if (!this.envelope) {
      if ("resultType" in result) delete result.resultType;
      // Such a result only says that the work has not been done yet.
      if (!result.content && ("task" in result || "inputRequests" in result || "requestState" in result)) return false;
    } else if (result.resultType === "input_required")
      return typeof result.requestState === "string" || Object.keys(result.inputRequests ?? {}).length > 0;
    else if (result.resultType !== "complete") return false;
    const { content = this.envelope ? undefined : [] } = result;
    return Array.isArray(content) && content.every(isUsableBlock);
  }

  #report(params: Json | undefined): boolean {
    const pending = isObject(params) && this.#pending.get(params.progressToken);
    if (!pending) return false;
    const { progress: done, total, message } = params as { progress: number; total?: number; message?: string };
    if (typeof done === "number") pending.request.onProgress?.(defined({ done, total, message }));
    return true;
  }

  #cancel(requestId: number, reason: string): void {
    const pending = this.#take(requestId);
    pending?.reject(new RequestFailure("unknown", reason));
    // There the end of its stream says so.
    if (!pending || (this.envelope && this.transport.hasPerRequestStream)) return;
    const params = defined({ requestId, reason, _meta: this.envelope });
    this.transport.send({ jsonrpc: "2.0", method: "notifications/cancelled", params }).catch(() => {});
  }
}

/** Sends calls as the official client does. */
export const sendBy =
  (transport: Transport): Send =>
  (message, { lifetime }) =>
    transport.hasPerRequestStream
      ? new Promise((_, reject) => {
          const onRequestStreamEnd = () => reject(new Error(CONNECTION_LOST.message));
          transport
            .send(message as JSONRPCMessage, { requestSignal: lifetime.signal, onRequestStreamEnd })
            .catch(reject);
        })
      : transport.send(message as JSONRPCMessage);
