import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { DispatchError } from "../core/call/errors.ts";
import type { Service } from "../service/service.ts";
import type { Firing } from "../triggers/firing.ts";
import type { Json } from "../util/json.ts";
import { send } from "./failures.ts";
import { header } from "./requests.ts";
import { defineRoute, type Route } from "./route.ts";
import type { RouteContext } from "./route-context.ts";
import { BOOLEAN, OBJECT, objectOf, TEXT } from "./schemas.ts";

const FIRED = objectOf({ ok: BOOLEAN }, { jobId: TEXT, signalId: TEXT, skipped: BOOLEAN });

const nameIn = ({ params }: FastifyRequest) => (params as { name: string }).name;

function acknowledge(reply: FastifyReply, { jobId, signalId, skipped }: Firing): FastifyReply {
  return reply.code(skipped ? 200 : 202).send({ ok: true, jobId, signalId, skipped });
}

/** A signature covers the bytes as they were sent, whatever their type. */
export function acceptRawBodies(app: FastifyInstance, bodyLimit: number): void {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", { parseAs: "buffer", bodyLimit }, (_request, bytes, done) => done(null, bytes));
}

/** The signature stands in for a key, and for the checks of Host and Origin: no web page can make one. */
export const webhookRoute = ({ triggers }: Service): Route =>
  defineRoute({
    id: "receiveWebhook",
    summary: "Fire a trigger by a signed request",
    method: "POST",
    path: "/triggers/:name",
    access: "public",
    body: OBJECT,
    isBodyOptional: true,
    status: 202,
    response: FIRED,
    fastify: { onRequest: async (request) => void triggers.requireWebhook(nameIn(request)) },
    async handle(request, reply) {
      const headers = Object.fromEntries(Object.entries(request.headers).map(([name, value]) => [name, `${value}`]));
      const bytes = (request.body as Buffer | undefined) ?? Buffer.alloc(0);
      try {
        return acknowledge(reply, await triggers.receive(nameIn(request), { headers, bytes }));
      } catch (error) {
        // The usual 401 would ask for a bearer token, which does not help here.
        if (!(error instanceof DispatchError) || error.code !== "UNAUTHORIZED") throw error;
        send(reply, { ok: false, error: error.toJSON() });
        return reply;
      }
    },
  });

/** Not under /triggers, which a proxy makes public. */
export const triggerRoutes = ({ service: { triggers } }: RouteContext): Route[] => [
  defineRoute({
    id: "fireTrigger",
    summary: "Fire a trigger now, for admins",
    method: "POST",
    path: "/fire/:name",
    access: "admins",
    body: OBJECT,
    isBodyOptional: true,
    status: 202,
    response: FIRED,
    async handle({ origin, params, request, reply }) {
      const [body, key] = [request.body as Json | undefined, header(request, "idempotency-key")];
      return acknowledge(reply, await triggers.fireNow(origin.caller, params.name, body, key));
    },
  }),
];
