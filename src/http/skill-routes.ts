import { createHash } from "node:crypto";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { route } from "../agent/route.ts";
import { pageOf } from "../core/paging.ts";
import { requestShape } from "../core/request-shape.ts";
import { toolsAs } from "../core/tools.ts";
import type { View } from "../core/view.ts";
import { mapParallel, once } from "../util/async.ts";
import {
  askerOf,
  badQuery,
  callRequest,
  hangUpSignal,
  header,
  param,
  query,
  refuseIdempotencyKey,
  type Surface,
  wholeQuery,
} from "./exchange.ts";
import { JSON_TYPE, send } from "./failures.ts";

const MAX_BATCH_CALLS = 100;
const BATCH_WIDTH = 16;

export const batchShape = requestShape<{ calls: { skill: string; args?: unknown }[] }>(
  {
    calls: {
      type: "array",
      maxItems: MAX_BATCH_CALLS,
      items: {
        type: "object",
        properties: { skill: { type: "string" }, args: {} },
        required: ["skill"],
        additionalProperties: false,
      },
    },
  },
  ["calls"],
);

export function tagged(value: unknown): { body: Buffer; etag: string } {
  const body = Buffer.from(JSON.stringify(value));
  return { body, etag: `"${createHash("sha1").update(body).digest("base64url")}"` };
}

export function sendTagged(
  request: FastifyRequest,
  reply: FastifyReply,
  { body, etag }: ReturnType<typeof tagged>,
): void {
  reply.header("etag", etag).header("cache-control", "private, no-cache");
  if (header(request, "if-none-match")?.includes(etag)) reply.code(304).send();
  else reply.type(JSON_TYPE).send(body);
}

const wholeList = (view: View) => tagged({ skills: view.list() });

export function addSkillRoutes(app: FastifyInstance, surface: Surface): void {
  const { service, visitor } = surface;

  app.get("/skills", async (request, reply) => {
    const view = visitor(request).scope.view();
    const [limit, cursor] = [wholeQuery(request, "limit", 1, 100_000), query(request, "cursor")];
    const search = query(request, "q")?.trim();
    if (search && cursor !== undefined) throw badQuery("cursor", "left out of a search");
    if (search) sendTagged(request, reply, tagged(await service.findSkills(visitor(request).scope, search, limit)));
    else if (limit === undefined && cursor === undefined) sendTagged(request, reply, view.derive(wholeList, wholeList));
    else {
      const page = pageOf(view, limit ?? 100, cursor);
      if (!page) throw badQuery("cursor", "the nextCursor of an earlier page");
      sendTagged(
        request,
        reply,
        tagged({ skills: page.families.map(({ stable }) => stable.info), nextCursor: page.nextCursor }),
      );
    }
    return reply;
  });

  app.get("/skills/:name", (request, reply) => {
    const view = visitor(request).scope.view();
    const skill = view.skill(param(request, "name"));
    if (!skill) throw view.unknown(param(request, "name"));
    sendTagged(request, reply, tagged(skill.info));
  });

  app.get("/tools", (request, reply) => {
    const format = query(request, "format") ?? "openai";
    sendTagged(
      request,
      reply,
      visitor(request)
        .scope.view()
        .derive(`tools ${format}`, ({ families }) => tagged({ tools: toolsAs(families, format) })),
    );
  });

  app.post("/skills/:name", (request, reply) => {
    const options = callRequest(surface, request, () => hangUpSignal(reply));
    options.idempotencyKey = header(request, "idempotency-key");
    // A keyed call outlives its connection, so that a retry finds its outcome.
    if (options.idempotencyKey !== undefined) options.signal = undefined;
    options.async = header(request, "prefer")?.toLowerCase().includes("respond-async");
    void service.dispatch.call(param(request, "name"), request.body, options).then((result) => {
      if (!options.async || !result.job) return send(reply, result);
      reply
        .code(202)
        .header("location", `${app.prefix}/jobs/${result.job.id}`)
        .header("preference-applied", "respond-async")
        .send({ job: result.job });
    });
  });

  app.post("/batch", async (request, reply) => {
    refuseIdempotencyKey(request);
    const signal = once(() => hangUpSignal(reply));
    const results = await mapParallel(batchShape.parse(request.body).calls, BATCH_WIDTH, ({ skill, args }) =>
      service.dispatch.call(skill, args, callRequest(surface, request, signal.value ?? signal)),
    );
    return { results };
  });

  app.post("/route", (request, reply) => route(service, request.body, askerOf(surface, request, reply)));
}
