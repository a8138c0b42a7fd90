import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { DispatchError } from "../core/errors.ts";
import { asPlainCall, plainResponse } from "../mcp/plain-call.ts";
import { toolResult } from "../mcp/results.ts";
import type { Connection } from "../mcp/server.ts";
import { once, within } from "../util/async.ts";
import { isObject } from "../util/json.ts";
import { hangUpSignal, header, refuseIdempotencyKey, type Surface } from "./exchange.ts";
import { JSON_TYPE, sendThrown } from "./failures.ts";

const PARSE_ERROR = -32700;

export function addMcpRoute(app: FastifyInstance, { service, visitor, answers, unread }: Surface): void {
  const handlers = once(async () => new (await import("../mcp/http-handlers.ts")).McpHandlers(service));
  const exchanges = new Set<Promise<void>>();

  /** False leaves the message to the SDK. */
  function answerPlainCall(
    request: FastifyRequest,
    reply: FastifyReply,
    { caller, scope, routingKey }: Connection,
  ): boolean {
    const { mcpSearch, modelTextLength } = service.settings;
    const plain = request.method === "POST" && !mcpSearch ? asPlainCall(request.headers, request.body) : undefined;
    const view = scope.view();
    const skill = plain && view.skill(plain.name);
    if (!plain || !skill) return false;
    const { returns } = skill.record;
    const signal = plain.isModern ? () => hangUpSignal(reply) : undefined;
    const call = () =>
      service.dispatch.call(plain.name, plain.args, { view, caller, routingKey, signal, repair: true });
    answers.give(plain.name, reply, call, (outcome) => {
      const result = toolResult(outcome, modelTextLength, returns !== undefined);
      reply.type(JSON_TYPE).send(plainResponse(plain, result, returns));
    });
    return true;
  }

  function passToSdk({ raw, body }: FastifyRequest, reply: FastifyReply, connection: Connection): void {
    for (const [name, value] of Object.entries(reply.getHeaders())) reply.raw.setHeader(name, value ?? "");
    reply.hijack();
    unread.watch(reply.raw, connection.caller.name);
    const exchange = handlers()
      .then((loaded) => loaded.handle(connection, raw, reply.raw, body ?? null))
      .catch((error) => void reply.raw.destroy(service.dispatch.explain(error)))
      .finally(() => exchanges.delete(exchange));
    if (!isObject(body) || body.method !== "subscriptions/listen") exchanges.add(exchange);
  }

  app.route({
    method: ["GET", "POST", "DELETE"],
    url: "/mcp",
    errorHandler(error, _request, reply) {
      if (!(error instanceof DispatchError) || error.code !== "INVALID_REQUEST")
        return sendThrown(service, error, reply);
      reply
        .code(400)
        .type(JSON_TYPE)
        .send({ jsonrpc: "2.0", id: null, error: { code: PARSE_ERROR, message: error.message } });
    },
    handler(request, reply) {
      refuseIdempotencyKey(request);
      const { caller, scope } = visitor(request);
      const connection = { caller, scope, routingKey: header(request, "x-routing-key") };
      if (!answerPlainCall(request, reply, connection)) passToSdk(request, reply, connection);
    },
  });

  // Closing the handlers ends the listeners' endless streams, but would cut off running calls too.
  app.addHook("preClose", async () => {
    void within(service.settings.shutdownMs + 1000, Promise.all(exchanges)).then(async () =>
      (await handlers.value)?.close(),
    );
  });
}
