import type { FastifyInstance } from "fastify";
import { hangUpSignal, param, type Surface } from "./exchange.ts";
import { query, wholeQuery } from "./query.ts";

const MAX_PAGE_BYTES = 4 * 1024 * 1024;

export function addJobRoutes(app: FastifyInstance, { service, visitor }: Surface): void {
  const { jobs } = service.state;

  app.get("/jobs", async (request) => {
    const filter = {
      state: query(request, "state"),
      limit: wholeQuery(request, "limit", 1, 1000),
      before: query(request, "cursor") ?? query(request, "before"),
    };
    return jobs.page(visitor(request).caller, filter, MAX_PAGE_BYTES);
  });

  app.post("/jobs/deny", async (request) => ({ denied: await jobs.denyAll(visitor(request).caller, request.body) }));

  app.get("/jobs/:id", async (request, reply) => {
    const waitMs = (wholeQuery(request, "wait", 0, 120) ?? 0) * 1000;
    return {
      job: await jobs.get(visitor(request).caller, param(request, "id"), { waitMs, signal: hangUpSignal(reply) }),
    };
  });

  const actions = {
    approve: (caller, id) => jobs.decide(caller, id, true),
    deny: (caller, id) => jobs.decide(caller, id, false),
    cancel: (caller, id) => jobs.cancel(caller, id),
    answer: (caller, id, body) => jobs.answer(caller, id, body),
  } satisfies Record<string, typeof jobs.answer>;
  for (const [name, act] of Object.entries(actions)) {
    app.post(`/jobs/:id/${name}`, async (request) => ({
      job: await act(visitor(request).caller, param(request, "id"), request.body),
    }));
  }
}
