import type { View } from "../core/registry/view.ts";
import { OCTET_STREAM } from "../core/values/content.ts";
import { embeddedSchemas } from "../schema/embedded.ts";
import type { JsonSchema } from "../schema/walk.ts";
import { packageVersion } from "../util/package.ts";
import { sendWithEtag, withEtag } from "./etag.ts";
import type { Exchange, Route } from "./route.ts";
import { defineRoute } from "./route.ts";
import type { RouteContext } from "./route-context.ts";
import { JOB_REPLY, OBJECT, objectOf, ref, SCHEMAS, success, TEXT } from "./schemas.ts";

const json = (schema: object) => ({ "application/json": { schema } });
const BYTES = { type: "string", format: "binary" };
const UPLOAD = {
  required: true,
  content: { "multipart/form-data": { schema: objectOf({ file: BYTES }) }, [OCTET_STREAM]: { schema: BYTES } },
};
const FAILURE = { $ref: "#/components/responses/Failure" };

function operation(path: string, route: Route) {
  const { query = {}, body, response, access, isCall, isBodyOptional, isUpload, status = 200 } = route;
  const parameters = [
    ...Array.from(path.matchAll(/\{(\w+)\}/g), ([, name]) => ({ name, in: "path", required: true, schema: TEXT })),
    ...Object.entries(query).map(([name, schema]) => ({ name, in: "query", schema })),
    ...(isCall ? ["Prefer", "Idempotency-Key", "X-Routing-Key"] : []).map((name) => ({
      name,
      in: "header",
      schema: TEXT,
    })),
  ];
  return {
    parameters,
    requestBody: isUpload ? UPLOAD : body && { required: !isBodyOptional, content: json(body) },
    responses: {
      [status]: {
        description: "Success",
        content:
          typeof response === "string"
            ? { [response]: { schema: response === OCTET_STREAM ? BYTES : TEXT } }
            : json(response),
      },
      ...(isCall && { 202: { description: "Stored as a job, for Prefer: respond-async", content: json(JOB_REPLY) } }),
      default: FAILURE,
    },
    security: access === "public" ? [] : undefined,
  };
}

/** OpenAPI 3.1 for what one caller sees. */
function openApiDocument(routes: Route[], view: View, prefix: string, needsKey: boolean) {
  const schemas: Record<string, object> = { ...SCHEMAS };
  const paths: Record<string, Record<string, object>> = {};
  const callRoute = routes.find(({ isCall }) => isCall) as Route;
  for (const { name, stable } of view.families.filter((family) => family.stable.schemaErrors.length === 0)) {
    const { title, description, tags = ["skills"], returns } = stable.record;
    const component = (part: string, schema: JsonSchema) => {
      Object.assign(schemas, embeddedSchemas(schema, `${name}.${part}`, ref("").$ref));
      return ref(`${name}.${part}`);
    };
    const route = {
      ...callRoute,
      body: component("args", { type: "object", ...stable.publishedParameters }),
      response: success(returns ? component("result", returns) : {}),
    };
    paths[`/skills/${name}`] = {
      post: { operationId: name, summary: title ?? name, description, tags, ...operation("", route) },
    };
  }
  for (const route of routes.filter(({ isCall }) => !isCall)) {
    const { id, summary, method } = route;
    const path = route.path.replace(/:(\w+)/g, "{$1}");
    // No skill's name has a dot, so the ids cannot clash.
    paths[path] = {
      ...paths[path],
      [method.toLowerCase()]: { operationId: `service.${id}`, summary, tags: ["service"], ...operation(path, route) },
    };
  }
  return {
    openapi: "3.1.0",
    info: { title: "skill-dispatcher", version: packageVersion() },
    servers: [{ url: prefix || "/" }],
    security: needsKey ? [{ key: [] }] : [],
    paths,
    components: {
      schemas,
      responses: { Failure: { description: "A failure. Its code says which.", content: json(ref("Failure")) } },
      securitySchemes: { key: { type: "http", scheme: "bearer" } },
    },
  };
}

/** The route of the OpenAPI document, which describes `others` and itself. */
export function openApiRoute({ service, app: { prefix } }: RouteContext, others: Route[]): Route {
  const route: Route = defineRoute({
    id: "openapi",
    summary: "This document",
    method: "GET",
    path: "/openapi.json",
    showsSkills: true,
    response: OBJECT,
    handle({ request, reply, scope }: Exchange) {
      const { required } = service.keyring;
      const document = (view: View) => withEtag(openApiDocument([...others, route], view, prefix, required));
      sendWithEtag(request, reply, scope.view().derive(`openapi ${prefix} ${required}`, document));
    },
  });
  return route;
}
