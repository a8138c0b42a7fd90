import { isAbsolute, relative } from "node:path";
import type { FastifyInstance } from "fastify";
import type { Service } from "../service.ts";
import { packageVersion } from "../util/package.ts";
import { sendWithEtag, withEtag } from "./etag.ts";
import type { Surface } from "./exchange.ts";
import { requireAdmin } from "./guard.ts";
import { query, wholeQuery } from "./query.ts";

export async function serviceStatus({ manifest, registry, dispatch, secrets, settings }: Service) {
  const problems = (await manifest.problems()).map((problem) => ({
    ...problem,
    file: isAbsolute(problem.file) ? relative(settings.paths.root, problem.file) : problem.file,
    message: secrets.scrubThrown(problem.message),
  }));
  const families = [registry.root, ...registry.named.values()].flatMap(({ layer }) => [...layer.families()]);
  return {
    version: packageVersion(),
    skills: families.length,
    inFlight: dispatch.inFlight.size,
    problems,
    reloads: manifest.reloads,
    canaries: families.flatMap((family) => dispatch.canaries.statusOf(family) ?? []),
  };
}

export function addStatusRoutes(app: FastifyInstance, { service, visitor, streams }: Surface): void {
  app.get("/me", (request) => {
    const { unconfigured } = service.model;
    return { caller: visitor(request).caller, model: { ready: !unconfigured, message: unconfigured?.message } };
  });

  app.get("/status", (request) => {
    requireAdmin(visitor(request));
    return serviceStatus(service);
  });

  app.get("/metrics", (request, reply) => {
    requireAdmin(visitor(request));
    const { metrics, dispatch, manifest, model } = service;
    reply.type("text/plain; version=0.0.4; charset=utf-8");
    return metrics.render({ inFlight: dispatch.inFlight.size, reloads: manifest.reloads, usage: model.usage });
  });

  app.get("/openapi.json", async (request, reply) => {
    const { openApiDocument } = await import("./openapi.ts");
    const [view, { required }] = [visitor(request).scope.view(), service.keyring];
    const document = () => withEtag(openApiDocument(view, app.prefix, required));
    sendWithEtag(request, reply, view.derive(`openapi ${app.prefix} ${required}`, document));
    return reply;
  });

  app.get("/calls", async (request) => {
    requireAdmin(visitor(request));
    const filter = {
      skill: query(request, "skill"),
      caller: query(request, "caller"),
      outcome: query(request, "outcome"),
    };
    return { calls: await service.callLog.recent(filter, wholeQuery(request, "limit", 1, 5000) ?? 100) };
  });

  app.get("/events", { exposeHeadRoute: false }, (request, reply) => {
    const { caller, scope } = visitor(request);
    const stream = streams.open(reply, caller, { endless: true, onClose: () => undo.map((stop) => stop()) });
    const undo = [
      scope.onChange((change) => stream.send("tools/change", change)),
      service.state.jobEvents.subscribe(caller, (event) => stream.send("job", event)),
    ];
    if (caller.admin)
      undo.push(service.manifest.events.add(() => stream.send("reload", { ...service.manifest.reloads })));
  });
}
