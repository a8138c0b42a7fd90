import { setMaxListeners } from "node:events";
import type { FastifyReply, FastifyRequest } from "fastify";
import type { Asker } from "../agent/request-fields.ts";
import type { CallRequest } from "../core/call.ts";
import { DispatchError } from "../core/errors.ts";
import type { Scope } from "../core/scope.ts";
import type { Caller } from "../core/types.ts";
import type { Service } from "../service.ts";
import type { Answers } from "./answers.ts";
import type { EventStreams } from "./event-streams.ts";
import { flagQuery } from "./query.ts";
import type { UnreadResponses } from "./unread-responses.ts";

/** What the guard found out about a request. */
export interface Visitor {
  caller: Caller;
  scope: Scope;
}

/** What every group of routes is given. */
export interface Surface {
  service: Service;
  answers: Answers;
  streams: EventStreams;
  unread: UnreadResponses;
  visitor(request: FastifyRequest): Visitor;
}

/** Aborts if the client leaves before its answer. Fastify's `request.signal` also aborts when it has not. */
export function hangUpSignal({ raw }: FastifyReply): AbortSignal {
  const controller = new AbortController();
  const abortIfUnanswered = () => raw.writableFinished || controller.abort();
  if (raw.destroyed || raw.socket?.destroyed) abortIfUnanswered();
  else raw.once("close", abortIfUnanswered);
  setMaxListeners(0, controller.signal);
  return controller.signal;
}

export const header = (request: FastifyRequest, name: string): string | undefined =>
  request.headers[name] as string | undefined;

export function callRequest({ visitor }: Surface, request: FastifyRequest, signal: CallRequest["signal"]): CallRequest {
  const { caller, scope } = visitor(request);
  return {
    view: scope.view(),
    caller,
    signal,
    routingKey: header(request, "x-routing-key"),
    repair: flagQuery(request, "repair"),
  };
}

/** Ignoring the header would let a caller believe that a retry is safe. */
export function refuseIdempotencyKey(request: FastifyRequest): void {
  if (header(request, "idempotency-key") === undefined) return;
  throw new DispatchError("INVALID_REQUEST", "Only POST /skills/:name honours Idempotency-Key. Call each skill there.");
}

export function askerOf({ visitor }: Surface, request: FastifyRequest, reply: FastifyReply): Asker {
  refuseIdempotencyKey(request);
  return { ...visitor(request), signal: hangUpSignal(reply), routingKey: header(request, "x-routing-key") };
}

export const param = (request: FastifyRequest, name: string): string =>
  (request.params as Record<string, string>)[name] ?? "";
