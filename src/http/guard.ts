import type { ServerResponse } from "node:http";
import { isIP, Socket } from "node:net";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { DispatchError } from "../core/errors.ts";
import { type Caller, LOCAL_CALLER } from "../core/types.ts";
import type { Service } from "../service.ts";
import { clip } from "../util/text.ts";
import type { Visitor } from "./exchange.ts";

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

function identify({ headers, socket }: FastifyRequest, { keyring, settings }: Service): Caller {
  if (keyring.required) {
    const key = /^bearer +(\S.*)$/i.exec(headers.authorization ?? "")?.[1];
    const caller = key && keyring.identify(key);
    if (caller) return caller;
    throw new DispatchError(
      "UNAUTHORIZED",
      `${key ? "The key is not valid" : "A key is needed"}. Send "Authorization: Bearer <key>".`,
    );
  }
  // A Unix socket has no address, and is as local as loopback.
  if (settings.allowAnonymous || isLoopback(socket.remoteAddress ?? (socket.destroyed ? "" : "localhost")))
    return LOCAL_CALLER;
  throw new DispatchError(
    "FORBIDDEN",
    "With no key set, only this machine may call. Set SKILLS_API_KEY on the service.",
  );
}

/** Lets in only known callers, and cuts off whatever a client has open once a reload takes its rights away. */
export function guard(app: FastifyInstance, service: Service): (request: FastifyRequest) => Visitor {
  const open = new Map<Socket, { caller: Caller; response: ServerResponse }>();
  const stopListening = service.keyring.changes.add(() => {
    for (const { caller, response } of open.values()) {
      if (!response.writableEnded && !service.keyring.stillAdmits(caller)) response.destroy();
    }
  });
  app.addHook("onClose", async () => stopListening());

  app.decorateRequest("skillCaller");
  app.addHook("onRequest", (request, reply, done) => {
    checkHostAndOrigin(request, service);
    const caller = identify(request, service);
    (request as Guarded).skillCaller = caller;
    const { socket } = request;
    // An injected request has no real socket, which would never close.
    if (socket instanceof Socket) {
      if (!open.has(socket)) socket.once("close", () => open.delete(socket));
      open.set(socket, { caller, response: reply.raw });
    }
    done();
  });
  return (request) => {
    const caller = (request as Guarded).skillCaller;
    return { caller, scope: service.registry.scope(caller.scope) };
  };
}

type Guarded = FastifyRequest & { skillCaller: Caller };

export function requireAdmin({ caller }: Visitor): void {
  if (!caller.admin) throw new DispatchError("FORBIDDEN", "This is for admins. Use an admin's key.");
}
