import { setMaxListeners } from "node:events";
import type { FastifyReply, FastifyRequest } from "fastify";
import { DispatchError } from "../core/call/errors.ts";
import { cancellation, Lifetime } from "../core/call/lifetime.ts";
import type { Requester } from "../core/call/requester.ts";
import type { Exchange } from "./route.ts";

/**
 * Calls `listener` if the client disconnects before the response is sent. Fastify's `request.signal` also aborts when
 * it has not.
 */
function onDisconnect({ raw }: FastifyReply, listener: () => void): void {
  const notifyIfUnfinished = () => raw.writableFinished || listener();
  if (raw.destroyed || raw.socket?.destroyed) notifyIfUnfinished();
  else raw.once("close", notifyIfUnfinished);
}

export function disconnectSignal(reply: FastifyReply): AbortSignal {
  const controller = new AbortController();
  onDisconnect(reply, () => controller.abort());
  setMaxListeners(0, controller.signal);
  return controller.signal;
}

/** Like `disconnectSignal` for a single call, but much cheaper than an AbortSignal. */
export function untilDisconnect(reply: FastifyReply): Lifetime {
  const lifetime = new Lifetime();
  onDisconnect(reply, () => lifetime.abort(cancellation()));
  return lifetime;
}

export const header = (request: FastifyRequest, name: string): string | undefined =>
  request.headers[name] as string | undefined;

/** Ignoring the header would let a caller believe that a retry is safe. */
export function refuseIdempotencyKey(request: FastifyRequest): void {
  if (header(request, "idempotency-key") === undefined) return;
  throw new DispatchError(
    "INVALID_REQUEST",
    "This route does not honour Idempotency-Key. Call each skill at POST /skills/:name.",
  );
}

/** For a request that may make several calls, all of which end if the client leaves. */
export function requesterOf({ origin, scope, request, reply }: Exchange): Requester {
  refuseIdempotencyKey(request);
  return { origin, scope, signal: disconnectSignal(reply) };
}

/** `?since=` and `?until=`, in milliseconds since 1970. */
export const periodOf = ({ since, until }: { since?: string; until?: string }) => ({
  since: since === undefined ? undefined : Date.parse(since),
  until: until === undefined ? undefined : Date.parse(until),
});
