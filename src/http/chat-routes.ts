import type { FastifyInstance } from "fastify";
import { chat } from "../agent/chat.ts";
import { readThread } from "../agent/thread.ts";
import type { EventStream } from "./event-streams.ts";
import { askerOf, header, param, type Surface } from "./exchange.ts";
import { wholeQuery } from "./query.ts";

export function addChatRoutes(app: FastifyInstance, surface: Surface): void {
  const { service, visitor, streams } = surface;

  app.post("/chat", async (request, reply) => {
    const asker = askerOf(surface, request, reply);
    if (!header(request, "accept")?.includes("text/event-stream")) return chat(service, request.body, asker);
    // Opened by the first event, so that a refusal before it keeps its HTTP status.
    let stream: EventStream | undefined;
    try {
      await chat(service, request.body, asker, (event) => {
        stream ??= streams.open(reply, asker.caller);
        stream.send(event.type, event);
      });
    } catch (error) {
      if (!stream) throw error;
      stream.send("error", { type: "error", error: service.dispatch.explain(error) });
    }
    stream?.end();
  });

  app.get("/threads", async (request) => ({
    threads: await service.threads.list(visitor(request).caller, wholeQuery(request, "limit", 1, 1000)),
  }));
  app.get("/threads/:id", async (request) => ({
    thread: await readThread(service.threads, visitor(request).caller, param(request, "id")),
  }));
  app.delete("/threads/:id", async (request) => {
    await service.threads.delete(visitor(request).caller, param(request, "id"));
    return { ok: true };
  });
}
