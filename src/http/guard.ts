import { isIP } from "node:net";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import type { Authenticate, Credentials } from "../access/identify.ts";
import { identify } from "../access/identify.ts";
import { DispatchError } from "../core/call/errors.ts";
import type { Caller, Origin } from "../core/call/origin.ts";
import { inTrace, tracing } from "../core/call/tracing.ts";
import { accountNames } from "../service/account-specs.ts";
import type { Service } from "../service/service.ts";
import { andThen } from "../util/async.ts";
import { isLoopback } from "../util/loopback.ts";
import { clip, messageOf } from "../util/text.ts";
import { OpenResponses } from "./open-responses.ts";
import { serviceUrlOf } from "./service-url.ts";

/** Blocks other sites' pages, whether they make cross-origin requests or use DNS rebinding. */
export function checkHostAndOrigin({ headers }: FastifyRequest, { settings, keyring }: Service): void {
  const host = headers.host?.toLowerCase() ?? "";
  const name = host.replace(/:\d+$/, "");
  const isAllowed =
    isLoopback(name) ||
    (settings.publicUrl !== undefined && new URL(settings.publicUrl).host === host) ||
    settings.allowedHosts.some((allowed) => allowed === name || allowed === host || allowed === "*") ||
    // An IP address cannot be rebound, and is often how a service on a network is reached.
    ((keyring.required || settings.allowAnonymous) && isIP(name.replace(/^\[|\]$/g, "")));
  if (!isAllowed)
    throw new DispatchError(
      "FORBIDDEN",
      `The host "${clip(host, 100)}" is not allowed. Add it to SKILLS_ALLOWED_HOSTS.`,
    );
  const origin = headers.origin?.toLowerCase();
  if (
    origin !== undefined &&
    origin.replace(/^https?:\/\//, "") !== host &&
    !settings.allowedOrigins.includes(origin)
  ) {
    throw new DispatchError(
      "FORBIDDEN",
      `The origin "${clip(origin, 100)}" is not allowed. Add it to SKILLS_ALLOWED_ORIGINS.`,
    );
  }
}

/** A proxy on this machine connects from loopback, whoever its own client is. */
function isProxiedFromRemote(headers: FastifyRequest["headers"]): boolean {
  const { forwarded, "x-forwarded-for": chain, "x-real-ip": client } = headers;
  if (!(forwarded || chain || client)) return false;
  const standard = Array.from(forwarded?.matchAll(/\bfor="?(\[[^\]]*\]|[^";,:]*)/gi) ?? [], ([, address]) => address);
  const addresses = [chain, client, ...standard].flatMap((list) => list?.toString().split(",") ?? []);
  return addresses.some((address) => !isLoopback(address.trim()));
}

const credentialsOf = ({ headers, socket }: FastifyRequest): Credentials => ({
  authorization: headers.authorization,
  // A Unix socket has no address, and is as local as loopback.
  isLocal: isLoopback(socket.remoteAddress ?? (socket.destroyed ? "" : "localhost")) && !isProxiedFromRemote(headers),
});

type Guarded = FastifyRequest & { skillOrigin: Origin };

export const originOf = (request: FastifyRequest): Origin => (request as Guarded).skillOrigin;

export type HostAuthenticate = (request: FastifyRequest) => ReturnType<Authenticate>;

/** A 401 or 403 from the host app keeps its status. Anything else is an internal error, whose cause is only logged. */
async function authenticateWithHost(authenticate: HostAuthenticate, request: FastifyRequest) {
  try {
    return await authenticate(request);
  } catch (error) {
    const { statusCode } = error as { statusCode?: number };
    if (statusCode !== 401 && statusCode !== 403) throw error;
    throw new DispatchError(statusCode === 401 ? "UNAUTHORIZED" : "FORBIDDEN", clip(messageOf(error), 200));
  }
}

/** Adds the hooks that check Host and Origin and authenticate each request. */
export function guard(
  app: FastifyInstance,
  service: Service,
  hasConsole: boolean,
  authenticate?: HostAuthenticate,
): void {
  const open = new OpenResponses(service);
  app.addHook("onClose", async () => open.close());
  app.decorateRequest("skillOrigin");
  function admit(request: FastifyRequest, reply: FastifyReply, caller: Caller): void {
    const routingKey = request.headers["x-routing-key"] as string | undefined;
    const needsLink = hasConsole && accountNames(service.catalog).length > 0;
    const serviceUrl = serviceUrlOf(request, service.settings);
    (request as Guarded).skillOrigin = inTrace(
      needsLink ? { caller, routingKey, serviceUrl, consoleUrl: serviceUrl } : { caller, routingKey, serviceUrl },
      tracing.tracer?.active() ?? tracing.tracer?.read(request.headers),
    );
    open.add(request.socket, reply.raw, caller);
  }
  // Fastify waits for a promise or for `done`. A caller who is known at once need not wait a turn.
  app.addHook("onRequest", (request, reply, done) => {
    checkHostAndOrigin(request, service);
    const withHost = authenticate && (() => authenticateWithHost(authenticate, request));
    const admitted = andThen(identify(service, credentialsOf(request), withHost), (caller) =>
      admit(request, reply, caller),
    );
    return admitted ?? done();
  });
}
