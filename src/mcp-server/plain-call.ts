// The fast path. The SDK builds a server and web streams for every request, which costs more than the call itself. So a
// simple, well-formed `tools/call` is answered here, and anything unusual is left to the SDK.
import type { IncomingHttpHeaders } from "node:http";
import type { JsonSchema } from "../schema/walk.ts";
import { isObject, type Json, type JsonObject } from "../util/json.ts";
import { acceptsJson } from "./accept.ts";
import { serverInfo } from "./server-info.ts";
import type { ToolAnswer } from "./waiting.ts";

const MODERN = "2026-07-28";
const LEGACY = [undefined, "2025-11-25", "2025-06-18", "2025-03-26"];
const META = "io.modelcontextprotocol/";
const [VERSION, CAPABILITIES, CLIENT] = [`${META}protocolVersion`, `${META}clientCapabilities`, `${META}clientInfo`];

export interface PlainCall {
  id: string | number;
  name: string;
  args?: JsonObject;
  isModern: boolean;
  capabilities?: Json;
}

function hasOnly(value: Json | undefined, keys: string[]): value is JsonObject {
  if (!isObject(value)) return false;
  for (const key in value) if (!keys.includes(key)) return false;
  return true;
}

const isEmpty = (value: Json) => hasOnly(value, []);

function isPlainEnvelope(meta: Json | undefined): boolean {
  if (!hasOnly(meta, [VERSION, CAPABILITIES, CLIENT]) || meta[VERSION] !== MODERN) return false;
  const { [CAPABILITIES]: capabilities, [CLIENT]: client } = meta;
  if (
    client !== undefined &&
    !(hasOnly(client, ["name", "version"]) && typeof client.name === "string" && typeof client.version === "string")
  )
    return false;
  if (!hasOnly(capabilities, ["sampling", "elicitation", "roots"])) return false;
  return Object.values(capabilities).every(
    (value) => hasOnly(value, ["form", "url"]) && Object.values(value).every(isEmpty),
  );
}

export function asPlainCall(headers: IncomingHttpHeaders, message: unknown): PlainCall | undefined {
  const body = message as Json;
  if (!hasOnly(body, ["jsonrpc", "id", "method", "params"]) || body.jsonrpc !== "2.0" || body.method !== "tools/call")
    return undefined;
  const { id, params } = body;
  if ((typeof id !== "string" && !Number.isSafeInteger(id)) || !hasOnly(params, ["name", "arguments", "_meta"]))
    return undefined;
  const { name, arguments: args, _meta } = params;
  if (typeof name !== "string" || (args !== undefined && (!isObject(args) || Object.hasOwn(args, "__proto__"))))
    return undefined;
  if (!acceptsJson(headers.accept)) return undefined;
  const version = headers["mcp-protocol-version"] as string | undefined;
  const isModern = version === MODERN;
  const isPlain = isModern
    ? headers["mcp-method"] === "tools/call" && headers["mcp-name"] === name && isPlainEnvelope(_meta)
    : LEGACY.includes(version) && (_meta === undefined || isEmpty(_meta));
  const capabilities = (_meta as JsonObject | undefined)?.[CAPABILITIES];
  return isPlain ? { id: id as string | number, name, args, isModern, capabilities } : undefined;
}

/** The JSON-RPC response, with what the SDK would add to the result in that protocol version. */
export function plainResponse(
  { id, isModern }: PlainCall,
  answer: ToolAnswer,
  returns: JsonSchema | undefined,
): string {
  const result = answer as JsonObject & { _meta?: JsonObject };
  const { structuredContent } = result;
  if (isModern) {
    result.resultType ??= "complete";
    result._meta ??= {};
    result._meta[`${META}serverInfo`] = serverInfo();
  } else if (
    structuredContent !== undefined &&
    (!isObject(structuredContent) || (returns && returns.type !== "object"))
  ) {
    result.structuredContent = { result: structuredContent };
  }
  return JSON.stringify({ jsonrpc: "2.0", id, result });
}
