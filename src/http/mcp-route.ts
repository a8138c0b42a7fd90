import type { FastifyReply } from "fastify";
import { DispatchError } from "../core/call/errors.ts";
import { explain } from "../core/call/outcome.ts";
import { callTool } from "../mcp-server/call-tool.ts";
import { parseCapabilities } from "../mcp-server/peer.ts";
import { asPlainCall, plainResponse } from "../mcp-server/plain-call.ts";
import type { Service } from "../service/service.ts";
import { once, within } from "../util/async.ts";
import { isObject } from "../util/json.ts";
import { JSON_TYPE, sendThrown } from "./failures.ts";
import { refuseIdempotencyKey, untilDisconnect } from "./requests.ts";
import type { Exchange, Route } from "./route.ts";
import { defineRoute } from "./route.ts";
import type { RouteContext } from "./route-context.ts";
import { OBJECT } from "./schemas.ts";

const PARSE_ERROR = -32700;

/** The fast path for a plain `tools/call`. Returns false if the SDK must handle the message. */
function answerPlainCall({ service, scheduler }: RouteContext, { request, reply, origin, scope }: Exchange): boolean {
  const isCandidate = request.method === "POST" && !service.settings.mcpSearch;
  const plain = isCandidate ? asPlainCall(request.headers, request.body) : undefined;
  const view = scope.view();
  const skill = plain && view.skill(plain.name);
  if (!plain || !skill) return false;
  const { name, args, capabilities } = plain;
  const signal = plain.isModern ? () => untilDisconnect(reply) : undefined;
  const { supportsElicitation, supportsUrlElicitation, supportsTasks } = parseCapabilities(capabilities);
  const peer = { service, origin, scope, supportsElicitation, supportsUrlElicitation, supportsTasks };
  const call = () => callTool(peer, { name, args, view, signal });
  scheduler.run(name, reply, call, (answer) => {
    reply.type(JSON_TYPE).send(plainResponse(plain, answer, skill.record.returns));
  });
  return true;
}

function sendParseError(service: Service, error: unknown, reply: FastifyReply): void {
  if (!(error instanceof DispatchError) || error.code !== "INVALID_REQUEST")
    return void sendThrown(service, error, reply);
  reply
    .code(400)
    .type(JSON_TYPE)
    .send({ jsonrpc: "2.0", id: null, error: { code: PARSE_ERROR, message: error.message } });
}

export function mcpRoute(context: RouteContext): Route {
  const { service, app, slowReaders } = context;
  const handlers = once(async () => new (await import("../mcp-server/mcp-handlers.ts")).McpHandlers(service));
  const pending = new Set<Promise<void>>();

  function passToSdk({ request: { raw, body }, reply, origin, scope }: Exchange): void {
    for (const [name, value] of Object.entries(reply.getHeaders())) reply.raw.setHeader(name, value ?? "");
    reply.hijack();
    slowReaders.watch(reply.raw, origin.caller.name);
    const exchange = handlers()
      .then((loaded) =>
        loaded.handle(
          { origin, scope: service.registry.withSaved(scope, origin.caller) },
          raw,
          reply.raw,
          body ?? null,
        ),
      )
      .catch((error) => void reply.raw.destroy(explain(error, service.log)))
      .finally(() => pending.delete(exchange));
    if (!isObject(body) || body.method !== "subscriptions/listen") pending.add(exchange);
  }

  // Closing the handlers ends the listeners' endless streams, but would cut off running calls too.
  async function closeHandlers(): Promise<void> {
    await within(service.settings.shutdownMs + 1000, Promise.all(pending));
    await (await handlers.value)?.close();
  }
  app.addHook("preClose", async () => void closeHandlers());

  return defineRoute({
    id: "mcp",
    summary: "MCP over Streamable HTTP",
    method: "POST",
    path: "/mcp",
    takesFinalSlash: true,
    body: OBJECT,
    fastify: {
      method: ["GET", "POST", "DELETE"],
      errorHandler: (error, _, reply) => sendParseError(service, error, reply),
    },
    response: OBJECT,
    handle(exchange) {
      refuseIdempotencyKey(exchange.request);
      if (!answerPlainCall(context, exchange)) passToSdk(exchange);
    },
  });
}
