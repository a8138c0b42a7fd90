import type { FastifyInstance, FastifyPluginAsync } from "fastify";
import { DispatchError } from "../core/call/errors.ts";
import type { Dispatcher } from "../service/api.ts";
import { LibraryDispatcher } from "../service/library.ts";
import type { Service } from "../service/service.ts";
import { logUnhandledErrors } from "../telemetry/unhandled-errors.ts";
import { clip } from "../util/text.ts";
import { accountRoutes } from "./account-routes.ts";
import { createApp } from "./app.ts";
import { batchRoute } from "./batch-route.ts";
import { acceptJsonOnly } from "./body.ts";
import { catalogRoutes } from "./catalog-routes.ts";
import { chatRoutes } from "./chat-routes.ts";
import { addConsoleRoutes } from "./console-routes.ts";
import { EventStreams } from "./event-streams.ts";
import { sendThrown } from "./failures.ts";
import { feedbackRoutes } from "./feedback-routes.ts";
import { fileLinkRoutes } from "./files/link-routes.ts";
import { fileRoutes } from "./files/routes.ts";
import type { HostAuthenticate } from "./guard.ts";
import { guard, originOf } from "./guard.ts";
import { jobRoutes } from "./job-routes.ts";
import { mcpRoute } from "./mcp-route.ts";
import { errorBody } from "./openai/error-body.ts";
import { openAiRoutes } from "./openai/routes.ts";
import { openApiRoute } from "./openapi-route.ts";
import { ResponseScheduler } from "./response-scheduler.ts";
import { addRoute } from "./route.ts";
import type { RouteContext } from "./route-context.ts";
import { savedRoutes } from "./saved-routes.ts";
import { oauthFallbackError, signInRoutes } from "./sign-in-routes.ts";
import { SlowReaders } from "./slow-readers.ts";
import { statusRoutes } from "./status-routes.ts";
import { acceptRawBodies, triggerRoutes, webhookRoute } from "./trigger-routes.ts";

/** A smaller body fits in the system's own buffers. */
const LARGE_BODY_LENGTH = 64 * 1024;

function watchLargeBodies({ app, slowReaders }: RouteContext): void {
  app.addHook("onSend", (request, reply, body, done) => {
    if (!(typeof body === "string" || Buffer.isBuffer(body)) || body.length < LARGE_BODY_LENGTH) return done();
    slowReaders.watch(reply.raw, originOf(request).caller.name);
    // A string would stay on the heap until it is read, along with two more copies.
    done(null, typeof body === "string" ? Buffer.from(body) : body);
  });
}

/** For a call that came by no request, such as a trigger's. */
function linkFilesTo({ server, prefix }: FastifyInstance, { files }: Service): void {
  const bound = server.address();
  if (typeof bound !== "object" || !bound) return;
  const host = ["0.0.0.0", "::"].includes(bound.address) ? "127.0.0.1" : bound.address;
  files.defaultUrl = () => `http://${host.includes(":") ? `[${host}]` : host}:${bound.port}${prefix}/`;
}

interface PluginOptions {
  dispatcher: Dispatcher;
  console?: boolean;
  /** Identifies a request's caller. If it returns none, the service's own keys and tokens are tried. */
  authenticate?: HostAuthenticate;
}

/** The routes, for an existing Fastify app. Their parser, hooks and error handler stay inside the plugin. */
export const skillRoutes: FastifyPluginAsync<PluginOptions> = async (
  app,
  { dispatcher, authenticate, console = app.prefix !== "" },
) => {
  const service = LibraryDispatcher.serviceOf(dispatcher);
  acceptJsonOnly(app, service.settings.maxBodyBytes);
  app.setErrorHandler((error, _request, reply) => sendThrown(service, error, reply));

  // Without a prefix, "/" is likely to be the app's own.
  if (console) addConsoleRoutes(app, service);

  const webhook = webhookRoute(service);
  app.register(async (raw) => {
    acceptRawBodies(raw, service.settings.maxBodyBytes);
    addRoute(raw, webhook, service);
  });

  const slowReaders = new SlowReaders();
  // Not beside the others: an upload's own plugin would be loaded inside the guarded one, and get its hooks.
  const links = fileLinkRoutes({ service, slowReaders });
  for (const route of links) addRoute(app, route, service);

  await app.register(async (guarded) => {
    const { allowedOrigins } = service.settings;
    if (allowedOrigins.length > 0) {
      const options = {
        origin: allowedOrigins,
        methods: ["GET", "POST", "PUT", "DELETE"],
        exposedHeaders: ["etag", "retry-after", "location", "www-authenticate"],
      };
      await guarded.register((await import("@fastify/cors")).default, options);
    }
    const streams = new EventStreams(service.shares, slowReaders);
    const context: RouteContext = { service, app: guarded, scheduler: new ResponseScheduler(), streams, slowReaders };
    guard(guarded, service, console, authenticate);
    watchLargeBodies(context);
    guarded.addHook("onListen", async () => linkFilesTo(guarded, service));
    guarded.addHook("preClose", async () => streams.endEndless());
    const groups = [catalogRoutes, batchRoute, jobRoutes, triggerRoutes, chatRoutes, statusRoutes, mcpRoute];
    // Like "/", these paths may be the app's own.
    if (console || app.prefix !== "") groups.push(accountRoutes, feedbackRoutes, fileRoutes, openAiRoutes, savedRoutes);
    if (console || service.signIn.isOn) groups.push(signInRoutes);
    const routes = groups.flatMap((group) => group(context));
    for (const route of [...routes, openApiRoute(context, [...routes, webhook, ...links])])
      addRoute(route.access === "public" ? app : guarded, route, service);
  });
};

/** A Fastify app that serves a dispatcher. Closing it waits for running requests, and leaves the dispatcher open. */
export function createServer(dispatcher: Dispatcher): FastifyInstance {
  const service = LibraryDispatcher.serviceOf(dispatcher);
  const app = createApp(service);
  app.setNotFoundHandler(({ method, url }, reply) => {
    const path = clip(url.split("?")[0] ?? "", 100);
    const answer = oauthFallbackError(service, path);
    if (answer) return reply.code(400).send(answer);
    const error = new DispatchError(
      "NOT_FOUND",
      `There is no route ${method} ${path}. GET /skills lists what can be called.`,
    );
    sendThrown(service, error, reply, path.startsWith("/v1/") ? errorBody : undefined);
  });
  app.register(skillRoutes, { dispatcher, console: true });

  const undo: (() => void)[] = [];
  app.addHook("onListen", async () => void undo.push(logUnhandledErrors(service.log)));
  app.addHook("preClose", async () => {
    // A kept-alive connection would otherwise hold the server open long after its last answer.
    const sweep = setInterval(() => app.server.closeIdleConnections(), 20);
    const force = setTimeout(() => app.server.closeAllConnections(), service.settings.shutdownMs + 1500);
    undo.push(
      () => clearInterval(sweep),
      () => clearTimeout(force),
    );
  });
  app.addHook("onClose", async () => {
    for (const step of undo) step();
  });
  return app;
}
