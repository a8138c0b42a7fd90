import { chat, chatShape } from "../agent/chat.ts";
import { deleteThread } from "../agent/delete-thread.ts";
import { readThread } from "../agent/read-thread.ts";
import { route, routeShape } from "../agent/route.ts";
import { explain } from "../core/call/outcome.ts";
import type { EventStream } from "./event-streams.ts";
import { requesterOf } from "./requests.ts";
import type { Exchange, Route } from "./route.ts";
import { defineRoute } from "./route.ts";
import type { RouteContext } from "./route-context.ts";
import { arrayOf, BOOLEAN, integer, OBJECT, objectOf, TEXT } from "./schemas.ts";

async function streamChat({ service, streams }: RouteContext, exchange: Exchange): Promise<void> {
  const { request, reply, origin } = exchange;
  // Opened by the first event, so that a refusal before it keeps its HTTP status.
  let stream: EventStream | undefined;
  try {
    await chat(service, request.body, requesterOf(exchange), (event) => {
      stream ??= streams.open(reply, origin.caller);
      stream.send(event.type, event);
    });
  } catch (error) {
    if (!stream) throw error;
    stream.send("error", { type: "error", error: explain(error, service.log) });
  }
  stream?.end();
}

export function chatRoutes(context: RouteContext): Route[] {
  const { service } = context;
  return [
    defineRoute({
      id: "route",
      summary: "Let the model pick the skill",
      method: "POST",
      path: "/route",
      showsSkills: true,
      body: routeShape.schema,
      response: objectOf({ calls: arrayOf(OBJECT), text: TEXT }),
      handle: (exchange) => route(service, exchange.request.body, requesterOf(exchange)),
    }),
    defineRoute({
      id: "chat",
      summary: "One turn of the agent loop",
      method: "POST",
      path: "/chat",
      showsSkills: true,
      body: chatShape.schema,
      response: objectOf({ threadId: TEXT, text: TEXT, calls: arrayOf(OBJECT), stopReason: TEXT }),
      handle(exchange) {
        const { body, headers } = exchange.request;
        const streams = headers.accept?.includes("text/event-stream");
        return streams ? streamChat(context, exchange) : chat(service, body, requesterOf(exchange));
      },
    }),
    defineRoute({
      id: "listThreads",
      summary: "List the caller's threads",
      method: "GET",
      path: "/threads",
      query: { limit: integer(1, 1000), before: TEXT },
      response: objectOf({ threads: arrayOf(OBJECT) }),
      handle: async ({ origin, query }) => ({ threads: await service.threads.list(origin.caller, query) }),
    }),
    defineRoute({
      id: "getThread",
      summary: "Read a thread",
      method: "GET",
      path: "/threads/:id",
      response: objectOf({ thread: OBJECT }),
      handle: async ({ origin, params }) => ({ thread: await readThread(service.threads, origin.caller, params.id) }),
    }),
    defineRoute({
      id: "deleteThread",
      summary: "Delete a thread",
      method: "DELETE",
      path: "/threads/:id",
      response: objectOf({ ok: BOOLEAN }),
      async handle({ origin, params }) {
        await deleteThread(service, origin.caller, params.id);
        return { ok: true };
      },
    }),
  ];
}
