import type { ServerResponse } from "node:http";
import { isIP, Socket } from "node:net";
import type { FastifyInstance, FastifyRequest } from "fastify";
import type { Credentials } from "../access/identify.ts";
import { identify } from "../access/identify.ts";
import { DispatchError } from "../core/errors.ts";
import type { Caller, Origin } from "../core/origin.ts";
import type { Service } from "../service.ts";
import { clip } from "../util/text.ts";

export const isLoopback = (address: string): boolean =>
  /^(localhost|(::ffff:)?127(\.\d+){3}|::1|\[::1\])$/.test(address);

/** Keeps other sites' pages out, whether they call across origins or point a name of their own at this machine. */
export function checkHostAndOrigin({ headers }: FastifyRequest, { settings, keyring }: Service): void {
  const host = headers.host?.toLowerCase() ?? "";
  const name = host.replace(/:\d+$/, "");
  const isAllowed =
    isLoopback(name) ||
    settings.allowedHosts.some((allowed) => allowed === name || allowed === host || allowed === "*") ||
    // A bare address cannot be pointed elsewhere, and is how a service that is open to a network is often reached.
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

const credentialsOf = ({ headers, socket }: FastifyRequest): Credentials => ({
  authorization: headers.authorization,
  routingKey: headers["x-routing-key"] as string | undefined,
  // A Unix socket has no address, and is as local as loopback.
  isLocal: isLoopback(socket.remoteAddress ?? (socket.destroyed ? "" : "localhost")),
});

type Guarded = FastifyRequest & { skillOrigin: Origin };

export const originOf = (request: FastifyRequest): Origin => (request as Guarded).skillOrigin;

/** Lets in only known callers, and cuts off whatever a client has open once a reload takes its rights away. */
export function guard(app: FastifyInstance, service: Service): void {
  const open = new Map<Socket, { caller: Caller; response: ServerResponse }>();
  const stopListening = service.keyring.changes.add(() => {
    for (const { caller, response } of open.values()) {
      if (!response.writableEnded && !service.keyring.stillAdmits(caller)) response.destroy();
    }
  });
  app.addHook("onClose", async () => stopListening());

  app.decorateRequest("skillOrigin");
  app.addHook("onRequest", async (request, reply) => {
    checkHostAndOrigin(request, service);
    const origin = await identify(service, credentialsOf(request));
    (request as Guarded).skillOrigin = origin;
    const { socket } = request;
    // An injected request has no real socket, which would never close.
    if (!(socket instanceof Socket) || socket.destroyed) return;
    if (!open.has(socket)) socket.once("close", () => open.delete(socket));
    open.set(socket, { caller: origin.caller, response: reply.raw });
  });
}
