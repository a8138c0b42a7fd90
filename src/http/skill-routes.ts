import type { FastifyInstance, FastifyRequest } from "fastify";
import { route } from "../agent/route.ts";
import { pageOf } from "../core/paging.ts";
import { toolsAs } from "../core/tools.ts";
import type { View } from "../core/view.ts";
import { sendWithEtag, withEtag } from "./etag.ts";
import { askerOf, callRequest, hangUpSignal, header, param, type Surface } from "./exchange.ts";
import { send } from "./failures.ts";
import { badQuery, query, wholeQuery } from "./query.ts";

const wholeList = (view: View) => withEtag({ skills: view.list() });

export function addSkillRoutes(app: FastifyInstance, surface: Surface): void {
  const { service, visitor } = surface;

  async function listing(request: FastifyRequest) {
    const { scope } = visitor(request);
    const [limit, cursor] = [wholeQuery(request, "limit", 1, 100_000), query(request, "cursor")];
    const search = query(request, "q")?.trim();
    if (search && cursor !== undefined) throw badQuery("cursor", "left out of a search");
    if (search) return withEtag(await service.findSkills(scope, search, limit));
    if (limit === undefined && cursor === undefined) return scope.view().derive(wholeList, wholeList);
    const page = pageOf(scope.view(), limit ?? 100, cursor);
    if (!page) throw badQuery("cursor", "the nextCursor of an earlier page");
    return withEtag({ skills: page.families.map(({ stable }) => stable.info), nextCursor: page.nextCursor });
  }

  app.get("/skills", async (request, reply) => {
    sendWithEtag(request, reply, await listing(request));
    return reply;
  });

  app.get("/skills/:name", (request, reply) => {
    const view = visitor(request).scope.view();
    const skill = view.skill(param(request, "name"));
    if (!skill) throw view.unknown(param(request, "name"));
    sendWithEtag(request, reply, withEtag(skill.info));
  });

  app.get("/tools", (request, reply) => {
    const format = query(request, "format") ?? "openai";
    const tools = ({ families }: View) => withEtag({ tools: toolsAs(families, format) });
    sendWithEtag(request, reply, visitor(request).scope.view().derive(`tools ${format}`, tools));
  });

  app.post("/skills/:name", (request, reply) => {
    const options = callRequest(surface, request, () => hangUpSignal(reply));
    options.idempotencyKey = header(request, "idempotency-key");
    // A keyed call outlives its connection, so that a retry finds its outcome.
    if (options.idempotencyKey !== undefined) options.signal = undefined;
    options.async = header(request, "prefer")?.toLowerCase().includes("respond-async");
    const call = () => service.dispatch.call(param(request, "name"), request.body, options);
    surface.answers.give(param(request, "name"), reply, call, (result) => {
      if (!options.async || !result.job) return send(reply, result);
      reply
        .code(202)
        .header("location", `${app.prefix}/jobs/${result.job.id}`)
        .header("preference-applied", "respond-async")
        .send({ job: result.job });
    });
  });

  app.post("/route", (request, reply) => route(service, request.body, askerOf(surface, request, reply)));
}
