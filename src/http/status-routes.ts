import { isAbsolute, relative } from "node:path";
import type { FastifyInstance } from "fastify";
import type { Service } from "../dispatcher.ts";
import { packageVersion } from "../util/package.ts";
import { query, type Surface, wholeQuery } from "./exchange.ts";
import { requireAdmin } from "./guard.ts";

export async function statusOf({ manifest, registry, dispatch, secrets, settings }: Service) {
  const problems = (await manifest.problems()).map((problem) => ({
    ...problem,
    file: isAbsolute(problem.file) ? relative(settings.paths.root, problem.file) : problem.file,
    message: secrets.scrubThrown(problem.message),
  }));
  const families = [registry.root, ...registry.named.values()].flatMap(({ layer }) => [...layer.families()]);
  return {
    version: packageVersion(),
    skills: families.length,
    inFlight: dispatch.inFlight,
    problems,
    reloads: manifest.reloads,
    canaries: families.flatMap((family) => dispatch.canaries.statusOf(family) ?? []),
  };
}

export function addStatusRoutes(app: FastifyInstance, { service, visitor, streams }: Surface): void {
  app.get("/status", (request) => {
    requireAdmin(visitor(request));
    return statusOf(service);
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
    const stream = streams.open(reply, { endless: true, onClose: () => undo.map((stop) => stop()) });
    const undo = [scope.onChange((change) => stream.send("tools/change", change))];
    if (caller.admin) undo.push(service.manifest.events.add(() => stream.send("reload", service.manifest.reloads)));
  });
}
