import { setMaxListeners } from "node:events";
import type { FastifyReply, FastifyRequest } from "fastify";
import { DispatchError } from "../core/call/errors.ts";
import { cancellation, Lifetime } from "../core/call/lifetime.ts";
import type { Visitor } from "../core/call/visitor.ts";
import type { Exchange } from "./route.ts";

/** Tells if the client leaves before its answer. Fastify's `request.signal` also aborts when it has not. */
function onHangUp({ raw }: FastifyReply, listener: () => void): void {
  const tellIfUnanswered = () => raw.writableFinished || listener();
  if (raw.destroyed || raw.socket?.destroyed) tellIfUnanswered();
  else raw.once("close", tellIfUnanswered);
}

export function hangUpSignal(reply: FastifyReply): AbortSignal {
  const controller = new AbortController();
  onHangUp(reply, () => controller.abort());
  setMaxListeners(0, controller.signal);
  return controller.signal;
}

/** The same for one call, at a small part of a signal's cost. */
export function untilHangUp(reply: FastifyReply): Lifetime {
  const lifetime = new Lifetime();
  onHangUp(reply, () => lifetime.abort(cancellation()));
  return lifetime;
}

export const header = (request: FastifyRequest, name: string): string | undefined =>
  request.headers[name] as string | undefined;

/** Ignoring the header would let a caller believe that a retry is safe. */
export function refuseIdempotencyKey(request: FastifyRequest): void {
  if (header(request, "idempotency-key") === undefined) return;
  throw new DispatchError("INVALID_REQUEST", "Only POST /skills/:name honours Idempotency-Key. Call each skill there.");
}

/** For a request that may make several calls, all of which end if the client leaves. */
export function visitorOf({ origin, scope, request, reply }: Exchange): Visitor {
  refuseIdempotencyKey(request);
  return { origin, scope, signal: hangUpSignal(reply) };
}

/** `?since=` and `?until=`, in milliseconds since 1970. */
export const periodOf = ({ since, until }: { since?: string; until?: string }) => ({
  since: since === undefined ? undefined : Date.parse(since),
  until: until === undefined ? undefined : Date.parse(until),
});
