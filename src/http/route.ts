import type { FastifyInstance, FastifyReply, FastifyRequest, RouteOptions } from "fastify";
import { requireAdmin } from "../core/call/origin.ts";
import type { Requester } from "../core/call/requester.ts";
import type { Service } from "../service/service.ts";
import { acceptUploads } from "./files/upload.ts";
import { originOf } from "./guard.ts";
import { type QuerySchemas, type QueryValues, queryValidation } from "./query-validation.ts";

/** One request, as a route's handler gets it. */
export interface Exchange<Parameters extends QuerySchemas = QuerySchemas> extends Requester {
  request: FastifyRequest;
  reply: FastifyReply;
  params: { id: string; name: string };
  query: QueryValues<Parameters>;
}

interface RouteSpec<Parameters> {
  id: string;
  summary: string;
  method: "GET" | "POST" | "PUT" | "DELETE";
  path: string;
  /** People paste its URL, with a final slash or without. */
  takesFinalSlash?: boolean;
  query?: Parameters;
  body?: object;
  isBodyOptional?: boolean;
  /** Its body is a file of any type, which the handler reads. */
  isUpload?: boolean;
  /** That of a success, for the OpenAPI document. By default 200. */
  status?: number;
  /** The JSON Schema of the response, or its media type if it is not JSON. */
  response: object | string;
  /** The route calls the skill named in its path, so OpenAPI describes it once per skill. */
  isCall?: boolean;
  /** It shows or offers the caller's skills, so its scope has the saved ones too. A call finds those by itself. */
  showsSkills?: boolean;
  fastify?: Partial<RouteOptions>;
}

/** Everything about a route. Fastify and the OpenAPI document both get it from here. */
export type Route<Parameters extends QuerySchemas = QuerySchemas> = RouteSpec<Parameters> &
  (
    | { access?: "admins"; handle(exchange: Exchange<Parameters>): unknown }
    | { access: "public"; handle(request: FastifyRequest, reply: FastifyReply): unknown }
  );

/** Gives the handler the types of its query. */
export const defineRoute = <const Parameters extends QuerySchemas>(route: Route<Parameters>) =>
  route as unknown as Route;

/** Only a public route may be added to an app that has no guard. */
export function addRoute(app: FastifyInstance, route: Route, { registry }: Service): void {
  const handler = (request: FastifyRequest, reply: FastifyReply) => {
    if (route.access === "public") return route.handle(request, reply);
    const origin = originOf(request);
    if (route.access === "admins") requireAdmin(origin.caller);
    const shared = registry.scopeOf(origin.caller);
    const scope = route.showsSkills ? registry.withSaved(shared, origin.caller) : shared;
    const params = request.params as Exchange["params"];
    const exchange = { origin, scope, request, reply, params, query: request.query as Exchange["query"] };
    const reading = scope.refresh();
    if (!reading) return route.handle(exchange);
    // To Fastify, a promise of nothing is an empty response, and one of `reply` is a response that the handler sends.
    return reading.then(() => route.handle(exchange) ?? reply);
  };
  const options = {
    method: route.method,
    url: route.path,
    handler,
    ...(route.query && queryValidation(route.query)),
    ...route.fastify,
  };
  // An app that ignores a final slash would refuse the second route as a duplicate.
  const { ignoreTrailingSlash, routerOptions } = app.initialConfig;
  if (route.takesFinalSlash && !ignoreTrailingSlash && !routerOptions?.ignoreTrailingSlash)
    app.route({ ...options, url: `${route.path}/` });
  if (!route.isUpload) return void app.route(options);
  app.register(async (own) => {
    acceptUploads(own);
    own.route(options);
  });
}
