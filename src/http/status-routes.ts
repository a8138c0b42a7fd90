import { isAbsolute, relative } from "node:path";
import { agentsIn } from "../agent/turn.ts";
import { healthOf } from "../catalog/health.ts";
import { skillNames } from "../catalog/skill-names.ts";
import { DispatchError } from "../core/call/errors.ts";
import type { Service } from "../service/service.ts";
import { isId } from "../store/store.ts";
import { packageVersion } from "../util/package.ts";
import { periodOf } from "./requests.ts";
import type { Exchange, Route } from "./route.ts";
import { defineRoute } from "./route.ts";
import type { RouteContext } from "./route-context.ts";
import { arrayOf, BOOLEAN, DATE_TIME, integer, OBJECT, objectOf, TEXT } from "./schemas.ts";

export async function serviceStatus(service: Service) {
  const { reloader, registry, pipeline, canaries, secrets, settings, catalog, triggers } = service;
  const problems = (await reloader.problems()).map((problem) => ({
    ...problem,
    file: isAbsolute(problem.file) ? relative(settings.paths.root, problem.file) : problem.file,
    message: secrets.scrubThrown(problem.message),
  }));
  const families = registry.allFamilies();
  return {
    version: packageVersion(),
    skills: families.length,
    inFlight: pipeline.inFlight.calls.size,
    problems,
    reloads: reloader.reloads,
    servers: catalog.providers.map(({ status }) => status),
    canaries: families.flatMap((family) => canaries.statusOf(family) ?? []),
    triggers: await triggers.status(),
  };
}

function streamEvents(
  { service: { registry, reloader, jobSystem }, streams }: RouteContext,
  { origin: { caller }, scope, reply }: Exchange,
): void {
  const stream = streams.open(reply, caller, { endless: true, onClose: () => undo.map((stop) => stop()) });
  const undo = [
    registry.followSaved(scope.shared, caller).onChange((change) => stream.send("tools/change", change)),
    jobSystem.events.subscribe(caller, (event) => stream.send("job", event)),
  ];
  if (caller.admin) undo.push(reloader.events.add(() => stream.send("reload", { ...reloader.reloads })));
}

export function statusRoutes(context: RouteContext): Route[] {
  const { service } = context;
  const { model, metrics, pipeline, reloader, callHistory } = service;
  return [
    defineRoute({
      id: "me",
      summary: "Who is calling, and whether a model is set",
      method: "GET",
      path: "/me",
      response: objectOf({ caller: OBJECT, model: OBJECT }),
      handle: ({ origin: { caller }, scope }) => ({
        caller,
        agents: agentsIn(scope.view()),
        model: { ready: !model.unconfigured, message: model.unconfigured?.message },
      }),
    }),
    defineRoute({
      id: "events",
      summary: "Hear of changes",
      method: "GET",
      path: "/events",
      showsSkills: true,
      fastify: { exposeHeadRoute: false },
      response: "text/event-stream",
      handle: (exchange) => streamEvents(context, exchange),
    }),
    defineRoute({
      id: "listCalls",
      summary: "Recent calls, for admins",
      method: "GET",
      path: "/calls",
      access: "admins",
      query: {
        skill: TEXT,
        caller: TEXT,
        outcome: TEXT,
        limit: integer(1, 5000),
        q: TEXT,
        since: DATE_TIME,
        until: DATE_TIME,
        ended: BOOLEAN,
        cursor: TEXT,
      },
      response: objectOf({ calls: arrayOf(OBJECT) }, { nextCursor: TEXT }),
      handle: ({ query: { limit = 100, cursor, ...filter } }) =>
        callHistory.page({ ...filter, ...periodOf(filter) }, limit, cursor),
    }),
    defineRoute({
      id: "callStats",
      summary: "Each skill's calls, failures and repairs, for admins",
      method: "GET",
      path: "/calls/stats",
      access: "admins",
      query: { since: DATE_TIME },
      response: objectOf({ skills: arrayOf(OBJECT), unknown: arrayOf(OBJECT) }, { from: DATE_TIME }),
      handle: ({ query }) => callHistory.stats(skillNames(service.registry, service.catalog), periodOf(query).since),
    }),
    defineRoute({
      id: "getCall",
      summary: "One call with its parents and children, for admins",
      method: "GET",
      path: "/calls/:id",
      access: "admins",
      response: objectOf({ lines: arrayOf(OBJECT), parents: arrayOf(OBJECT), children: arrayOf(OBJECT) }),
      async handle({ params: { id } }) {
        const tree = isId(id) && (await callHistory.treeOf(id));
        if (tree) return tree;
        throw new DispatchError("NOT_FOUND", "The call log has no such call. It may be too old, or still running.");
      },
    }),
    defineRoute({
      id: "status",
      summary: "Problems, reloads, canaries and triggers, for admins",
      method: "GET",
      path: "/status",
      access: "admins",
      query: { connect: BOOLEAN },
      response: OBJECT,
      handle: async ({ query }) => ({
        ...(await serviceStatus(service)),
        ...(query.connect && { health: await healthOf(service.catalog, service.secrets) }),
      }),
    }),
    defineRoute({
      id: "metrics",
      summary: "Prometheus metrics, for admins",
      method: "GET",
      path: "/metrics",
      access: "admins",
      response: "text/plain",
      handle({ reply }) {
        reply.type("text/plain; version=0.0.4; charset=utf-8");
        return metrics.render({
          inFlight: pipeline.inFlight.calls.size,
          reloads: reloader.reloads,
        });
      },
    }),
    defineRoute({
      id: "health",
      summary: "Whether the process is up",
      method: "GET",
      path: "/healthz",
      access: "public",
      response: objectOf({ ok: BOOLEAN }),
      handle: () => ({ ok: true }),
    }),
    defineRoute({
      id: "readiness",
      summary: "Whether it takes calls",
      method: "GET",
      path: "/readyz",
      access: "public",
      response: objectOf({ ok: BOOLEAN }),
      async handle() {
        if (pipeline.closing) throw new DispatchError("OVERLOADED", "The service is shutting down.");
        if (await service.store.isRefused())
          throw new DispatchError(
            "STORE_UNAVAILABLE",
            "This process may not use the database. The service's log says why.",
          );
        if (service.settings.isReadyWhenLoaded && !(await service.readiness.hasLoaded()))
          throw new DispatchError("SKILL_UNAVAILABLE", "Not every skill has loaded. The service's log says which.");
        return { ok: true };
      },
    }),
  ];
}
